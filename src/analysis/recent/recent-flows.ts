import type { Flow, FlowSecond } from '../activity.js';
import { blankSecond } from '../activity.js';
import type { Node } from '../attempts/node.js';
import type { Tree } from '../attempts/tree.js';
import type { Graph, GraphFlow } from '../graph/graph.js';
import type { Endpoint } from '../names/service.js';
import { ARRIVAL_BITS, COUNTED } from './counted.js';
import { isCurrent, Seconds, secondOf } from './seconds.js';

/** An example with a retry gives way to one with only a failure after this long. */
const EXAMPLE_MS = 10_000;

class RecentFlow {
  readonly seconds = new Seconds(blankSecond);
  exampleTraceId = '';
  exampleAttempts = 0;
  exampleAtMs = -Infinity;
  /** The earliest retry in the trace being read. */
  firstRetry: Node | null = null;
  reading = 0;

  constructor(readonly flow: GraphFlow) {}
}

/** The provisional counts of each flow. Each reading of a trace replaces what the last one added. */
export class RecentFlows {
  private readonly flows = new Map<number, RecentFlow>();

  constructor(private readonly graph: Graph) {}

  update(tree: Tree, nowMs: number): void {
    for (const node of tree.attempts)
      if (node.isRetry && counts(node, nowMs)) this.noteRetry(node, tree, nowMs);
    for (const node of tree.nodes) {
      const recent = counts(node, nowMs) ? this.flowOf(node, nowMs) : null;
      const before = node.counted & ~ARRIVAL_BITS;
      const counted = recent
        ? countedAs(node, recent.reading === tree.reading && recent.firstRetry === node)
        : 0;
      const flowId = recent?.flow.id ?? 0;
      if (counted === before && flowId === node.countedFlow && !node.isRetry) continue;
      const second = secondOf(node.startMs);
      const stale = before === 0 ? null : this.flows.get(node.countedFlow)?.seconds.find(second);
      if (stale) add(stale, before, node.weight, -1);
      node.counted = (node.counted & ARRIVAL_BITS) | counted;
      node.countedFlow = flowId;
      if (!recent) continue;
      const fresh = recent.seconds.findOrAdd(second, nowMs);
      add(fresh, counted, node.weight, 1);
      if (node.denied) continue;
      fresh.maxAttempts = Math.max(fresh.maxAttempts, node.attempt);
      if (node.isRetry || node.failed) offerExample(recent, node, tree, nowMs);
    }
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

  expire(nowMs: number): void {
    for (const [id, { seconds }] of this.flows) {
      seconds.expire(nowMs);
      if (seconds.counts.length === 0) this.flows.delete(id);
    }
  }

  private flowOf(node: Node, nowMs: number): RecentFlow {
    const flow = this.graph.flow(node.from as Endpoint, node.to as Endpoint, nowMs);
    let recent = this.flows.get(flow.id);
    if (!recent) {
      recent = new RecentFlow(flow);
      this.flows.set(flow.id, recent);
    }
    return recent;
  }

  private noteRetry(node: Node, tree: Tree, nowMs: number): void {
    const recent = this.flowOf(node, nowMs);
    if (recent.reading !== tree.reading || node.startMs < (recent.firstRetry?.startMs ?? 0))
      recent.firstRetry = node;
    recent.reading = tree.reading;
  }
}

/** A server span with no caller in sight is an arrival, and counts here only as part of a retried call. */
function counts(node: Node, nowMs: number): boolean {
  if (node.attempt === 0 || !isCurrent(node.startMs, nowMs)) return false;
  return node.role !== 'entry' || node.parent !== null || node.isRetry || node.next !== null;
}

function countedAs(node: Node, firstRetry: boolean): number {
  if (node.denied) return COUNTED.denied;
  return (
    COUNTED.attempt |
    (node.isRetry ? COUNTED.retry : 0) |
    (node.extra ? COUNTED.extra : 0) |
    (node.failed ? COUNTED.failure : 0) |
    (node.result === 'abandoned' ? COUNTED.abandoned : 0) |
    (node.intervention === 'would-deny' ? COUNTED.wouldDeny : 0) |
    (node.server?.intervention === 'refused' ? COUNTED.refused : 0) |
    (firstRetry ? COUNTED.retryingTrace : 0)
  );
}

function add(counts: FlowSecond, counted: number, weight: number, sign: 1 | -1): void {
  const amount = sign * weight;
  if (counted & COUNTED.attempt) counts.attempts += amount;
  if (counted === COUNTED.attempt) return;
  if (counted & COUNTED.retry) counts.retries += amount;
  if (counted & COUNTED.extra) counts.extraAttempts += amount;
  if (counted & COUNTED.failure) counts.failures += amount;
  if (counted & COUNTED.abandoned) counts.abandoned += amount;
  if (counted & COUNTED.denied) counts.denied += amount;
  if (counted & COUNTED.wouldDeny) counts.wouldDeny += amount;
  if (counted & COUNTED.refused) counts.refused += amount;
  if (counted & COUNTED.retryingTrace) counts.retryingTraces += sign;
}

function offerExample(recent: RecentFlow, node: Node, tree: Tree, nowMs: number): void {
  if (node.attempt <= recent.exampleAttempts && nowMs - recent.exampleAtMs < EXAMPLE_MS) return;
  recent.exampleTraceId = tree.traceId;
  recent.exampleAttempts = node.attempt;
  recent.exampleAtMs = nowMs;
}
