/**
 * The provisional counts of the last few minutes: failures by the service that is to blame, and the traffic that they
 * are a share of. A trace is counted in the second in which it first reached the collector. No service's clock then
 * plays a part, and a ratio over any seconds compares whole traces.
 */
import { blankSecond, type FlowSecond } from '../activity.js';
import type { BufferedSpan } from '../buffer/buffered-span.js';
import type { TraceInfo } from '../buffer/span-buffer.js';
import { ATTEMPT, lastNumberIn, REQUEST, unseenRetriesIn } from '../counting/facts.js';
import type { GraphFlow } from '../graph/graph.js';
import { type Service, UNTRACED } from '../names/service.js';
import type { Reading, SeenAttempt } from '../reading/reading.js';
import { blame, dropIgnored, type EdgeFilter, isTolerated } from './blame.js';
import { Deployments } from './deployments.js';
import type { Failures } from './failures.js';
import { HISTORY_SECONDS, Seconds, secondOf, Volume } from './seconds.js';
import { type FailureRow, type FlowLog, ServiceLog } from './service-log.js';
import { failuresOf } from './trace-failures.js';

/** A flow is optional if, lately, this many requests were served although it failed. */
const OPTIONAL = { traces: 2, withinMs: 120_000 };
/**
 * The failing traces remembered in each of two generations. A trace that has been forgotten is counted twice if it
 * grows.
 */
const MAX_TRACES = 50_000;
/** An example with more retries gives way to a newer one after this long. */
const EXAMPLE_MS = 10_000;
const LAG_PERIOD_MS = 30_000;

/** What the last reading of a trace added. */
interface CountedTrace {
  firstArrivalMs: number;
  failures: Map<Service, Failures>;
}

export class TrafficLog {
  /** Requests over the whole estate. */
  readonly requests = new Volume();
  readonly services = new Map<Service, ServiceLog>();
  readonly flows = new Map<GraphFlow, FlowLog>();
  readonly deployments = new Deployments();
  private readonly tolerated = new Map<GraphFlow, { traces: number; traceId: string; atMs: number }>();
  private changed = new Set<ServiceLog>();
  /** By trace id, in two generations. */
  private traces = new Map<string, CountedTrace>();
  private earlierTraces = new Map<string, CountedTrace>();
  private tracesSinceMs = -Infinity;
  private lagsSinceMs = -Infinity;

  constructor(private readonly isIgnored: EdgeFilter | null) {}

  of(service: Service): ServiceLog {
    let log = this.services.get(service);
    if (!log) {
      log = new ServiceLog(service);
      this.services.set(service, log);
    }
    return log;
  }

  named(names: string[]): ServiceLog[] {
    return [...this.services.values()].filter(({ service }) => names.includes(service.name));
  }

  /** The services that have been blamed for something new since the last call. */
  takeChanged(): Set<ServiceLog> {
    const { changed } = this;
    this.changed = new Set();
    return changed;
  }

  /** `facts` are those of `packAttempt`. With a `sign` of -1, it takes back what it added for them. */
  countAttempt(
    span: BufferedSpan,
    flow: GraphFlow,
    facts: number,
    sign: 1 | -1,
    second: number,
    nowMs: number,
  ): void {
    const { volume, load, caller, callee } = this.flows.get(flow) ?? this.addFlow(flow);
    const weight = sign * span.weight;
    const unseen = unseenRetriesIn(facts);
    const isOk = unseen === 0 && (facts & (ATTEMPT.failed | ATTEMPT.denied | ATTEMPT.extra)) === 0;
    volume.add(second, weight * (1 + unseen), isOk);
    // An outside client's attempt is also a request, and the callee's volume has it as that.
    if (caller.service.plainName !== UNTRACED) callee.volume.add(second, weight * (1 + unseen), isOk);
    if (nowMs - span.endMs < caller.lagMs) caller.lagMs = nowMs - span.endMs;
    const started = secondOf(span.sentAtMs);
    const row = sign > 0 ? load.findOrAdd(started, nowMs) : load.find(started);
    if (row) addLoad(row, span, facts, weight);
  }

  /** The same for the facts of `packRequest`. */
  countRequest(
    { site: { endpoint }, weight }: BufferedSpan,
    facts: number,
    sign: 1 | -1,
    second: number,
  ): void {
    const log = this.of(endpoint.service);
    let entry = log.entries.get(endpoint);
    if (!entry) {
      entry = { volume: new Volume(), background: (facts & REQUEST.background) !== 0 };
      log.entries.set(endpoint, entry);
    }
    const isOk = (facts & REQUEST.failed) === 0;
    entry.volume.add(second, sign * weight, isOk);
    log.volume.add(second, sign * weight, isOk);
    this.requests.add(second, sign * weight, isOk);
  }

