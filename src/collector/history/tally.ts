/** Counts of what `protect` did or would have done, kept in buckets of time. */
import type { EvidencePeriod, ReasonCount } from '../api-types.js';

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;

/** A period reaches back to the start of a bucket, so it is up to one bucket longer than its name. */
export const PERIODS: Record<EvidencePeriod, { lengthMs: number; bucketMs: number }> = {
  hour: { lengthMs: HOUR_MS, bucketMs: 5 * MINUTE_MS },
  day: { lengthMs: 24 * HOUR_MS, bucketMs: HOUR_MS },
  week: { lengthMs: 7 * 24 * HOUR_MS, bucketMs: 6 * HOUR_MS },
};

export type ReasonKey = `${ReasonCount['action']}:${string}`;

export type TallyKey =
  // Under `observe`.
  | 'calls'
  | 'attempts'
  | 'failures'
  /** Tries and requests that would have been turned away. */
  | 'stopped'
  /** Calls that succeeded, and would have failed. */
  | 'lost'
  | `would:${ReasonKey}`
  | `succeeded:${ReasonKey}`
  // Under `protect`.
  | 'protectedCalls'
  | 'protectedSuccesses'
  | 'protectedAttempts'
  | 'held'
  | 'denied'
  | 'refused'
  // Under either.
  | 'deniedByOrder';

/** A counter that is absent is zero, which keeps a healthy dependency's buckets small. */
export type ProtectionTally = Partial<Record<TallyKey, number>>;

export interface Bucket {
  startMs: number;
  tally: ProtectionTally;
}

export function count(tally: ProtectionTally, counter: TallyKey, amount: number): void {
  tally[counter] = (tally[counter] ?? 0) + amount;
}

export function addTally(sum: ProtectionTally, more: ProtectionTally): ProtectionTally {
  for (const [counter, amount = 0] of Object.entries(more)) count(sum, counter as TallyKey, amount);
  return sum;
}

export function periodStartMs(period: EvidencePeriod, nowMs: number): number {
  const { lengthMs, bucketMs } = PERIODS[period];
  return Math.floor((nowMs - lengthMs) / bucketMs) * bucketMs;
}

export function bucketsWithin(buckets: Bucket[], period: EvidencePeriod, nowMs: number): Bucket[] {
  const fromMs = periodStartMs(period, nowMs);
  return buckets.filter(({ startMs }) => startMs >= fromMs);
}

/** Adds to the newest bucket of each period, and lets the oldest go. */
export function addToBuckets(
  all: Record<EvidencePeriod, Bucket[]>,
  tally: ProtectionTally,
  nowMs: number,
): void {
  for (const period of Object.keys(PERIODS) as EvidencePeriod[]) {
    const startMs = nowMs - (nowMs % PERIODS[period].bucketMs);
    const newest = all[period].at(-1);
    if (newest && newest.startMs >= startMs) addTally(newest.tally, tally);
    else all[period] = [...bucketsWithin(all[period], period, nowMs), { startMs, tally: { ...tally } }];
  }
}
