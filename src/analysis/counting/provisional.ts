/** Brings the provisional counts into line with the latest reading of a trace. */

import type { BufferedSpan } from '../buffer/buffered-span.js';
import type { TraceInfo } from '../buffer/span-buffer.js';
import type { Graph, GraphFlow } from '../graph/graph.js';
import type { Attempt, Reading } from '../reading/reading.js';
import type { Counts } from './counted.js';
import { packAttempt, packRequest, unpackAttempt, unpackRequest, unseenRetriesIn } from './facts.js';
import { countedFacts, countedFlow, requestFacts } from './ledger.js';

export class ProvisionalCounts {
  /** How many times a count has been added or taken back, so that `update` can tell whether anything changed. */
  private given = 0;

  constructor(
    private readonly counts: Counts,
    private readonly graph: Graph,
  ) {}

  /**
   * `flows[i]` is the flow of the reading's attempt `i`. `hasGrown` is true if spans have arrived since the last
   * reading.
   */
  update(
    reading: Reading,
    flows: readonly GraphFlow[],
    trace: TraceInfo,
    hasGrown: boolean,
    nowMs: number,
  ): void {
    const givenBefore = this.given;
    const { attempts } = reading;
    let isTroubled = false;
    for (let i = 0; i < attempts.length; i++) {
      const attempt = attempts[i] as Attempt;
      const flow = flows[i] as GraphFlow;
      const { span } = attempt;
      isTroubled ||= attempt.failed || attempt.denied || span.heldMs > 0;
      if (attempt.hasCaller) this.replace(span, flow, packAttempt(attempt), trace, nowMs);
      else this.replace(span, null, 0, trace, nowMs);
    }
    for (const { span, attempt, request } of reading.nodes) {
      if (!attempt) this.replace(span, null, 0, trace, nowMs);
      const before = requestFacts.of(span);
      const after = request ? packRequest(request) : 0;
      if (before === after) continue;
      requestFacts.set(span, after);
      if (before !== 0) this.counts.countRequest(unpackRequest(span, before), -1, trace, nowMs);
      if (after !== 0) this.counts.countRequest(unpackRequest(span, after), 1, trace, nowMs);
    }
    if (isTroubled && (hasGrown || this.given !== givenBefore))
      this.counts.noteFailingTrace(trace, attempts, flows, nowMs);
  }

  private replace(
    span: BufferedSpan,
    flow: GraphFlow | null,
    facts: number,
    trace: TraceInfo,
    nowMs: number,
  ): void {
    const oldFlowId = countedFlow.of(span);
    const oldFacts = countedFacts.of(span);
    if (oldFlowId === (flow ? flow.id : 0) && oldFacts === facts) return;
    const oldFlow = oldFlowId === 0 ? undefined : this.graph.flows.get(oldFlowId);
    if (oldFlow) this.give(span, oldFlow, oldFacts, -1, trace, nowMs);
    countedFlow.set(span, flow ? flow.id : 0);
    countedFacts.set(span, facts);
    if (flow) this.give(span, flow, facts, 1, trace, nowMs);
  }

  private give(
    span: BufferedSpan,
    flow: GraphFlow,
    facts: number,
    sign: 1 | -1,
    trace: TraceInfo,
    nowMs: number,
  ): void {
    this.given++;
    for (let index = 0; index <= unseenRetriesIn(facts); index++)
      this.counts.countAttempt(unpackAttempt(span, flow, facts, index), sign, trace, nowMs);
  }
}
