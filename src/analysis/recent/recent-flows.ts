import type { Flow, FlowSecond } from '../activity.js';
import { blankSecond } from '../activity.js';
import type { TraceInfo } from '../buffer/span-buffer.js';
import type { CountedAttempt } from '../counting/counted.js';
import type { GraphFlow } from '../graph/graph.js';
import type { Endpoint } from '../names/service.js';
import { Seconds, secondOf } from './seconds.js';

/** An example with a retry gives way to one with only a failure after this long. */
const EXAMPLE_MS = 10_000;

class RecentFlow {
  readonly seconds = new Seconds(blankSecond);
  exampleTraceId = '';
  exampleAttempts = 0;
  exampleAtMs = -Infinity;

  constructor(readonly flow: GraphFlow) {}
}

/** The provisional counts of each flow. Each reading of a trace replaces what the last one added. */
export class RecentFlows {
  private readonly flows = new Map<number, RecentFlow>();

  count(attempt: CountedAttempt, sign: 1 | -1, trace: TraceInfo, nowMs: number): void {
    const recent = this.flowOf(attempt.flow);
    const second = secondOf(attempt.startMs);
    const counts = sign > 0 ? recent.seconds.findOrAdd(second, nowMs) : recent.seconds.find(second);
    if (!counts) return;
    add(counts, attempt, sign);
    if (sign < 0 || attempt.denied) return;
    counts.maxAttempts = Math.max(counts.maxAttempts, attempt.number);
    if (attempt.retry || attempt.failed) offerExample(recent, attempt, trace, nowMs);
  }

  /** The counts in it are live: they change with the next spans. */
  snapshot(nowMs: number): Flow[] {
    this.expire(nowMs);
    const downstream = new Map<Endpoint, number[]>();
    const downstreamOf = (endpoint: Endpoint) => {
      const ids = downstream.get(endpoint) ?? [];
      downstream.set(endpoint, ids);
      return ids;
    };
    const flows: Flow[] = [];
    for (const { flow, seconds, exampleTraceId } of this.flows.values()) {
      const seen = seconds.counts.filter((counts) => counts.attempts > 0 || counts.denied > 0);
      if (seen.length === 0) continue;
      downstreamOf(flow.from).push(flow.id);
      flows.push({
        id: flow.id,
        kind: flow.edge.kind,
        caller: flow.edge.caller,
        operation: flow.from.operation,
        callee: flow.edge.callee,
        calleeOperation: flow.to.operation,
        downstream: downstreamOf(flow.to),
        exampleTraceId,
        seconds: seen,
        addedAtMs: seconds.addedAtMs,
      });
    }
    return flows;
  }

  secondsOf(flow: GraphFlow): readonly FlowSecond[] {
    return this.flows.get(flow.id)?.seconds.counts ?? [];
  }

  expire(nowMs: number): void {
    for (const [id, { seconds }] of this.flows) {
      seconds.expire(nowMs);
      if (seconds.counts.length === 0) this.flows.delete(id);
    }
  }

  private flowOf(flow: GraphFlow): RecentFlow {
    let recent = this.flows.get(flow.id);
    if (!recent) {
      recent = new RecentFlow(flow);
      this.flows.set(flow.id, recent);
    }
    return recent;
  }
}

function add(counts: FlowSecond, attempt: CountedAttempt, sign: 1 | -1): void {
  const amount = sign * attempt.weight;
  if (attempt.heldMs > 0) counts.held += amount;
  if (attempt.denied) {
    counts.denied += amount;
    return;
  }
  counts.attempts += amount;
  if (attempt.retry) counts.retries += amount;
  if (attempt.extra) counts.extraAttempts += amount;
  if (attempt.failed) counts.failures += amount;
  if (attempt.result === 'abandoned') counts.abandoned += amount;
  if (attempt.wouldDeny) counts.wouldDeny += amount;
  if (attempt.refused) counts.refused += amount;
  if (attempt.firstRetryOfTrace) counts.retryingTraces += sign;
}

function offerExample(recent: RecentFlow, attempt: CountedAttempt, trace: TraceInfo, nowMs: number): void {
  if (attempt.number <= recent.exampleAttempts && nowMs - recent.exampleAtMs < EXAMPLE_MS) return;
  recent.exampleTraceId = trace.id;
  recent.exampleAttempts = attempt.number;
  recent.exampleAtMs = nowMs;
}
