/**
 * A "loose" request belongs to no inbound request, so each repeat of it is a trace of its own. Phones, browsers and
 * clients with no trace context send them.
 *
 * A repeat alone proves nothing here: any popular request is soon sent again by someone else, and a health check comes
 * back on schedule. So a repeat is a retry only at a site where failures are repeated sooner than successes are.
 */
import type { Result } from '../../traces/span.js';
import { bucketOf, GapCounts, NOT_REPEATED } from './gap-counts.js';
import { type AttemptHistory, type PastAttempt, placeOf } from './history.js';
import { exceeds } from './shares.js';

export interface PastRequest extends PastAttempt {
  readonly result: Result;
  readonly status: number;
  /** False for a first attempt made within an inbound request. A loose request may retry it, but it retries nothing. */
  readonly mayBeRetry: boolean;
  /** Its client retried it within the same trace, so a match in another trace is not its retry. */
  readonly keepsContext: boolean;
  /** The histogram bucket in which the interval from it to the next equal request is counted. */
  bucket: number;
}

const MAX_WAIT_MS = 20_000;
/** No client makes more attempts than this. A longer run of failures comes from many users behind one address. */
const MAX_ATTEMPTS = 20;
/**
 * Successes are only the baseline, so they are sampled: once a site has `ALL_SUCCESSES`, only one new key in 64 is
 * followed, and each key for `SUCCESSES_PER_KEY` requests.
 */
const ALL_SUCCESSES = 256;
const SAMPLE_MASK = 63;
const SUCCESSES_PER_KEY = 64;
/** When failures are compared with successes, a success's interval may be this many buckets (1.5 times) longer. */
const MARGIN_BUCKETS = 2;
/**
 * In a total outage there are no successes to compare with. But polls seldom repeat within `belowMs`, so when `clients`
 * different clients repeat failures that quickly, the test assumes `successes` successes that were not repeated.
 */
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

  /** Whether to record a success, given the earlier `requests` with its key. One that follows a failure always is. */
  wantsSuccess(key: number, requests: readonly PastRequest[]): boolean {
    if (requests.length > 0) return requests.length < SUCCESSES_PER_KEY || requests.at(-1)?.failed === true;
    return this.afterSuccess.repeated.of < ALL_SUCCESSES || (key & SAMPLE_MASK) === 0;
  }

  note(history: AttemptHistory<PastRequest>, key: number, request: PastRequest, nowMs: number): void {
    const earlier = history.of(key);
    if (request.failed && earlier.length === 0) this.failingClients++;
    const known = earlier[placeOf(earlier, request)];
    if (known?.id === request.id) this.countsAfter(known).add(known.bucket, -1);
    this.countsAfter(request).add(request.bucket, 1);
    const requests = history.note(key, request, nowMs);
    const at = placeOf(requests, request);
    if (at > 0) this.recount(requests, at - 1);
    if (at < requests.length) this.recount(requests, at);
  }

  /** Whether requests that come this soon after a failure are mostly caused by it. */
  isRetry(intervalMs: number): boolean {
    const soon = Math.max(bucketOf(intervalMs), this.afterFailure.quantile(0.5));
    const { count, of } = this.afterSuccess.within(1, soon + MARGIN_BUCKETS);
    const isPlain = count === 0 && soon < bucketOf(PRIOR.belowMs) && this.failingClients >= PRIOR.clients;
    return exceeds(this.afterFailure.within(1, soon), { count, of: of + (isPlain ? PRIOR.successes : 0) });
  }

  /** Moves a request to the bucket of its interval to the next, which a new neighbour may have changed. */
  private recount(requests: readonly PastRequest[], at: number): void {
    const request = requests[at] as PastRequest;
    const next = requests[at + 1];
    const isRepeated = next && (!request.failed || numberOf(next, requests, at + 1) > 1);
    this.countsAfter(request).add(request.bucket, -1);
    request.bucket = isRepeated ? bucketOf(next.startMs - request.startMs) : NOT_REPEATED;
    this.countsAfter(request).add(request.bucket, 1);
  }

  private countsAfter({ failed }: PastRequest): GapCounts {
    return failed ? this.afterFailure : this.afterSuccess;
  }
}

/** The attempt number of `request`: 1, plus the unbroken run of failures before `place` in the equal `requests`. */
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
