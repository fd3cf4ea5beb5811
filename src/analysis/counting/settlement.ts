/** Adds a trace to the totals. They never fall, so a trace that is settled again adds only what is new. */

import type { TraceInfo } from '../buffer/span-buffer.js';
import type { Examples } from '../examples/examples.js';
import type { GraphFlow } from '../graph/graph.js';
import { mix } from '../hash.js';
import type { AnalysisOptions } from '../options.js';
import { explainRetry } from '../reading/explain.js';
import { isFailure, type Reading, type SeenAttempt, type SpanNode } from '../reading/reading.js';
import { isFromOutside } from '../reading/requests.js';
import type { Retry, SettledRequest, SettledTry } from '../results.js';
import { settledAs } from './ledger.js';

/** The bits of `settledAs`: which totals a span has been added to. */
const SEEN = 1;
const AS_ATTEMPT = 2;
const AS_CALL = 4;
const AS_EXTRA = 8;

export class Settlement {
  missingParents = 0;
  lostParents = 0;
  readonly retries: Retry[] = [];
  readonly redeliveries: Retry[] = [];

  constructor(
    private readonly examples: Examples,
    private readonly options: AnalysisOptions,
  ) {}

  /** `flows` are those of the reading's attempts, in their order. */
  add(reading: Reading, flows: readonly GraphFlow[], trace: TraceInfo, nowMs: number): void {
    const { attempts } = reading;
    for (let i = 0; i < attempts.length; i++) {
      const attempt = attempts[i] as SeenAttempt;
      const flow = flows[i] as GraphFlow;
      const { span } = attempt;
      let settled = settledAs.of(span);
      // When the trace first settled, this was the only server span under its client span, which was counted instead.
      if (settled === SEEN && attempt.seenAtCallee) continue;
      if (!(settled & AS_ATTEMPT)) {
        this.count(attempt, flow, trace, nowMs);
        this.gatherEvidence(attempt, flow, reading, trace, nowMs);
        settled |= attempt.retry || attempt.denied ? AS_ATTEMPT : AS_ATTEMPT | AS_CALL;
      }
      if (attempt.node.extra && !attempt.denied && !(settled & AS_EXTRA)) {
        flow.edge.extraAttempts += span.weight;
        settled |= AS_EXTRA;
      }
      settledAs.set(span, settled);
    }
    this.markSeen(reading);
  }

  private count(attempt: SeenAttempt, flow: GraphFlow, trace: TraceInfo, nowMs: number): void {
    const { edge } = flow;
    const { span, marks, unseenRetries, retry } = attempt;
    const { weight } = span;
    flow.settled = true;
    if (marks.mode !== 'none' && !attempt.seenAtCallee)
      this.options.onSettledTry?.(settledTry(attempt, flow));
    if (marks.heldMs > 0) edge.held += weight;
    if (attempt.denied) {
      edge.denied += weight;
      return;
    }
    edge.attempts += weight * (1 + unseenRetries);
    edge.extraAttempts += weight * unseenRetries;
    edge.failures += weight * (Number(attempt.failed) + unseenRetries);
    if (marks.intervention === 'would-deny') edge.wouldDeny += weight;
    else if (marks.intervention === 'would-hold') edge.wouldHold += weight;
    if (attempt.refused) edge.refused += weight;
    flow.noteMode(attempt.isProtected, span.startMs);
    if (!retry && !callWasCounted(attempt)) edge.calls += weight;
    if (retry && this.options.explain)
      (attempt.kind === 'delivery' ? this.redeliveries : this.retries).push(
        explainRetry(attempt, retry, trace.id),
      );
    const attempts = attempt.number + unseenRetries;
    if (attempts === 1) return;
    flow.maxAttempts.note(attempts, nowMs);
    edge.maxAttempts.note(attempts, nowMs);
  }

  private gatherEvidence(
    attempt: SeenAttempt,
    flow: GraphFlow,
    reading: Reading,
    trace: TraceInfo,
    nowMs: number,
  ): void {
    const { evidence } = flow.edge;
    const sighting = evidence.observe(attempt, trace.key);
    if (sighting) this.examples.offerToRules(evidence, sighting, { attempt, reading, trace }, nowMs);
    if (attempt.number + attempt.unseenRetries > 1 && !attempt.next && !attempt.denied)
      this.examples.offerToFlow(flow, { attempt, reading, trace }, nowMs);
  }

  private markSeen({ nodes, missingParents }: Reading): void {
    const { onSettledRequest } = this.options;
    let settledBefore = false;
    for (const node of nodes) {
      const settled = settledAs.of(node.span);
      if (settled & SEEN) {
        settledBefore = true;
        continue;
      }
      settledAs.set(node.span, settled | SEEN);
      if (onSettledRequest && node.site.kind === 'server' && hasAgentMarks(node))
        onSettledRequest(settledRequest(node));
    }
    if (settledBefore || missingParents === 0) return;
    this.missingParents += missingParents;
    const orphans = nodes.filter((node) => !node.parent && !node.span.isRoot && !isExpectedOrphan(node));
    this.lostParents += new Set(orphans.map(({ span }) => mix(span.parentHigh, span.parentLow))).size;
  }
}

/**
 * Two kinds of span often lack their parent though nothing was lost. A browser sends a trace context and no span, and a
 * publisher's span may leave the buffer long before its message is delivered.
 */
function isExpectedOrphan(node: SpanNode): boolean {
  return node.site.kind === 'consumer' || isFromOutside(node);
}

/** When a first attempt arrives late, one of its retries has already been counted as the call. */
function callWasCounted(first: SeenAttempt): boolean {
  for (let later = first.next; later; later = later.next) if (settledAs.of(later.span) & AS_CALL) return true;
  return false;
}

function settledTry(attempt: SeenAttempt, { edge }: GraphFlow): SettledTry {
  const { span, site, marks } = attempt;
  return {
    caller: edge.caller,
    callee: edge.callee,
    peer: site.peer.address,
    configuredName: site.configuredName,
    mode: marks.mode,
    startMs: span.startMs,
    weight: span.weight,
    attempt: attempt.denied ? Math.max(1, marks.markedAttempt) : attempt.number,
    isFirst: !attempt.retry && !attempt.previous,
    failed: attempt.failed,
    intervention: marks.intervention,
    reason: marks.reason,
    heldMs: marks.heldMs,
  };
}

function hasAgentMarks({ span }: SpanNode): boolean {
  return span.mode !== 'none' || span.intervention !== 'none';
}

function settledRequest({ site, span }: SpanNode): SettledRequest {
  const { mode, startMs, weight, intervention, reason } = span;
  return {
    startMs,
    service: site.service.name,
    mode,
    weight,
    failed: isFailure(span.result),
    intervention,
    reason,
  };
}
