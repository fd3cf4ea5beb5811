/** The failures that are blamed on one service: those of one trace, or the sum of many. */
import type { Retrier } from '../../conventions/retriers.js';
import type { GraphFlow } from '../graph/graph.js';
import type { Endpoint } from '../names/service.js';

/**
 * Each field counts the traces that failed at the service and of which its comment is true. They are not weighted by
 * sampling, since a trace is one observation however many it stands for.
 */
class TraceCounts {
  failing = 0;
  /** Not a count: the sum of the failing traces' sampling weights. */
  weight = 0;
  /** More than one attempt on the service failed, or all were denied. */
  repeating = 0;
  /** A caller retried, and no agent restrained it. */
  retrying = 0;
  /** The user's request or the job that began the trace failed because of the service. */
  fatal = 0;
  /** The trace retries a call from an earlier trace, as a redelivery or an outside client's retry does. */
  continued = 0;
  /** The span of the request that began the trace has not arrived. */
  unfinished = 0;
  /** The service's own span is missing or cut short, so the cause may lie further down. */
  unsure = 0;
  /** The caller waited long or sent nothing, so the service may itself have been waiting for a callee. */
  unanswered = 0;
  /** An attempt could not connect to the service. */
  unreachable = 0;
  /** An attempt's span reports success, and only its repeat showed that it had failed. */
  silent = 0;
  /** At least one try was sent to the service, and not denied. */
  sent = 0;
}

/** The failing calls of one flow. All but `traces` are weighted. */
export class FlowFailures {
  traces = 0;
  /** Attempts that failed, or that were too slow for a caller further up. */
  failures = 0;
  /** Of those, the ones that were only slow. */
  slow = 0;
  retries = 0;
  /** Retries that succeeded. */
  recoveries = 0;
  /** Attempts that this fault's retries caused, here or further up. */
  extra = 0;
  denied = 0;
  deniedExtra = 0;
  held = 0;
  refused = 0;
  /** Attempts that `protect` would have prevented, here or further up. */
  wouldDeny = 0;
  /** Ordinary tries and extra attempts in traces whose retries an agent restrains. */
  restrainedOrdinary = 0;
  restrainedExtra = 0;
  maxAttempts = 1;
  /** The code that retries on this flow, from the first span that named any. */
  retrier: Retrier | null = null;
  /** When the first and the last failing attempt began, by the caller's clock. */
  firstMs = Infinity;
  lastMs = -Infinity;
}

/** The users' requests or jobs, at one route, whose traces had a failure at the service. */
export interface EntryFailures {
  /** The requests that failed because of the service: as a count of traces, and weighted by sampling. */
  fatalTraces: number;
  fatal: number;
  background: boolean;
}

export class Failures {
  readonly traces = new TraceCounts();
  /** The flows into the service. */
  readonly roots = new Map<GraphFlow, FlowFailures>();
  /** The flows further up that fail because of the service. */
  readonly hops = new Map<GraphFlow, FlowFailures>();
  readonly entries = new Map<Endpoint, EntryFailures>();

  /** Adds the other's counts, or with a `sign` of -1 subtracts them. Minima and maxima stay as they are. */
  add(other: Failures, sign: 1 | -1 = 1): void {
    addTraces(this.traces, other.traces, sign);
    for (const [flow, counts] of other.roots) addFlow(flowIn(this.roots, flow), counts, sign);
    for (const [flow, counts] of other.hops) addFlow(flowIn(this.hops, flow), counts, sign);
    for (const [endpoint, counts] of other.entries)
      addEntry(this.entry(endpoint, counts.background), counts, sign);
  }

  /**
   * Adds the failures of a service further up, but only on `routes`, which are known to lead to this service. Its other
   * routes fail for some other reason. Returns the number of traces whose request failed.
   */
  addUpstream(upstream: Failures, routes: ReadonlySet<Endpoint>): number {
    const leadsHere = ({ to }: GraphFlow) => routes.has(to) || routes.has(to.service.endpoints.get('') ?? to);
    for (const [flow, counts] of [...upstream.roots, ...upstream.hops])
      if (leadsHere(flow)) addFlow(flowIn(this.hops, flow), counts, 1);
    let fatalTraces = 0;
    for (const [endpoint, counts] of upstream.entries) {
      if (!routes.has(endpoint)) continue;
      addEntry(this.entry(endpoint, counts.background), counts, 1);
      fatalTraces += counts.fatalTraces;
    }
    return fatalTraces;
  }

  entry(endpoint: Endpoint, background: boolean): EntryFailures {
    const entry = this.entries.get(endpoint) ?? { fatalTraces: 0, fatal: 0, background };
    this.entries.set(endpoint, entry);
    return entry;
  }
}

export function flowIn(flows: Map<GraphFlow, FlowFailures>, flow: GraphFlow): FlowFailures {
  let counts = flows.get(flow);
  if (!counts) {
    counts = new FlowFailures();
    flows.set(flow, counts);
  }
  return counts;
}

export function totalOf(flows: Iterable<FlowFailures>): FlowFailures {
  const sum = new FlowFailures();
  for (const counts of flows) addFlow(sum, counts, 1);
  return sum;
}

function addEntry(sum: EntryFailures, counts: EntryFailures, sign: number): void {
  sum.fatalTraces += sign * counts.fatalTraces;
  sum.fatal += sign * counts.fatal;
}

function addTraces(sum: TraceCounts, counts: TraceCounts, sign: number): void {
  sum.failing += sign * counts.failing;
  sum.weight += sign * counts.weight;
  sum.repeating += sign * counts.repeating;
  sum.retrying += sign * counts.retrying;
  sum.fatal += sign * counts.fatal;
  sum.continued += sign * counts.continued;
  sum.unfinished += sign * counts.unfinished;
  sum.unsure += sign * counts.unsure;
  sum.unanswered += sign * counts.unanswered;
  sum.unreachable += sign * counts.unreachable;
  sum.silent += sign * counts.silent;
  sum.sent += sign * counts.sent;
}

function addFlow(sum: FlowFailures, counts: FlowFailures, sign: number): void {
  if (counts.traces === 0) return;
  sum.traces += sign * counts.traces;
  sum.failures += sign * counts.failures;
  sum.slow += sign * counts.slow;
  sum.retries += sign * counts.retries;
  sum.recoveries += sign * counts.recoveries;
  sum.extra += sign * counts.extra;
  sum.denied += sign * counts.denied;
  sum.deniedExtra += sign * counts.deniedExtra;
  sum.held += sign * counts.held;
  sum.refused += sign * counts.refused;
  sum.wouldDeny += sign * counts.wouldDeny;
  sum.restrainedOrdinary += sign * counts.restrainedOrdinary;
  sum.restrainedExtra += sign * counts.restrainedExtra;
  sum.maxAttempts = Math.max(sum.maxAttempts, counts.maxAttempts);
  sum.retrier ??= counts.retrier;
  sum.firstMs = Math.min(sum.firstMs, counts.firstMs);
  sum.lastMs = Math.max(sum.lastMs, counts.lastMs);
}
