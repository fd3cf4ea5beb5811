import type { Resource, Span } from '../traces/span.js';
import { NONE } from './buffer/records.js';
import { Schedule } from './buffer/schedule.js';
import { SpanBuffer } from './buffer/span-buffer.js';
import { caveatsOf } from './caveats.js';
import { Counter } from './counting/counter.js';
import { ProvisionalCounts } from './counting/provisional.js';
import { Settlement } from './counting/settlement.js';
import { exampleOf } from './examples/example-trace.js';
import { Examples } from './examples/examples.js';
import { findingsOf } from './findings/findings.js';
import { rankChains } from './graph/chains.js';
import { Graph } from './graph/graph.js';
import { profileOf, wastedWorkOf } from './graph/profile.js';
import { Names } from './names/names.js';
import { OTHER } from './names/service.js';
import { type AnalysisOptions, DEFAULT_OPTIONS, OFFLINE_MAX_SPANS } from './options.js';
import { Snapshot } from './recent/snapshot.js';
import { TrafficLog } from './recent/traffic-log.js';
import type {
  CallerAddress,
  Chain,
  Edge,
  EdgeProfile,
  ExampleTrace,
  Finding,
  LimitHits,
  Retry,
  ServiceRoute,
  Stats,
} from './results.js';

/** A trace is read in one go, so a live one is cut at the size that would stall the event loop. */
const MAX_LIVE_TRACE_SPANS = 40_000;
/** The backlog is read after every so many spans, so that a burst leaves `activity` a bounded amount to read. */
const READ_EVERY_SPANS = 2048;
const MAX_EXAMPLE_ROWS = 400;
const MAX_SWEEP_INTERVAL_MS = 60_000;

/**
 * Spans in; edges, chains and findings out. Spans are buffered by trace. A trace is read soon after it grows, for
 * the provisional counts, and once more when it has gone quiet, for the settled ones.
 */
export class Analysis {
  private readonly options: AnalysisOptions;
  private readonly limitHits: LimitHits = {
    spans: 0,
    'trace-spans': 0,
    services: 0,
    edges: 0,
    flows: 0,
    operations: 0,
  };
  private readonly names: Names;
  private readonly buffer: SpanBuffer;
  private readonly schedule: Schedule;
  private readonly graph: Graph;
  private readonly settlement: Settlement;
  private readonly recent: TrafficLog;
  private readonly examples: Examples;
  private readonly counter: Counter;
  private readonly seen = { spans: 0, sampledSpans: 0, firstStartMs: Infinity, lastEndMs: -Infinity };
  private nowMs = 0;
  private sweptAtMs = -Infinity;
  private evidenceSinceMs: number | null = null;

