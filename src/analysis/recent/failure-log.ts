/** The last few minutes of failures, by the service that is to blame, and the traffic that they are a share of. */

import type { TraceInfo } from '../buffer/span-buffer.js';
import type { CountedAttempt, CountedRequest } from '../counting/counted.js';
import type { GraphFlow } from '../graph/graph.js';
import type { Endpoint, Service } from '../names/service.js';
import type { Attempt } from '../reading/reading.js';
import { type Blame, blame, isTolerated } from './blame.js';
import { Failures } from './failures.js';
import { HISTORY_SECONDS, History, Volume } from './history.js';
import { secondOf } from './seconds.js';
import { failuresOf } from './trace-failures.js';

/** A flow is optional while its failures have lately been survived, more than once. */
const OPTIONAL = { traces: 2, withinMs: 120_000 };
/** Past twice this many failing traces held, the oldest are counted again if they grow. */
const MAX_TRACES = 50_000;
const MAX_ADDRESSES = 20;
/** An example with more retries gives way to a newer one after this long. */
const EXAMPLE_MS = 10_000;
const LAG_PERIOD_MS = 30_000;

export class FailureRow extends Failures {
  /** When a trace first failed in it, or failed again. */
  grewAtMs = Number.NEGATIVE_INFINITY;

  constructor(readonly second: number) {
    super();
  }
}

export class ServiceLog {
  readonly failures = new History((second) => new FailureRow(second));
  /** The tries that it is sent, and the requests that it gets from outside. */
  readonly volume = new Volume();
  readonly flowsIn = new Map<GraphFlow, Volume>();
  readonly entries = new Map<Endpoint, { volume: Volume; background: boolean }>();
  readonly flowsOut = new Set<FlowLog>();
  /** Those at which calls to it have failed. */
  readonly addresses = new Set<string>();
  example = { traceId: '', attempts: 0, atMs: Number.NEGATIVE_INFINITY };
  /** The least time from the end of one of its calls to our hearing of it, in this period and the last. */
  lagMs = Number.POSITIVE_INFINITY;
  earlierLagMs = Number.POSITIVE_INFINITY;

  constructor(readonly service: Service) {}

  callees(): ServiceLog[] {
    const used = [...this.flowsOut].filter(({ volume }) => volume.rows.some(({ all }) => all > 0));
    return [...new Set(used.map(({ callee }) => callee))];
  }
}

interface FlowLog {
  volume: Volume;
  caller: ServiceLog;
  callee: ServiceLog;
}

interface Entered {
  firstArrivalMs: number;
  failures: Map<Service, Failures>;
}

export type EdgeFilter = (edge: { caller: string; callee: string }) => boolean;

export class FailureLog {
  /** Requests over the whole estate. */
  readonly requests = new Volume();
  private readonly services = new Map<Service, ServiceLog>();
  private readonly flows = new Map<GraphFlow, FlowLog>();
  private readonly tolerated = new Map<GraphFlow, { traces: number; traceId: string; atMs: number }>();
  private changed = new Set<ServiceLog>();
  /** What each held trace has added, in two generations. */
  private traces = new Map<string, Entered>();
  private earlierTraces = new Map<string, Entered>();
  private tracesSinceMs = Number.NEGATIVE_INFINITY;
  private lagsSinceMs = Number.NEGATIVE_INFINITY;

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

  countAttempt(attempt: CountedAttempt, sign: 1 | -1, trace: TraceInfo, nowMs: number): void {
    const { volume, caller, callee } = this.flows.get(attempt.flow) ?? this.addFlow(attempt.flow);
    const second = secondOf(trace.firstArrivalMs);
    const amount = sign * attempt.weight;
    const isOk = !attempt.failed && !attempt.denied && !attempt.extra;
    volume.add(second, amount, isOk);
    callee.volume.add(second, amount, isOk);
    caller.lagMs = Math.min(caller.lagMs, nowMs - attempt.endMs);
  }

