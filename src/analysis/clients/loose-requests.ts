/**
 * Requests that belong to no inbound request, so that each repeat is a trace of its own: those of phones and browsers,
 * and of a client with no trace context. Any popular request is soon sent again by someone else, and a health check
 * comes back on schedule, so a repeat is a retry only where failures are repeated sooner than successes are.
 */
import type { Result } from '../../traces/span.js';
import { bucketOf, GapCounts, NOT_REPEATED } from './gap-counts.js';
import { type History, type PastAttempt, placeOf } from './history.js';
import { exceeds } from './shares.js';

export interface PastRequest extends PastAttempt {
  readonly result: Result;
  readonly status: number;
  /** False for an ordinary call of an inbound request, which can be retried from elsewhere but is no such retry. */
  readonly mayBeRetry: boolean;
  /** Its call was retried within its own trace, so that client's retries need no looking for elsewhere. */
  readonly keepsContext: boolean;
  /** Where the interval to the request after it is counted. */
  bucket: number;
}

const MAX_WAIT_MS = 20_000;
/** A client gives up. A longer run of failures is a crowd behind one address. */
const MAX_ATTEMPTS = 20;
/** Successes are only a baseline, so past this many at a site, one request in 64 is followed, and not for ever. */
const ALL_SUCCESSES = 256;
const SAMPLE_MASK = 63;
const SUCCESSES_PER_KEY = 64;
/** A success's interval may be this many buckets longer, about 1.5 times, and still count as being as soon. */
const MARGIN_BUCKETS = 2;
/** Polls are seldom this quick. So when many clients repeat failures so, the test may assume some unrepeated successes. */
const PRIOR = { belowMs: 900, clients: 10, successes: 20 };

/** What one site's loose requests have shown. Intervals run from start to start, as a schedule's do. */
export class LooseRequests {
  /** When the latest retry began. */
  retriedAtMs = -Infinity;
  private failingClients = 0;
  private readonly afterSuccess = new GapCounts();
  private readonly afterFailure = new GapCounts();

  get hasFailures(): boolean {
    return this.afterFailure.repeated.of > 0;
  }

  /** Whether a success is worth noting, given the equal `requests` that have been. One that ends a run of failures is. */
  wantsSuccess(key: number, requests: readonly PastRequest[]): boolean {
    if (requests.length > 0) return requests.length < SUCCESSES_PER_KEY || requests.at(-1)?.failed === true;
    return this.afterSuccess.repeated.of < ALL_SUCCESSES || (key & SAMPLE_MASK) === 0;
  }

  note(history: History<PastRequest>, key: number, request: PastRequest, nowMs: number): void {
    const place = placeOf(history.of(key), request);
    if (request.failed && history.of(key).length === 0) this.failingClients++;
    const known = history.of(key)[place];
    if (known?.id === request.id) this.countsAfter(known).add(known.bucket, -1);
    this.countsAfter(request).add(request.bucket, 1);
    history.note(key, request, nowMs);
    const requests = history.of(key);
    const at = placeOf(requests, request);
    this.recount(requests, at - 1);
    this.recount(requests, at);
  }

  /** Whether requests that come this soon after a failure are mostly caused by it. */
  isRetry(intervalMs: number): boolean {
    const soon = Math.max(bucketOf(intervalMs), this.afterFailure.quantile(0.5));
    const { count, of } = this.afterSuccess.within(1, soon + MARGIN_BUCKETS);
    const isPlain = count === 0 && soon < bucketOf(PRIOR.belowMs) && this.failingClients >= PRIOR.clients;
    return exceeds(this.afterFailure.within(1, soon), { count, of: of + (isPlain ? PRIOR.successes : 0) });
  }

  private recount(requests: readonly PastRequest[], at: number): void {
    const [request, next] = [requests[at], requests[at + 1]];
    if (!request) return;
    const isRepeated = next && (!request.failed || numberOf(next, requests, at + 1) > 1);
    this.countsAfter(request).add(request.bucket, -1);
    request.bucket = isRepeated ? bucketOf(next.startMs - request.startMs) : NOT_REPEATED;
    this.countsAfter(request).add(request.bucket, 1);
  }

  private countsAfter({ failed }: PastRequest): GapCounts {
    return failed ? this.afterFailure : this.afterSuccess;
  }
}

/** Which attempt a request would be, given the `place` equal requests before it. */
export function numberOf(request: PastRequest, requests: readonly PastRequest[], place: number): number {
  let number = 1;
  for (let current = request; current.mayBeRetry; number++) {
    const before = requests[place - number];
    const waitMs = before?.failed && !before.keepsContext ? current.startMs - before.endMs : Number.NaN;
    // Start times are often whole milliseconds.
    if (!before || !(waitMs > -2 && waitMs < MAX_WAIT_MS)) break;
    if (number === MAX_ATTEMPTS) return 1;
    current = before;
  }
  return number;
}