  constructor(given: Partial<AnalysisOptions> = {}) {
    const defined = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));
    this.options = { ...DEFAULT_OPTIONS, ...(given.offline && { maxSpans: OFFLINE_MAX_SPANS }), ...defined };
    this.recent = new TrafficLog(this.options.isIgnored);
    this.names = new Names(this.options.maxServices, this.limitHits);
    this.buffer = new SpanBuffer(this.names, this.options.maxSpans);
    const { offline } = this.options;
    this.graph = new Graph(this.names.services.other.endpoint(OTHER), this.options, this.limitHits);
    this.examples = new Examples(this.graph, this.names, !offline);
    this.settlement = new Settlement(this.examples, this.options);
    const provisional = offline ? null : new ProvisionalCounts(this.recent, this.graph);
    this.counter = new Counter(this.buffer, this.names, this.graph, this.settlement, provisional);
    this.schedule = new Schedule(this.buffer, this.counter, this.options);
  }

  /** Copies what it needs, so the caller may reuse the spans. */
  ingest(spans: readonly Span[], nowMs: number): void {
    const { buffer, seen } = this;
    const { offline, maxSpans } = this.options;
    this.nowMs = nowMs;
    let resource: Resource | null = null;
    buffer.prefetch(spans);
    for (const span of spans) {
      if (buffer.spans >= maxSpans) this.makeRoom();
      const trace = buffer.add(span, nowMs);
      seen.spans++;
      if (span.weight > 1) seen.sampledSpans++;
      if (span.startMs < seen.firstStartMs && span.startMs > 0) seen.firstStartMs = span.startMs;
      if (span.endMs > seen.lastEndMs) seen.lastEndMs = span.endMs;
      if (offline) continue;
      if (span.resource !== resource) this.noteInstance(span, nowMs);
      resource = span.resource;
      if (buffer.size(trace) >= MAX_LIVE_TRACE_SPANS) this.cutLargeTrace(trace);
      if (seen.spans % READ_EVERY_SPANS === 0) this.schedule.readBacklog(nowMs);
    }
  }

  /** Does a few milliseconds of the work that time has made due. Returns whether more is left. */
  advance(nowMs: number): boolean {
    if (this.options.offline) return false;
    this.nowMs = nowMs;
    if (this.schedule.readSlice(nowMs) || this.schedule.settleSlice(nowMs)) return true;
    if (nowMs - this.sweptAtMs >= Math.min(MAX_SWEEP_INTERVAL_MS, this.options.idleMs / 4)) this.sweep(nowMs);
    return false;
  }

  /** Settles everything, as at the end of the input. */
  finish(): void {
    this.readAll();
    this.schedule.forEachUnsettled((trace) => this.schedule.settle(trace, this.nowMs));
  }

  edges(): Edge[] {
    return this.graph.shownEdges().map((edge) => edge.toEdge());
  }

  /** Ranked by worst case. */
  chains(): Chain[] {
    return rankChains(this.graph).map((route) => route.chain);
  }

  /** By severity, and then by size. `exampleTrace` has each one's example. */
  findings(): Finding[] {
    return findingsOf(this.graph).map((finding) =>
      this.examples.show(finding.exampleTraceId, this.nowMs) ? finding : { ...finding, exampleTraceId: '' },
    );
  }

  /** Empty without `explain`. */
  retries(): Retry[] {
    return this.settlement.retries;
  }

  /** Empty without `explain`. */
  redeliveries(): Retry[] {
    return this.settlement.redeliveries;
  }

  /** The operations that each service has served within `idleMs`. */
  routes(): ServiceRoute[] {
    return this.names.routes();
  }

  /** The addresses by which callers reach a dependency, which is named as on an edge. */
  addressesOf(dependency: string): CallerAddress[] {
    return this.names.addressesOf(dependency, this.nowMs);
  }

  profiles(): EdgeProfile[] {
    return this.graph.shownEdges().map(profileOf);
  }

  /** The provisional view. Read it at once: later spans change the counts in it. */
  activity(nowMs: number): Snapshot {
    this.nowMs = nowMs;
    while (!this.options.offline && this.schedule.readSlice(nowMs));
    return new Snapshot(this.recent, nowMs);
  }

  /** Null once the trace is no longer buffered, unless it is a finding's example. It changes no count. */
  exampleTrace(traceId: string): ExampleTrace | null {
    const { buffer, names, nowMs } = this;
    const kept = this.examples.find(traceId);
    const trace = buffer.find(traceId);
    // What is buffered may be only the last part of a trace that was counted in parts.
    if (trace === NONE || (kept && buffer.size(trace) < kept.rows.length + kept.omitted)) return kept;
    return exampleOf(this.counter.inspect(trace, nowMs), {
      traceId: buffer.infoOf(trace).id,
      maxRows: MAX_EXAMPLE_ROWS,
      calleeName: (site) => names.calleeName(site, nowMs),
    });
  }

  /** How many traces were dropped before they had settled, because the buffer was full. */
  get evictions(): number {
    return this.limitHits.spans;
  }

  stats(): Stats {
    const { seen, buffer } = this;
    const stats = {
      spans: seen.spans,
      traces: buffer.tracesSeen,
      bufferedSpans: buffer.spans,
      bufferedBytes: buffer.bytes,
      duplicates: buffer.duplicates,
      missingParents: this.settlement.missingParents,
      lostParents: this.settlement.lostParents,
      sampledSpans: seen.sampledSpans,
      services: this.names.services.tracedCount,
      limitHits: { ...this.limitHits },
      wastedWork: wastedWorkOf(this.graph),
      firstStartMs: Number.isFinite(seen.firstStartMs) ? seen.firstStartMs : null,
      lastEndMs: Number.isFinite(seen.lastEndMs) ? seen.lastEndMs : null,
    };
    return { ...stats, caveats: caveatsOf(stats) };
  }

  private noteInstance(span: Span, nowMs: number): void {
    const service = this.names.siteOf(span, nowMs).service.name;
    this.recent.deployments.note(service, span.resource, nowMs);
  }

  private readAll(): void {
    if (this.options.offline)
      this.counter.learnFromAll((visit) => this.schedule.forEachUnsettled(visit), this.nowMs);
    else while (this.schedule.readSlice(this.nowMs));
  }

  /** Offline, the older half goes at once, because each round of eviction first reads all that is buffered. */
  private makeRoom(): void {
    const { offline, maxSpans } = this.options;
    if (offline) this.readAll();
    while (this.buffer.spans > Math.max(0, offline ? maxSpans / 2 : maxSpans - 1))
      if (this.schedule.release(this.schedule.mostExpendable(), this.nowMs)) this.limitHits.spans++;
  }

  private cutLargeTrace(trace: number): void {
    this.counter.count(trace, false, this.nowMs);
    // Reading has removed the spans that were sent twice.
    if (this.buffer.size(trace) < MAX_LIVE_TRACE_SPANS * 0.75) return;
    this.schedule.release(trace, this.nowMs);
    this.limitHits['trace-spans']++;
  }

  private sweep(nowMs: number): void {
    const { idleMs, keepMs, settleMs } = this.options;
    this.sweptAtMs = nowMs;
    this.graph.expire(nowMs - idleMs);
    // A name must outlive its buffered spans, and a trace that keeps growing stays for several `keepMs`.
    this.names.expire(nowMs - Math.max(idleMs, 5 * keepMs + settleMs));
    this.recent.expire(nowMs);
    this.counter.expire(nowMs);
    this.examples.expire(nowMs);
    this.evidenceSinceMs ??= nowMs;
    if (nowMs - this.evidenceSinceMs < idleMs) return;
    this.graph.renewEvidence();
    this.evidenceSinceMs = nowMs;
  }
}