  /**
   * For a trace in which an attempt failed, was denied or was held. It replaces what the last reading of that trace
   * added. `flows[i]` is the flow of attempt `i`.
   */
  noteFailingTrace(trace: TraceInfo, reading: Reading, flows: readonly GraphFlow[], nowMs: number): void {
    const { id, firstArrivalMs } = trace;
    for (const attempt of reading.attempts)
      if (isTolerated(attempt)) this.noteTolerated(flows[attempt.index] as GraphFlow, id, nowMs);
    const blamed = blame(reading, flows, {
      isOptional: (flow) => this.isOptional(flow, nowMs),
      failsSilently: (flow) => this.of(flow.to.service).failsSilently(secondOf(nowMs)),
    });
    if (this.isIgnored) dropIgnored(blamed, this.isIgnored);
    const failures = failuresOf(blamed);
    const known = this.traces.get(id) ?? this.earlierTraces.get(id);
    const before = known?.firstArrivalMs === firstArrivalMs ? known.failures : undefined;
    const second = secondOf(firstArrivalMs);

    for (const [service, old] of before ?? []) this.rowOf(service, second).add(old, -1);
    for (const [service, fresh] of failures) {
      const row = this.rowOf(service, second);
      row.add(fresh);
      const tries = triesIn(fresh);
      if (!before?.has(service) || tries > triesIn(before.get(service) as Failures)) row.grewAtMs = nowMs;
      const log = this.of(service);
      const attempts = tries / fresh.traces.weight + fresh.traces.continued;
      if (attempts > log.example.attempts || nowMs - log.example.atMs > EXAMPLE_MS)
        log.example = { traceId: id, attempts, atMs: nowMs };
    }
    let neighbour: SeenAttempt | undefined;
    for (const link of blamed.links) {
      if (link.origin !== link) continue;
      this.of(link.flow.to.service).noteFailure(link.attempt, neighbour);
      neighbour = link.attempt;
    }
    if (this.traces.size >= MAX_TRACES) this.forgetTraces(nowMs);
    this.traces.set(id, { firstArrivalMs, failures });
  }

  expire(nowMs: number): void {
    const beforeMs = nowMs - HISTORY_SECONDS * 1000;
    if (this.tracesSinceMs < beforeMs) this.forgetTraces(nowMs);
    const isNewPeriod = nowMs - this.lagsSinceMs >= LAG_PERIOD_MS;
    if (isNewPeriod) this.lagsSinceMs = nowMs;
    this.requests.expire(beforeMs);
    this.deployments.expire(nowMs);
    for (const [flow, { atMs }] of this.tolerated)
      if (nowMs - atMs > OPTIONAL.withinMs) this.tolerated.delete(flow);
    for (const [flow, known] of this.flows) {
      known.volume.expire(beforeMs);
      known.load.expire(beforeMs);
      if (known.volume.rows.length > 0) continue;
      this.flows.delete(flow);
      known.caller.flowsOut.delete(known);
      known.callee.flowsIn.delete(flow);
    }
    for (const [service, log] of this.services) {
      log.failures.expire(beforeMs);
      log.volume.expire(beforeMs);
      for (const [endpoint, { volume }] of log.entries) {
        volume.expire(beforeMs);
        if (volume.rows.length === 0) log.entries.delete(endpoint);
      }
      if (isNewPeriod && Number.isFinite(log.lagMs)) [log.earlierLagMs, log.lagMs] = [log.lagMs, Infinity];
      if (log.failures.rows.length > 0) continue;
      log.addresses.clear();
      log.aliases.clear();
      if (log.volume.rows.length + log.flowsIn.size + log.flowsOut.size === 0) this.services.delete(service);
    }
  }

  private rowOf(service: Service, second: number): FailureRow {
    const log = this.of(service);
    this.changed.add(log);
    return log.failures.findOrAdd(second);
  }

  private addFlow(flow: GraphFlow): FlowLog {
    const [caller, callee] = [this.of(flow.from.service), this.of(flow.to.service)];
    const known = { volume: new Volume(), load: new Seconds(blankSecond), caller, callee };
    caller.flowsOut.add(known);
    callee.flowsIn.set(flow, known);
    this.flows.set(flow, known);
    return known;
  }

  private noteTolerated(flow: GraphFlow, traceId: string, atMs: number): void {
    const known = this.tolerated.get(flow);
    if (known?.traceId !== traceId)
      this.tolerated.set(flow, { traces: (known?.traces ?? 0) + 1, traceId, atMs });
  }

  private isOptional(flow: GraphFlow, nowMs: number): boolean {
    const known = this.tolerated.get(flow);
    return known !== undefined && known.traces >= OPTIONAL.traces && nowMs - known.atMs <= OPTIONAL.withinMs;
  }

  private forgetTraces(nowMs: number): void {
    this.earlierTraces = this.traces;
    this.traces = new Map();
    this.tracesSinceMs = nowMs;
  }
}

function addLoad(row: FlowSecond, span: BufferedSpan, facts: number, weight: number): void {
  const unseen = weight * unseenRetriesIn(facts);
  if (span.heldMs > 0) row.held += unseen + weight;
  if (facts & ATTEMPT.denied) {
    row.denied += unseen + weight;
    return;
  }
  row.attempts += unseen + weight;
  row.retries += unseen + (facts & ATTEMPT.retry ? weight : 0);
  row.extraAttempts += unseen + (facts & ATTEMPT.extra ? weight : 0);
  row.failures += unseen + (facts & ATTEMPT.failed ? weight : 0);
  if (facts & ATTEMPT.wouldDeny) row.wouldDeny += unseen + weight;
  if (facts & ATTEMPT.refused) row.refused += unseen + weight;
  row.maxAttempts = Math.max(row.maxAttempts, lastNumberIn(facts));
}

function triesIn({ roots }: Failures): number {
  let tries = 0;
  for (const { failures, denied } of roots.values()) tries += failures + denied;
  return tries;
}
