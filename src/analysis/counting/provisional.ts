/** Brings the provisional counts into line with the latest reading of a trace. */

import type { BufferedSpan } from '../buffer/buffered-span.js';
import type { TraceInfo } from '../buffer/span-buffer.js';
import type { Graph, GraphFlow } from '../graph/graph.js';
import type { Attempt, Reading } from '../reading/reading.js';
import type { Counts } from './counted.js';
import {
  AttemptFacts,
  innerFacts,
  packAttempt,
  packRequest,
  unpackRequest,
  unseenRetriesIn,
} from './facts.js';
import { countedFacts, countedFlow, requestFacts, setCounted } from './ledger.js';

export class ProvisionalCounts {
  /** Records given or taken back so far. */
  private given = 0;

  constructor(
    private readonly counts: Counts,
    private readonly graph: Graph,
  ) {}

  /** `flows` are those of the reading's attempts, in their order. `hasGrown` if spans came since the last. */
  update(
    reading: Reading,
    flows: readonly GraphFlow[],
    trace: TraceInfo,
    hasGrown: boolean,
    nowMs: number,
  ): void {
    const givenBefore = this.given;
    const { attempts, failing } = reading;
    const firstRetries = firstRetriesOf(attempts, flows);
    let isTroubled = false;
    for (let i = 0; i < attempts.length; i++) {
      const attempt = attempts[i] as Attempt;
      const flow = flows[i] as GraphFlow;
      const { span } = attempt;
      isTroubled ||= attempt.failed || attempt.denied || span.heldMs > 0;
      if (!attempt.hasCaller) this.replace(span, null, 0, trace, nowMs);
      else {
        const isFirstRetry = firstRetries !== null && attempt.isRepeat && firstRetries.get(flow) === attempt;
        this.replace(span, flow, packAttempt(attempt, isFirstRetry, failing), trace, nowMs);
      }
    }
    for (const { span, attempt, request } of reading.nodes) {
      if (!attempt) this.replace(span, null, 0, trace, nowMs);
      const before = requestFacts.of(span);
      const after = request ? packRequest(request, failing) : 0;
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
    const oldFlowId = countedFlow(span);
    const oldFacts = countedFacts(span);
    if (oldFlowId === (flow ? flow.id : 0) && oldFacts === facts) return;
    const oldFlow = oldFlowId === 0 ? undefined : this.graph.flows.get(oldFlowId);
    if (oldFlow) this.give(span, oldFlow, oldFacts, -1, trace, nowMs);
    setCounted(span, flow ? flow.id : 0, facts);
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
    const unseen = unseenRetriesIn(facts);
    this.given++;
    for (let index = 0; index <= unseen; index++) {
      const record = new AttemptFacts(span, flow, unseen === 0 ? facts : innerFacts(facts, index));
      this.counts.countAttempt(record, sign, trace, nowMs);
    }
  }
}

/** Null if the trace has no retry. */
function firstRetriesOf(
  attempts: readonly Attempt[],
  flows: readonly GraphFlow[],
): Map<GraphFlow, Attempt> | null {
  let firsts: Map<GraphFlow, Attempt> | null = null;
  for (let i = 0; i < attempts.length; i++) {
    const attempt = attempts[i] as Attempt;
    // A retry that follows another on its flow cannot be the first.
    if (!attempt.isRepeat || attempt.denied || attempt.previous?.retry) continue;
    firsts ??= new Map();
    const first = firsts.get(flows[i] as GraphFlow);
    if (!first || attempt.span.startMs < first.span.startMs) firsts.set(flows[i] as GraphFlow, attempt);
  }
  return firsts;
}
