/**
 * Which hops an order covers. Retries multiply at every hop above a failing dependency, so stopping only
 * those of its own callers would leave most of the storm: 16× of 64× on a chain of three.
 */
import type { Flow } from '../../analysis/activity.js';
import { edgeKey } from '../../analysis/edge.js';
import { UNTRACED } from '../../analysis/names/service.js';
import type { AgentReport } from '../../conventions/control/documents.js';
import type { OrderHop, OrderRecord } from './api-types.js';
import { latestFailureShare, type Traffic } from './traffic.js';

export type OrderScope = Pick<OrderRecord, 'action' | 'dependency' | 'service'>;

/** What is known of an agent: the names that spans may give its service, and its report. */
interface Agent {
  names: string[];
  report: AgentReport | undefined;
}

/** Below this share of failed attempts a flow is taken for healthy. */
const FAILING_SHARE = 0.1;

/** Flows by the flow that they lead to. */
export function flowsAbove(flows: Flow[]): Map<number, Flow[]> {
  const above = new Map<number, Flow[]>();
  for (const flow of flows)
    for (const id of flow.downstream) {
      if (!above.has(id)) above.set(id, []);
      above.get(id)?.push(flow);
    }
  return above;
}

/**
 * Nearest the users first. With `onlyFailing`, a hop above is included only if it is failing too. That
 * keeps an order in force from spreading further than the dependency's failure has.
 */
export function hopsCovered(
  { action, dependency, service }: OrderScope,
  traffic: Traffic,
  nowMs: number,
  { onlyFailing = false } = {},
): OrderHop[] {
  const { flows } = traffic.activity();
  const covered = new Set(
    flows.filter(({ caller, callee }) => callee === dependency && (service === null || caller === service)),
  );
  if (action === 'stop-retries' && service === null) {
    const above = flowsAbove(flows);
    // A Set's iteration reaches what is added on the way, and each flow once, so a cycle ends.
    for (const flow of covered) {
      const isFailing = (latestFailureShare(flow, nowMs) ?? 0) >= FAILING_SHARE;
      for (const upper of above.get(flow.id) ?? []) {
        const upperShare = latestFailureShare(upper, nowMs);
        // A service that answers all the same, from a cache or a default, gives its callers nothing to retry.
        const isShielded = isFailing && upperShare === 0 && keepsUp(upper, flow);
        if (onlyFailing ? isFailing && upperShare : !isShielded) covered.add(upper);
      }
    }
  }
  // A job that runs once an hour has no recent flow, but its address is remembered.
  const callers = traffic
    .addressesOf(dependency)
    .filter(({ caller }) => service === null || caller === service);
  const all = [...[...covered].reverse(), ...callers.map(({ caller }) => ({ caller, callee: dependency }))];
  const edges = new Map(all.map((edge) => [edgeKey(edge), edge]));
  return [...edges.values()].map(({ caller, callee }) => hopOf(caller, callee, traffic));
}

export function hopOf(caller: string, callee: string, traffic: Traffic): OrderHop {
  const known = traffic.addressesOf(callee).filter((each) => each.caller === caller);
  return { caller, callee, addresses: [...new Set(known.map(({ address }) => address))] };
}

/** Whether the order is meant for this agent, as opposed to merely sent to it in case it calls the dependency. */
export function concerns(order: OrderScope & { hops: OrderHop[] }, { names, report }: Agent): boolean {
  if (order.service !== null) return names.includes(order.service);
  return (
    order.hops.some(({ caller }) => names.includes(caller)) ||
    !!report?.dependencies.some(({ name, orderedAs = [] }) => [name, ...orderedAs].includes(order.dependency))
  );
}

/** Whether the agent can tell which of its calls the hop stands for. A client that sends no report is believed. */
export function knowsCallee({ report }: Agent, { callee, addresses }: OrderHop): boolean {
  return addresses.length > 0 || !report || report.dependencies.some(({ name }) => name === callee);
}

/** Whether the agent's process reaches the hop's callee through a client that the agent cannot read. */
export function isUnseen({ report }: Agent, { callee, addresses }: Omit<OrderHop, 'caller'>): boolean {
  return !!report?.unseenClients?.some(({ address }) => address === callee || addresses.includes(address));
}

/** Why the hop's caller can have no agent: it is a queue, or the clients outside the traces. */
export function beyondAgents(
  hop: Omit<OrderHop, 'addresses'>,
  flows: Flow[],
): 'redelivery' | 'outside' | undefined {
  if (hop.caller === UNTRACED) return 'outside';
  return flows.some((flow) => flow.kind === 'delivery' && edgeKey(flow) === edgeKey(hop))
    ? 'redelivery'
    : undefined;
}

/** Whether the agent's mode for the hop's callee is `off`, which no order changes. */
export function isOff({ report }: Agent, { callee, addresses }: Omit<OrderHop, 'caller'>): boolean {
  if (!report) return false;
  const names = [callee, ...addresses];
  const own = report.dependencies.filter(({ name, orderedAs = [] }) =>
    [name, ...orderedAs].some((each) => names.includes(each)),
  );
  return own.length > 0 ? own.every(({ mode }) => mode === 'off') : report.mode === 'off';
}

/**
 * Whether the upper flow has reported attempts since the lower one began to fail. If not, its calls may still be
 * waiting for the retries below, and its lack of failures does not show that it is healthy.
 */
function keepsUp(upper: Flow, lower: Flow): boolean {
  const newest = ({ seconds }: Flow) => seconds.at(-1)?.second ?? 0;
  const failingSince = lower.seconds.findLast(({ failures }) => failures === 0)?.second ?? 0;
  return newest(upper) >= newest(lower) - 1 && newest(upper) > failingSince + 1;
}
