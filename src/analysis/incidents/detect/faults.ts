/** Groups the failing services that are one fault: the nodes of one dependency, and the services above it. */
import { sumOf } from '../../lists.js';
import type { Service } from '../../names/service.js';
import { LATE_SECONDS } from '../thresholds.js';
import type { Failing } from './health.js';

const COMPARED_SECONDS = 30;
/** Service A is upstream of B's fault if (traces that blame B and pass through A) ≥ this share × (traces that blame A). */
const PASSED_ON_SHARE = 0.2;

export interface Fault {
  /** The node that gives the fault its name and its episode. */
  root: Failing;
  /** The root, and the other addresses or names of the same dependency. */
  nodes: Failing[];
  /** The services above that fail because of it, though their own failing traces do not show that. */
  upstream: Failing[];
}

export function faultsOf(failing: Failing[], nowSecond: number): Fault[] {
  const faults = dependenciesOf(failing);
  const faultOf = new Map(faults.flatMap((fault) => fault.nodes.map((node) => [node, fault] as const)));
  const sources = failing.length > 1 ? sourcesOf(failing, nowSecond) : new Map<Failing, Failing>();
  const below = ({ root }: Fault) => faultOf.get(sources.get(root) as Failing);
  const deepest = new Set<Fault>();
  for (const fault of faults) {
    const chain = [fault];
    for (let next = below(fault); next && !chain.includes(next); next = below(next)) chain.push(next);
    const last = chain.at(-1) as Fault;
    // If services blame each other in a cycle, the one that was reached first is the cause.
    const cause = (below(last) && chain.find((member) => deepest.has(member))) || last;
    deepest.add(cause);
    if (cause !== fault) cause.upstream.push(...fault.nodes);
  }
  return [...deepest];
}

/**
 * Groups the nodes that share an alias. A callee goes by its address until its own spans have named it, so a traced
 * service is preferred as a group's root. Two traced services are never grouped.
 */
function dependenciesOf(failing: Failing[]): Fault[] {
  const isTraced = ({ log }: Failing) => log.service.traced;
  const faults = new Set<Fault>();
  const byAlias = new Map<string, Fault>();
  for (const node of [...failing.filter(isTraced), ...failing.filter((each) => !isTraced(each))]) {
    const known = isTraced(node) ? [] : [...node.log.aliases].flatMap((alias) => byAlias.get(alias) ?? []);
    const fault = known.find(({ root }) => isTraced(root)) ??
      known[0] ?? { root: node, nodes: [], upstream: [] };
    const joined = [node];
    for (const other of known)
      if (other !== fault && !isTraced(other.root) && faults.delete(other)) joined.push(...other.nodes);
    faults.add(fault);
    fault.nodes.push(...joined);
    for (const { log } of joined) for (const alias of log.aliases) byAlias.set(alias, fault);
    if (
      !isTraced(fault.root) &&
      node.episode.lastSignSecond > fault.root.episode.lastSignSecond + LATE_SECONDS
    )
      fault.root = node;
  }
  return [...faults];
}

/**
 * Maps each failing service to the one below it whose failures it passes on, if any. A service is blamed in every trace
 * whose deeper spans are late or lost, and whenever its callers deny their calls to it. Complete traces from the same
 * time show the true source.
 */
function sourcesOf(failing: Failing[], nowSecond: number): Map<Failing, Failing> {
  const byService = new Map(failing.map((health) => [health.log.service, health]));
  const firstOf = ({ episode }: Failing) =>
    Math.max(nowSecond - COMPARED_SECONDS, episode.onsetSecond - 2 * LATE_SECONDS);
  const sources = new Map<Failing, Failing>();
  const most = new Map<Failing, number>();
  for (const source of failing) {
    const passedOn = new Map<Failing, number>();
    for (const { second, hops, entries } of source.log.failures.between(nowSecond - COMPARED_SECONDS)) {
      const note = (service: Service, traces: number) => {
        const above = byService.get(service);
        if (above && above !== source && second >= firstOf(above))
          passedOn.set(above, (passedOn.get(above) ?? 0) + traces);
      };
      for (const [flow, { traces }] of hops) note(flow.to.service, traces);
      for (const [endpoint, { fatalTraces }] of entries) note(endpoint.service, fatalTraces);
    }
    // A callee that fails with no error status shows it only through callers that retry. A caller that does not retry
    // is blamed itself, so all of its calls to that callee count as passed on.
    for (const { caller, volume } of source.log.failsSilently(nowSecond) ? source.log.flowsIn.values() : []) {
      const above = byService.get(caller.service);
      if (!above || above === source) continue;
      passedOn.set(above, (passedOn.get(above) ?? 0) + volume.total(firstOf(above)).all / source.weight);
    }
    for (const [above, traces] of passedOn) {
      const rows = above.log.failures.between(firstOf(above));
      const sent = sumOf(rows, (row) => row.traces.sent);
      // A service that refuses connections passes nothing on.
      if (sumOf(rows, (row) => row.traces.unreachable) > sent / 2) continue;
      if (traces < Math.max(2, PASSED_ON_SHARE * sent, most.get(above) ?? 0)) continue;
      most.set(above, traces);
      sources.set(above, source);
    }
  }
  return sources;
}
