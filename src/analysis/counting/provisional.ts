/**
 * Brings the provisional counts into line with the latest reading of a trace. Where that has changed what is known of a
 * span, the span's old facts are taken back, with a sign of -1, and the new ones are added.
 */
import type { BufferedSpan } from '../buffer/buffered-span.js';
import type { TraceInfo } from '../buffer/span-buffer.js';
import type { Graph, GraphFlow } from '../graph/graph.js';
import type { Reading } from '../reading/reading.js';
import { secondOf } from '../recent/seconds.js';
import type { TrafficLog } from '../recent/traffic-log.js';
import { packAttempt, packRequest } from './facts.js';
import { countedFacts, countedFlow, requestFacts } from './ledger.js';

export class ProvisionalCounts {
  constructor(
    private readonly log: TrafficLog,
    private readonly graph: Graph,
  ) {}

  /** `flows[i]` is the flow of attempt `i`. `hasGrown` is true if spans have arrived since the last reading. */
  update(
    reading: Reading,
    flows: readonly GraphFlow[],
    trace: TraceInfo,
    hasGrown: boolean,
    nowMs: number,
  ): void {
    const second = secondOf(trace.firstArrivalMs);
    let hasChanged = hasGrown;
    let isTroubled = false;
    for (const { span, attempt, request } of reading.nodes) {
      if (attempt) isTroubled ||= attempt.failed || attempt.denied || span.heldMs > 0;
      const flow = attempt?.hasCaller ? flows[attempt.index] : undefined;
      const facts = attempt && flow ? packAttempt(attempt) : 0;
      if (countedFlow.of(span) !== (flow?.id ?? 0) || countedFacts.of(span) !== facts) {
        this.replaceAttempt(span, flow, facts, second, nowMs);
        hasChanged = true;
      }
      const before = requestFacts.of(span);
      const after = request ? packRequest(request) : 0;
      if (before === after) continue;
      requestFacts.set(span, after);
      if (before !== 0) this.log.countRequest(span, before, -1, second);
      if (after !== 0) this.log.countRequest(span, after, 1, second);
    }
    if (isTroubled && hasChanged) this.log.noteFailingTrace(trace, reading, flows, nowMs);
  }

  private replaceAttempt(
    span: BufferedSpan,
    flow: GraphFlow | undefined,
    facts: number,
    second: number,
    nowMs: number,
  ): void {
    const oldFlow = countedFlow.of(span) !== 0 && this.graph.flows.get(countedFlow.of(span));
    if (oldFlow) this.log.countAttempt(span, oldFlow, countedFacts.of(span), -1, second, nowMs);
    countedFlow.set(span, flow?.id ?? 0);
    countedFacts.set(span, facts);
    if (flow) this.log.countAttempt(span, flow, facts, 1, second, nowMs);
  }
}
