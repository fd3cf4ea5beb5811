/** What one edge's settled attempts show of its policy, in bounded memory. The finding rules read this. */
import type { Retrier } from '../../conventions/retriers.js';
import type { Result, Span } from '../../traces/span.js';
import type { RetryEvidence, SeenAttempt } from '../reading/reading.js';
import { Abandonment } from './abandonment.js';
import { Rates } from './rates.js';
import { BoundedSample } from './sample.js';
import { Timeline } from './timeline.js';

export interface SeenRetry {
  attempt: number;
  /** The queue, and not the client, chose to repeat it and when. `attempt` is then the delivery's number. */
  byRedelivery: boolean;
  /** The wait that the client chose. NaN where the spans do not show it. */
  waitMs: number;
  /** The wait was measured between the callee's spans, so it includes the network. */
  atCallee: boolean;
  /** How much longer an agent made it wait. */
  heldMs: number;
  /** The wait that the answer before it asked for, or 0. */
  askedWaitMs: number;
  afterResult: Result;
  afterStatus: number;
  result: Result;
  status: number;
  protocol: Span['protocol'];
  method: string;
  operation: string;
  idempotencyKey: Span['idempotencyKey'];
  /** It was made inside an SDK's own span. */
  bySdk: boolean;
  retrier: Retrier | null;
}

/** What one attempt has added to the evidence. A rule's `isExample` reads it, to choose an example trace. */
export interface AddedEvidence {
  retry: SeenRetry | null;
  /** The callee worked on after the caller had left. */
  overran: boolean;
  /** A message failed yet again, after many deliveries. */
  stuck: boolean;
}

export interface Example {
  traceId: string;
  rank: number;
}

const RETRIES_KEPT = 192;
/** By default a queue either gives up on a message before this many deliveries, or never does. */
export const MANY_DELIVERIES = 10;

export class Evidence {
  readonly rates = new Rates();
  readonly timeline = new Timeline();
  readonly abandonment = new Abandonment();
  readonly retries = new BoundedSample<SeenRetry>(RETRIES_KEPT);
  /** Tries that an agent denied or held. */
  restrained = 0;
  /**
   * On a queue's edge: how many deliveries failed on a message's `MANY_DELIVERIES`th try or later, and the highest such
   * try.
   */
  readonly stuck = { deliveries: 0, most: 0 };
  /** By the rule's name. */
  readonly examples = new Map<string, Example>();

  /** `traceKey` is a hash of the attempt's trace id. */
  observe(attempt: SeenAttempt, traceKey: number): AddedEvidence | null {
    const { span, retry, denied } = attempt;
    if (denied || attempt.marks.heldMs > 0) this.restrained++;
    if (denied) return null;
    this.rates.observe(attempt);
    this.timeline.observe(attempt, traceKey);
    const overran = attempt.result === 'abandoned' && this.abandonment.observe(attempt);
    const seen = retry && this.retries.wants(span) ? seenRetry(attempt, retry) : null;
    if (seen) this.retries.add(span, seen);
    const stuck = attempt.kind === 'delivery' && attempt.failed && attempt.number >= MANY_DELIVERIES;
    if (stuck) {
      this.stuck.deliveries++;
      this.stuck.most = Math.max(this.stuck.most, attempt.number);
    }
    return seen || overran || stuck ? { retry: seen, overran, stuck } : null;
  }
}

function seenRetry(attempt: SeenAttempt, retry: RetryEvidence): SeenRetry {
  const { site, marks, previous, node } = attempt;
  const byRedelivery = retry.basis === 'redelivery';
  return {
    attempt: byRedelivery ? (attempt.above?.number ?? 2) : attempt.number,
    byRedelivery,
    waitMs: retry.waitMs,
    atCallee: attempt.seenAtCallee,
    heldMs: marks.heldMs,
    askedWaitMs: previous?.marks.retryAfterMs || (previous?.node.answer?.span.retryAfterMs ?? 0),
    afterResult: retry.afterResult,
    afterStatus: retry.afterStatus,
    result: attempt.result,
    status: attempt.status,
    protocol: site.protocol,
    method: site.method,
    operation: attempt.to?.operation ?? site.operation,
    idempotencyKey:
      marks.idempotencyKey === 'unknown'
        ? (node.answer?.span.idempotencyKey ?? 'unknown')
        : marks.idempotencyKey,
    retrier: attempt.retrier,
    bySdk:
      marks.marker === 'sdk' ||
      (node.enclosingClient !== null && node.enclosingClient.site.protocol !== 'http'),
  };
}
