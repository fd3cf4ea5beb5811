/**
 * How soon one request is sent again after each kind of outcome, over all traces. In a tight loop a single short
 * gap after a failure may be the next item or a short random wait, and only the spread of many gaps tells which.
 */

/** Gaps fall in three bands: no wait, a short wait, and a longer one. */
const BAND_MS = 15;
const BANDS = 3;
/** Success, and seven kinds of failure, each as the first, second or third of a run. */
const OUTCOMES = 8;
const RUN_LENGTHS = 3;
const MIN_GAPS = 4;
const MIN_GAPS_TO_DISMISS = 20;

/** A kind of outcome, from 0 for success to 7, and the number of failures in a row that it ends, from 1. */
export function situationOf(outcome: number, run: number): number | null {
  return run > RUN_LENGTHS ? null : (outcome * RUN_LENGTHS + run - 1) * BANDS;
}

/** One observation, as a number from 1 that fits a byte. */
export function lessonOf(situation: number, gapMs: number): number {
  return 1 + situation + Math.min(BANDS - 1, Math.floor(gapMs / BAND_MS));
}

export class Habits {
  private readonly counts = new Int32Array(1 + OUTCOMES * RUN_LENGTHS * BANDS);

  /** A later reading of a trace replaces what the last one taught. Lesson 0 is none. */
  replace(before: number, after: number): void {
    this.counts[before] = (this.counts[before] as number) - 1;
    this.counts[after] = (this.counts[after] as number) + 1;
  }

  /** `waits`: the shortest gaps are the low end of a random wait. `moves-on`: the few longer ones are noise. */
  after(situation: number): 'waits' | 'moves-on' | 'unclear' {
    const [failure, success] = [this.bandsOf(situation), this.bandsOf(0)];
    if (failure.all < MIN_GAPS || success.all < MIN_GAPS || success.none < success.all / 2) return 'unclear';
    const waited = 1 - failure.none / failure.all;
    const noise = 1 - success.none / success.all;
    if (failure.short >= Math.max(2, failure.none / 3) && waited > 0.25 + 2 * noise) return 'waits';
    // A random wait widens with each attempt, so that fewer of its gaps are short.
    const isFirstOfRun = situation % (RUN_LENGTHS * BANDS) === 0;
    if (!isFirstOfRun && waited >= 2 / 3 && this.after(situation - BANDS) === 'waits') return 'waits';
    return failure.all >= MIN_GAPS_TO_DISMISS && waited <= 0.1 + noise ? 'moves-on' : 'unclear';
  }

  private bandsOf(situation: number): { none: number; short: number; all: number } {
    const [none = 0, short = 0, long = 0] = this.counts.subarray(1 + situation, 1 + situation + BANDS);
    return { none, short, all: none + short + long };
  }
}
