/**
 * How soon one request is sent again after each kind of outcome, over all traces. In a tight loop a single short
 * gap after a failure may be the next item or a short random wait, and only the spread of many gaps tells which.
 */
import type { Result } from '../../traces/span.js';
import { sumOf } from '../lists.js';

/** Clients often retry some failures and not others, so each kind is counted apart. */
const OUTCOMES = [
  'ok',
  'rejected',
  'throttled',
  'abandoned',
  'unreachable',
  'unavailable',
  'internal-error',
  'error',
] as const;
export type OutcomeClass = (typeof OUTCOMES)[number];

/** Gaps fall in three bands: no wait, a short wait, and a longer one. */
const BAND_MS = 15;
const BANDS = 3;
/** The first, second and third failure in a row are counted apart, since a backoff grows. */
export const MAX_RUN = 3;
export const WAIT_CELLS = OUTCOMES.length * MAX_RUN * BANDS;
const MIN_GAPS = 4;
const MIN_GAPS_TO_DISMISS = 20;
const GRPC_UNAVAILABLE = 14;

export function outcomeClassOf(result: Result, status: number): OutcomeClass {
  if (result === 'redirect') return 'ok';
  if (result !== 'error') return result;
  if (status === 503 || status === GRPC_UNAVAILABLE) return 'unavailable';
  return status === 500 ? 'internal-error' : 'error';
}

/** Where a gap is counted. `run` is the number of failures in a row before it, from 1, and 1 after a success. */
export function waitCell(after: OutcomeClass, run: number, gapMs: number): number {
  const band = Math.min(BANDS - 1, Math.floor(gapMs / BAND_MS));
  return (OUTCOMES.indexOf(after) * MAX_RUN + run - 1) * BANDS + band;
}

export class WaitCounts {
  private readonly counts = new Int32Array(WAIT_CELLS);

  add(cell: number, amount: number): void {
    this.counts[cell] = (this.counts[cell] as number) + amount;
  }

  /** `retries`: the shortest gaps are the low end of a random wait. `moves-on`: the few longer ones are noise. */
  after(outcome: OutcomeClass, run: number): 'retries' | 'moves-on' | 'unclear' {
    const [failure, success] = [this.bandsOf(outcome, run), this.bandsOf('ok', 1)];
    if (success.all < MIN_GAPS || success.none < success.all / 2) return 'unclear';
    if (failure.all < MIN_GAPS) return this.retriesLater(outcome, run) ? 'retries' : 'unclear';
    const waited = 1 - failure.none / failure.all;
    const noise = 1 - success.none / success.all;
    if (failure.short >= Math.max(2, failure.none / 3) && waited > 0.25 + 2 * noise) return 'retries';
    if (this.retriesLater(outcome, run)) return 'retries';
    return failure.all >= MIN_GAPS_TO_DISMISS && waited <= 0.1 + noise ? 'moves-on' : 'unclear';
  }

  /**
   * A client that retries a first failure goes on until its attempts run out, which they do at the same point whatever
   * the failure. So all kinds are pooled. A random wait widens with each attempt, and fewer of its gaps are short.
   */
  private retriesLater(outcome: OutcomeClass, run: number): boolean {
    if (run === 1 || this.after(outcome, run - 1) !== 'retries') return false;
    const pooled = OUTCOMES.map((other) => this.bandsOf(other, run));
    const all = sumOf(pooled, (bands) => bands.all);
    return all >= MIN_GAPS && sumOf(pooled, (bands) => bands.none) <= all / 2;
  }

  private bandsOf(outcome: OutcomeClass, run: number): { none: number; short: number; all: number } {
    const first = waitCell(outcome, run, 0);
    const [none = 0, short = 0, long = 0] = this.counts.subarray(first, first + BANDS);
    return { none, short, all: none + short + long };
  }
}
