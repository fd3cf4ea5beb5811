/**
 * The gaps before a request for one URL is sent again, after a success and after a failure, over all traces.
 * A poll keeps its interval whatever the answer. A client that retries behaves differently after a failure.
 */

/** Bucket 0 holds what is too short to be an interval. Each of the others is a quarter wider than the last. */
const SHORTEST_MS = 15;
const STEP = Math.log(1.25);
const BUCKETS = 42;
export const INTERVAL_CELLS = 2 * BUCKETS;
const MIN_GAPS = 10;
/** The middle 80% of a poll's intervals lie within about a factor of three. */
const MAX_SPREAD_BUCKETS = 5;
const USUALLY = 0.8;

export function intervalCell(afterFailure: boolean, gapMs: number): number {
  const bucket = gapMs < SHORTEST_MS ? 0 : 1 + Math.floor(Math.log(gapMs / SHORTEST_MS) / STEP);
  return (afterFailure ? BUCKETS : 0) + Math.min(BUCKETS - 1, bucket);
}

export class PollIntervals {
  private readonly counts = new Int32Array(INTERVAL_CELLS);
  private afterSuccess = 0;
  private afterFailure = 0;

  add(cell: number, amount: number): void {
    this.counts[cell] = (this.counts[cell] as number) + amount;
    if (cell < BUCKETS) this.afterSuccess += amount;
    else this.afterFailure += amount;
  }

  /** Whether it polls, and goes on at the same interval after a failure. `singles` were answered and not asked again. */
  ignoresFailures(singles: number): boolean {
    if (this.afterSuccess < Math.max(MIN_GAPS, singles / 2)) return false;
    const [low, high] = [this.quantileBucket(0.1), this.quantileBucket(0.9)];
    if (low === 0 || high - low > MAX_SPREAD_BUCKETS) return false;
    let onTime = 0;
    for (let bucket = Math.max(1, low - 1); bucket <= high + 1; bucket++)
      onTime += this.counts[BUCKETS + bucket] ?? 0;
    return onTime >= USUALLY * this.afterFailure;
  }

  private quantileBucket(share: number): number {
    let below = 0;
    for (let bucket = 0; bucket < BUCKETS; bucket++) {
      below += this.counts[bucket] as number;
      if (below >= share * this.afterSuccess) return bucket;
    }
    return BUCKETS - 1;
  }
}
