import type { Share } from './shares.js';

/** Below this a gap is scheduling noise, and not a wait that someone chose. */
export const NOISE_MS = 15;
/** Bucket 0 is for a request that did not come again, and 1 for noise. Each later one is a quarter wider than the last. */
export const NOT_REPEATED = 0;
export const BUCKETS = 40;
const STEP = 1.25;

export function bucketOf(gapMs: number): number {
  if (gapMs < NOISE_MS) return 1;
  return Math.min(BUCKETS - 1, 2 + Math.floor(Math.log(gapMs / NOISE_MS) / Math.log(STEP)));
}

export function shortestIn(bucket: number): number {
  return bucket < 2 ? 0 : NOISE_MS * STEP ** (bucket - 2);
}

/** A histogram of how soon requests that ended in one way were sent again. */
export class GapCounts {
  private readonly counts = new Int32Array(BUCKETS);
  private total = 0;

  add(bucket: number, amount: number): void {
    this.counts[bucket] = (this.counts[bucket] as number) + amount;
    this.total += amount;
  }

  get repeats(): number {
    return this.total - (this.counts[NOT_REPEATED] as number);
  }

  /** The requests that came again, of all. */
  get repeated(): Share {
    return { count: this.repeats, of: this.total };
  }

  /** The requests that came again in this range of buckets, of all. */
  within(first: number, last: number): Share {
    let count = 0;
    for (let bucket = Math.max(1, first); bucket <= last; bucket++) count += this.counts[bucket] ?? 0;
    return { count, of: this.total };
  }

  /** The repeats outside this range of buckets, of all repeats. */
  outside(first: number, last: number): Share {
    return { count: this.repeats - this.within(first, last).count, of: this.repeats };
  }

  /** The bucket that holds this quantile of the repeats' gaps. */
  quantile(share: number): number {
    let bucket = 1;
    for (let left = share * this.repeats; bucket < BUCKETS - 1; bucket++) {
      left -= this.counts[bucket] as number;
      if (left <= 0) break;
    }
    return bucket;
  }
}
