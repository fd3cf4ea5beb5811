/**
 * Which hops an order covers. Retries multiply at every hop above a failing dependency, so stopping only
 * those of its own callers would leave most of the storm: 16× of 64× on a chain of three.
 */
import type { Flow } from '../../analysis/activity.js';
import { edgeKey } from '../../analysis/edge.js';
import { UNTRACED } from '../../analysis/names/service.js';
import type { AgentReport } from '../../conventions/control/documents.js';
import type { OrderHop, OrderRecord } from './api-types.js';
import { flowsOn, latestFailureShare, type Traffic } from './traffic.js';

export type OrderScope = Pick<OrderRecord, 'action' | 'dependency' | 'service'>;

/** What is known of an agent: the names that spans may give its service, and its report. */
interface Agent {
  names: string[];
  report: AgentReport | undefined;
}

/** Below this share of failed attempts a flow is taken for healthy. */
const FAILING_SHARE = 0.1;

/** For each flow's id, the flows on whose behalf it is made. */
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
 * Nearest the users first. `onlyFailing` is for widening an order that is in force: a hop above is then included only
 * if it is failing too, so that the order spreads no further than the failure has.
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
    // A breadth-first search upwards: iterating a Set visits what is added meanwhile, and nothing twice.
    for (const flow of covered) {
      const isFailing = (latestFailureShare(flow, nowMs) ?? 0) >= FAILING_SHARE;
      for (const upper of above.get(flow.id) ?? []) {
        const upperShare = latestFailureShare(upper, nowMs);
        // A service that hides the failure, with a cache or a default, gives its callers nothing to retry.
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

/**
 * Why the agent cannot apply an order to its calls to this callee, if it cannot. `addresses` is left out for a
 * dependency that no span shows. An OpAMP client that sends no report is taken to be able.
 */
export function obstacleTo(
  { report }: Agent,
  { callee, addresses }: { callee: string; addresses?: string[] },
) {
  if (!report) return undefined;
  if (addresses?.length === 0 && !report.dependencies.some(({ name }) => name === callee))
    return 'unknown-address';
  const isMeant = (name: string) => name === callee || addresses?.includes(name);
  const own = report.dependencies.filter(({ name, orderedAs = [] }) => [name, ...orderedAs].some(isMeant));
  if ((own.length > 0 ? own : [report]).every(({ mode }) => mode === 'off')) return 'mode-off';
  return report.unseenClients?.some(({ address }) => isMeant(address)) ? 'unseen-client' : undefined;
}

/** Why the hop's caller can have no agent: it is a queue, or the clients outside the traces. */
export function beyondAgents(hop: OrderHop, flows: Flow[]): 'redelivery' | 'outside' | undefined {
  if (hop.caller === UNTRACED) return 'outside';
  return flowsOn(hop, flows).some(({ kind }) => kind === 'delivery') ? 'redelivery' : undefined;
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
