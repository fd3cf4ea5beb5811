/**
 * How one call site behaves, over all traces. A poll, a loop and a fan-out send the same request again whatever its
 * outcome, and a retry only after a failure. So the profile keeps a histogram (a "row") for each kind of outcome, of
 * the gap until the same request came again. Each question below compares two rows with the test in `shares.ts`.
 */
import type { Result } from '../../traces/span.js';
import { sumOf } from '../lists.js';
import { BUCKETS, bucketOf, GapCounts, shortestIn } from './gap-counts.js';
import { complement, exceeds } from './shares.js';

/** The range of the gaps that follow a success. */
export interface Pace {
  readonly shortestGapMs: number;
  readonly longestGapMs: number;
}

export const NO_PACE: Pace = { shortestGapMs: Infinity, longestGapMs: 0 };
/** A gap this long is a deliberate backoff, and not time spent on other work. */
export const BACKOFF_MS = 100;

/** Inbound routes are hashed into this many rows, a power of two, which bounds the memory. */
const ROUTES = 8;
/** Clients often retry some failures and not others, so each kind has its own rows. */
const FAILURES = [
  'error',
  'internal-error',
  'unavailable',
  'rejected',
  'throttled',
  'abandoned',
  'unreachable',
];
/**
 * The first, second and third failure in a row each have a row, since a client stops retrying when its attempts run
 * out. All later failures share a fourth.
 */
const RUNS = 4;

/**
 * A row is the outcome before a gap. Successes are split by the route that made them, and by whether its user was
 * served. `success` also sums the rows of served users, and `failure` those of all failures.
 */
const ROW = { success: 1, failure: 2, served: 3, unserved: 3 + ROUTES, failures: 3 + 2 * ROUTES };
export const NO_ROW = 0;
export const SUCCESS_ROW = ROW.success;

export function routeRow(routeHash: number, wasServed: boolean): number {
  return (wasServed ? ROW.served : ROW.unserved) + (routeHash & (ROUTES - 1));
}

/** `run` is the number of failures in a row, from 1. */
export function failureRow(result: Result, status: number, run: number): number {
  const isUnavailable = status === 503 || status === 14;
  const kind =
    result !== 'error' ? result : isUnavailable ? 'unavailable' : status === 500 ? 'internal-error' : 'error';
  return ROW.failures + FAILURES.indexOf(kind) * RUNS + Math.min(run, RUNS) - 1;
}

/** Packs a row and a gap's bucket into a number that fits 16 bits and is never 0. */
export function observation(row: number, bucket: number): number {
  return row * BUCKETS + bucket;
}

const NO_COUNTS = new GapCounts();

export class ClientProfile {
  private readonly rows: (GapCounts | undefined)[] = [];

  /** A trace is read again as it grows, and an `amount` of -1 takes back what the last reading showed. */
  count(observed: number, amount: 1 | -1): void {
    const row = Math.floor(observed / BUCKETS);
    if (row === NO_ROW) return;
    const bucket = observed % BUCKETS;
    this.add(row, bucket, amount);
    if (row >= ROW.failures) this.add(ROW.failure, bucket, amount);
    else if (row >= ROW.served && row < ROW.unserved) this.add(ROW.success, bucket, amount);
  }

  /**
   * The usual gap after a success, if the site loops or polls. `NO_PACE` if repeats with that gap follow failures far
   * more often than successes, since they are then retries.
   */
  get pace(): Pace {
    const success = this.row(ROW.success);
    if (success.repeats === 0) return NO_PACE;
    const [first, last] = this.usualBuckets();
    if (exceeds(this.row(ROW.failure).within(first - 1, last + 1), success.repeated)) return NO_PACE;
    return { shortestGapMs: shortestIn(first), longestGapMs: shortestIn(last) };
  }

  /**
   * What a site that loops does after the failures of one row. `retries`: it waits longer than its pace far more often
   * than after a success, so it backs off, and a gap that fits the pace is a short random backoff. `moves-on`: over 75%
   * of its gaps fit its pace, so it goes on to the next item, and a gap that does not fit is noise.
   */
  after(row: number): 'retries' | 'moves-on' | 'unclear' {
    const success = this.row(ROW.success);
    if (success.repeats === 0 || (row - ROW.failures) % RUNS === RUNS - 1) return 'unclear';
    const [first, last] = this.usualBuckets();
    const failure = this.row(row);
    const waits = (counts: GapCounts) => ({
      count: counts.within(last + 1, bucketOf(BACKOFF_MS)).count,
      of: counts.repeats,
    });
    if (exceeds(waits(failure), waits(success))) return 'retries';
    return exceeds(complement(failure.outside(first - 1, last + 1)), 0.75) ? 'moves-on' : 'unclear';
  }

  /**
   * Whether the route repeats a request that succeeded far more often when its own inbound request fails than when that
   * is served. The "success" is then probably a failure that the span does not show. Where the spans show that each
   * attempt `timedOut`, it is enough that no served request has repeated it, since a sampler may keep none.
   */
  repeatsWhenUserFails(routeHash: number, timedOut: boolean): boolean {
    const served = this.row(routeRow(routeHash, true)).repeated;
    return (timedOut && served.count === 0) || exceeds(this.row(routeRow(routeHash, false)).repeated, served);
  }

  /** Whether over half of the successes are followed by the same request again, as in a poll. */
  get polls(): boolean {
    return exceeds(this.row(ROW.success).repeated, 0.5);
  }

  /** Whether it mostly waits `BACKOFF_MS` or more before it repeats a request that got a 5xx. */
  get backsOff(): boolean {
    const waits = [500, 502, 503].map((status) =>
      this.row(failureRow('error', status, 1)).outside(1, bucketOf(BACKOFF_MS) - 1),
    );
    return exceeds({ count: sumOf(waits, ({ count }) => count), of: sumOf(waits, ({ of }) => of) }, 0.5);
  }

  /** Whether over 15% of this consumer's messages look like an earlier one, so that a match proves no redelivery. */
  get getsCopies(): boolean {
    return exceeds(this.row(ROW.success).repeated, 0.15);
  }

  /** From the 5th to the 90th percentile of the gaps after a success. */
  private usualBuckets(): [first: number, last: number] {
    const success = this.row(ROW.success);
    return [success.quantile(0.05), success.quantile(0.9)];
  }

  private row(row: number): GapCounts {
    return this.rows[row] ?? NO_COUNTS;
  }

  private add(row: number, bucket: number, amount: number): void {
    this.rows[row] ??= new GapCounts();
    this.rows[row].add(bucket, amount);
  }
}
