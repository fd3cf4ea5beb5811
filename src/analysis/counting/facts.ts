/** Packs what a reading found of a span into one word, from which the very same record can be given again later. */
import type { Result } from '../../traces/span.js';
import {
  type BufferedSpan,
  codeOf,
  MAX_INNER_RETRIES,
  MAX_NUMBER,
  RESULTS,
} from '../buffer/buffered-span.js';
import type { GraphFlow } from '../graph/graph.js';
import { type Attempt, isFailure, type Request } from '../reading/reading.js';
import type { CountedAttempt, CountedRequest } from './counted.js';

const RESULT_MASK = 7;
const NUMBER_SHIFT = 3;
const UNSEEN_SHIFT = 11;
const RETRY = 1 << 15;
const EXTRA = 1 << 16;
const FIRST_RETRY = 1 << 17;
const RETRIED = 1 << 18;
const CALL_FAILED = 1 << 19;
const DENIED = 1 << 20;
const WOULD_DENY = 1 << 21;
const WOULD_HOLD = 1 << 22;
const REFUSED = 1 << 23;
const PROTECTED = 1 << 24;
const BACKGROUND = 1 << 25;
const REQUEST_OK = 1 << 26;
const REQUEST_FAILED = 1 << 27;
const FAILING_TRACE = 1 << 28;

export function packAttempt(attempt: Attempt, firstRetry: boolean, failing: boolean): number {
  const { node, inbound } = attempt;
  const { intervention } = attempt.marks;
  let facts =
    codeOf(RESULTS, attempt.result) |
    (Math.min(attempt.number, MAX_NUMBER) << NUMBER_SHIFT) |
    (attempt.unseenRetries << UNSEEN_SHIFT);
  if (attempt.retry) facts |= RETRY;
  if (node.extra) facts |= EXTRA;
  if (firstRetry) facts |= FIRST_RETRY;
  if (attempt.next) facts |= RETRIED;
  if (attempt.last.failed) facts |= CALL_FAILED;
  if (intervention === 'denied') facts |= DENIED;
  else if (intervention === 'would-deny') facts |= WOULD_DENY;
  else if (intervention === 'would-hold') facts |= WOULD_HOLD;
  if (attempt.refused) facts |= REFUSED;
  if (attempt.isProtected) facts |= PROTECTED;
  if (node.background) facts |= BACKGROUND;
  if (inbound?.role === 'entry')
    facts |= (inbound.request?.failed ?? isFailure(inbound.span.result)) ? REQUEST_FAILED : REQUEST_OK;
  return failing ? facts | FAILING_TRACE : facts;
}

/** A span stands for more than one attempt when an SDK made retries within it. */
export function unseenRetriesIn(facts: number): number {
  return (facts >> UNSEEN_SHIFT) & MAX_INNER_RETRIES;
}

/** The facts of the `index`th of the attempts within one span, from 0. All but the last failed. */
export function innerFacts(facts: number, index: number): number {
  const isLast = index === unseenRetriesIn(facts);
  const number = Math.min(MAX_NUMBER, ((facts >> NUMBER_SHIFT) & MAX_NUMBER) + index);
  let inner = (facts & ~(MAX_NUMBER << NUMBER_SHIFT)) | (number << NUMBER_SHIFT);
  if (!isLast) inner = (inner & ~RESULT_MASK) | codeOf(RESULTS, 'error') | RETRIED;
  if (index !== (facts & RETRY ? 0 : 1)) inner &= ~FIRST_RETRY;
  return index > 0 ? inner | RETRY | EXTRA : inner;
}

export class AttemptFacts implements CountedAttempt {
  constructor(
    private readonly span: BufferedSpan,
    readonly flow: GraphFlow,
    private readonly facts: number,
  ) {}

  get startMs(): number {
    return this.span.sentAtMs;
  }

  get endMs(): number {
    return this.span.endMs;
  }

  get heldMs(): number {
    return this.span.heldMs;
  }

  get weight(): number {
    return this.span.weight;
  }

  get number(): number {
    return (this.facts >> NUMBER_SHIFT) & MAX_NUMBER;
  }

  get result(): Result {
    return RESULTS[this.facts & RESULT_MASK] as Result;
  }

  get failed(): boolean {
    return isFailure(this.result);
  }

  get requestResult(): CountedAttempt['requestResult'] {
    return this.has(REQUEST_FAILED) ? 'failed' : this.has(REQUEST_OK) ? 'ok' : 'unknown';
  }

  get retry(): boolean {
    return this.has(RETRY);
  }

  get extra(): boolean {
    return this.has(EXTRA);
  }

  get firstRetryOfTrace(): boolean {
    return this.has(FIRST_RETRY);
  }

  get retried(): boolean {
    return this.has(RETRIED);
  }

  get callFailed(): boolean {
    return this.has(CALL_FAILED);
  }

  get denied(): boolean {
    return this.has(DENIED);
  }

  get wouldDeny(): boolean {
    return this.has(WOULD_DENY);
  }

  get wouldHold(): boolean {
    return this.has(WOULD_HOLD);
  }

  get refused(): boolean {
    return this.has(REFUSED);
  }

  get protected(): boolean {
    return this.has(PROTECTED);
  }

  get background(): boolean {
    return this.has(BACKGROUND);
  }

  get inFailingTrace(): boolean {
    return this.has(FAILING_TRACE);
  }

  private has(flag: number): boolean {
    return (this.facts & flag) !== 0;
  }
}

const REQUEST = { present: 1, failed: 2, background: 4, failingTrace: 8 } as const;

/** Fits a byte, and is never 0. */
export function packRequest({ node, failed }: Request, failing: boolean): number {
  return (
    REQUEST.present |
    (failed ? REQUEST.failed : 0) |
    (node.background ? REQUEST.background : 0) |
    (failing ? REQUEST.failingTrace : 0)
  );
}

export function unpackRequest({ site, startMs, endMs, weight }: BufferedSpan, facts: number): CountedRequest {
  return {
    endpoint: site.endpoint,
    startMs,
    endMs,
    weight,
    failed: (facts & REQUEST.failed) !== 0,
    background: (facts & REQUEST.background) !== 0,
    inFailingTrace: (facts & REQUEST.failingTrace) !== 0,
  };
}