  countRequest(request: CountedRequest, sign: 1 | -1, trace: TraceInfo): void {
    const { endpoint, background, failed } = request;
    const log = this.of(endpoint.service);
    const entry = log.entries.get(endpoint) ?? { volume: new Volume(), background };
    log.entries.set(endpoint, entry);
    const second = secondOf(trace.firstArrivalMs);
    const amount = sign * request.weight;
    entry.volume.add(second, amount, !failed);
    log.volume.add(second, amount, !failed);
    this.requests.add(second, amount, !failed);
  }

  /** Replaces what the last reading of the trace added. */
  noteFailingTrace(
    trace: TraceInfo,
    attempts: readonly Attempt[],
    flows: readonly GraphFlow[],
    nowMs: number,
  ): void {
    const { id, firstArrivalMs } = trace;
    for (const [i, attempt] of attempts.entries())
      if (isTolerated(attempt)) this.noteTolerated(flows[i] as GraphFlow, id, nowMs);
    const blamed = blame(attempts, flows, (flow) => this.isOptional(flow, nowMs));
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
      const attempts = tries / fresh.traces.weight;
      if (attempts > log.example.attempts || nowMs - log.example.atMs > EXAMPLE_MS)
        log.example = { traceId: id, attempts, atMs: nowMs };
    }
    for (const link of blamed.links) {
      if (link.origin !== link || link.attempt.previous) continue;
      const { addresses } = this.of(link.flow.to.service);
      const { address } = link.attempt.site.peer;
      if (address && addresses.size < MAX_ADDRESSES) addresses.add(address);
    }
    if (this.traces.size >= MAX_TRACES) this.forgetTraces(nowMs);
    this.traces.set(id, { firstArrivalMs, failures });
  }

  expire(nowMs: number): void {
    const second = secondOf(nowMs);
    if (nowMs - this.tracesSinceMs > HISTORY_SECONDS * 1000) this.forgetTraces(nowMs);
    const isNewPeriod = nowMs - this.lagsSinceMs >= LAG_PERIOD_MS;
    if (isNewPeriod) this.lagsSinceMs = nowMs;
    this.requests.expire(second);
    for (const [flow, { atMs }] of this.tolerated)
      if (nowMs - atMs > OPTIONAL.withinMs) this.tolerated.delete(flow);
    for (const [flow, known] of this.flows) {
      known.volume.expire(second);
      if (known.volume.rows.length > 0) continue;
      this.flows.delete(flow);
      known.caller.flowsOut.delete(known);
      known.callee.flowsIn.delete(flow);
    }
    for (const [service, log] of this.services) {
      log.failures.expire(second);
      log.volume.expire(second);
      for (const [endpoint, { volume }] of log.entries) {
        volume.expire(second);
        if (volume.rows.length === 0) log.entries.delete(endpoint);
      }
      if (isNewPeriod && Number.isFinite(log.lagMs))
        [log.earlierLagMs, log.lagMs] = [log.lagMs, Number.POSITIVE_INFINITY];
      if (log.failures.rows.length === 0) log.addresses.clear();
      if (log.failures.rows.length + log.volume.rows.length + log.flowsOut.size === 0)
        this.services.delete(service);
    }
  }

  private rowOf(service: Service, second: number): FailureRow {
    const log = this.of(service);
    this.changed.add(log);
    return log.failures.at(second);
  }

  private addFlow(flow: GraphFlow): FlowLog {
    const known = {
      volume: new Volume(),
      caller: this.of(flow.from.service),
      callee: this.of(flow.to.service),
    };
    known.caller.flowsOut.add(known);
    known.callee.flowsIn.set(flow, known.volume);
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

function triesIn({ roots }: Failures): number {
  let tries = 0;
  for (const { failures, denied } of roots.values()) tries += failures + denied;
  return tries;
}

/** Whatever fails on an ignored edge or under one is nobody's fault, and neither is what fails because of it. */
function dropIgnored({ links, requests }: Blame, isIgnored: EdgeFilter): void {
  const ignored = new Set<Attempt | null>();
  for (const { attempt, flow } of links)
    if (ignored.has(attempt.above) || isIgnored(flow.edge)) ignored.add(attempt);
  for (const link of links)
    if (link.origin && (ignored.has(link.origin.attempt) || ignored.has(link.attempt))) link.origin = null;
  for (const [request, origin] of requests)
    if (origin && ignored.has(origin.attempt)) requests.set(request, null);
}
