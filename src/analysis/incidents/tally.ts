/** Sums of provisional counts, and the ratios that incidents are judged by. */
import type { FlowSecond } from '../activity.js';

export type Tally = Omit<FlowSecond, 'second'>;

const NOTHING: Readonly<Tally> = {
  attempts: 0,
  retries: 0,
  extraAttempts: 0,
  failures: 0,
  abandoned: 0,
  denied: 0,
  wouldDeny: 0,
  refused: 0,
  maxAttempts: 0,
  retryingTraces: 0,
};

export function total(tallies: readonly Tally[]): Tally {
  const sum = { ...NOTHING };
  for (const tally of tallies) {
    sum.attempts += tally.attempts;
    sum.retries += tally.retries;
    sum.extraAttempts += tally.extraAttempts;
    sum.failures += tally.failures;
    sum.abandoned += tally.abandoned;
    sum.denied += tally.denied;
    sum.wouldDeny += tally.wouldDeny;
    sum.refused += tally.refused;
    sum.maxAttempts = Math.max(sum.maxAttempts, tally.maxAttempts);
    sum.retryingTraces += tally.retryingTraces;
  }
  return sum;
}

export function sumOf<T>(items: readonly T[], value: (item: T) => number): number {
  return items.reduce((sum, item) => sum + value(item), 0);
}

export function maxOf<T>(items: readonly T[], value: (item: T) => number): number {
  return items.reduce((most, item) => Math.max(most, value(item)), Number.NEGATIVE_INFINITY);
}

export function minOf<T>(items: readonly T[], value: (item: T) => number): number {
  return -maxOf(items, (item) => -value(item));
}

export function groupBy<T>(items: readonly T[], keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

export const tries = (tally: Tally) => tally.attempts + tally.denied;

/** To its caller, a denied try is one more failure. */
export const failedTries = (tally: Tally) => tally.failures + tally.denied;

export const failureShare = (tally: Tally) => failedTries(tally) / (tries(tally) || 1);

/** Failures that no retry followed: those that the caller's own caller gets to see. */
export const failedCalls = (tally: Tally) => Math.max(0, failedTries(tally) - tally.retries);

export const failedCallShare = (tally: Tally) =>
  Math.min(1, failedCalls(tally) / Math.max(1, tries(tally) - tally.retries));

export function amplification({ attempts, extraAttempts }: Tally): number | null {
  return attempts > extraAttempts ? attempts / (attempts - extraAttempts) : null;
}

/** Also true with no ordinary attempt, where amplification has no value. */
export function isAmplified(tally: Tally, factor: number): boolean {
  return tally.extraAttempts > 0 && (amplification(tally) ?? factor) >= factor;
}
