/** Sums of provisional counts, and the ratios that incidents are judged by. */

import type { FlowSecond } from '../activity.js';
import { blankSecond } from '../activity.js';
import { amplification } from '../edge.js';

export type Tally = Omit<FlowSecond, 'second'>;

export function total(tallies: readonly Tally[]): Tally {
  const sum: Tally = blankSecond(0);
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

export const tries = (tally: Tally) => tally.attempts + tally.denied;

/** To its caller, a denied try is one more failure. */
export const failedTries = (tally: Tally) => tally.failures + tally.denied;

export const failureShare = (tally: Tally) => failedTries(tally) / (tries(tally) || 1);

/** Failures that no retry followed: those that the caller's own caller gets to see. */
export const failedCalls = (tally: Tally) => Math.max(0, failedTries(tally) - tally.retries);

export const failedCallShare = (tally: Tally) =>
  Math.min(1, failedCalls(tally) / Math.max(1, tries(tally) - tally.retries));

/** Also true with no ordinary attempt, where amplification has no value. */
export function isAmplified(tally: Tally, factor: number): boolean {
  return tally.extraAttempts > 0 && (amplification(tally) ?? factor) >= factor;
}
