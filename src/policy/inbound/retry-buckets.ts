/** A bucket of retry tokens for each client, optionally kept in step with other instances. */
import { LRUCache } from 'lru-cache';

export interface BucketSettings {
  tokens: number;
  refillPerSecond: number;
}

/** Takes a token from a bucket that several instances share, going into debt if need be, and gives what is left. */
export type SharedSpend = (client: string, settings: BucketSettings) => Promise<number>;

const MOST_CLIENTS = 10_000;

/**
 * The decision is always made here, at once. A shared store only lowers the balance afterwards, so a
 * request never waits for it, and while it is down each instance still enforces a whole bucket.
 */
export class RetryBuckets {
  private readonly buckets = new LRUCache<string, { tokens: number; atMs: number }>({ max: MOST_CLIENTS });

  constructor(
    private readonly settings: BucketSettings,
    private readonly spendShared?: SharedSpend,
  ) {}

  /** Gives 0 if the retry was paid for, or else the time until it could be. */
  spend(client: string, nowMs: number): number {
    const { tokens: size, refillPerSecond } = this.settings;
    const bucket = this.buckets.get(client) ?? { tokens: size, atMs: nowMs };
    this.buckets.set(client, bucket);
    bucket.tokens = Math.min(size, bucket.tokens + ((nowMs - bucket.atMs) / 1000) * refillPerSecond);
    bucket.atMs = nowMs;
    if (bucket.tokens < 1) return ((1 - bucket.tokens) / refillPerSecond) * 1000;
    bucket.tokens--;
    this.spendShared?.(client, this.settings).then(
      (left) => {
        bucket.tokens = Math.min(bucket.tokens, left);
      },
      () => {},
    );
    return 0;
  }
}
