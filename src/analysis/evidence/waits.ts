/** Reads a backoff policy from the waits between attempts. */

import { median, quantile } from '../lists.js';
import type { Evidence, SeenRetry } from './evidence.js';

/** A shorter wait counts as none, since sending a request can take this long. */
export const NO_WAIT_MS = 15;
const MAX_LEVELS = 16;
const MIN_WAITS = 10;
/** Fewer random waits than this can lie close together by chance. */
const MIN_STEADY_WAITS = 20;

/**
 * Whether the retry's wait is known and was the client's own choice. After throttling the server may have chosen it, in
 * a header that no span recorded.
 */
export function isTimed(retry: SeenRetry | null): retry is SeenRetry {
  return retry !== null && retry.waitMs >= 0 && retry.askedWaitMs === 0 && retry.afterResult !== 'throttled';
}

/** The retries with a known wait. A queue's redeliveries are used only if the client makes no retries of its own. */
export function timedRetries(evidence: Evidence): SeenRetry[] {
  const timed = evidence.retries.items().filter(isTimed);
  const own = timed.filter((retry) => !retry.byRedelivery);
  return own.length > 0 ? own : timed;
}

/** The start of a sentence that says where these retries' waits are set. */
export function whereSet(retries: SeenRetry[], caller: string): string {
  return retries[0]?.byRedelivery ? `In the redelivery settings of ${caller}'s jobs` : `In ${caller}`;
}

/** The waits before attempt 2, before attempt 3 and so on, up to the first attempt that has none. */
export function waitsByAttempt(retries: SeenRetry[]): number[][] {
  const levels: number[][] = [];
  for (const { attempt, waitMs } of retries) {
    if (attempt - 2 >= MAX_LEVELS) continue;
    while (levels.length <= attempt - 2) levels.push([]);
    levels[attempt - 2]?.push(waitMs);
  }
  const gap = levels.findIndex((waitsMs) => waitsMs.length === 0);
  return gap < 0 ? levels : levels.slice(0, gap);
}

/**
 * Whether the waits are randomised, or null with too little to go on. A busy process only ever lengthens
 * a wait, so the shorter half shows the policy: without jitter it piles up just above the timer's setting.
 */
export function hasJitter(retries: SeenRetry[]): boolean | null {
  const telling = waitsByAttempt(retries).filter(
    (waitsMs) => waitsMs.length >= MIN_WAITS && median(waitsMs) >= NO_WAIT_MS,
  );
  if (telling.length === 0) return null;
  const noise = retries.some((retry) => retry.atCallee) ? 2 : 1;
  if (!telling.every((waitsMs) => isSteady(waitsMs, noise))) return true;
  return telling.flat().length >= MIN_STEADY_WAITS ? false : null;
}

/**
 * Whether the waits are one fixed delay: the 10th percentile lies within timer noise (3 to 6%, at most 10 ms) of the
 * median. `noise` multiplies that tolerance.
 */
export function isSteady(waitsMs: number[], noise = 1): boolean {
  const middleMs = median(waitsMs);
  const belowMs = middleMs - quantile(waitsMs, 0.1);
  const noiseMs = Math.max(Math.min(3, middleMs * 0.06), Math.min(10, middleMs * 0.03));
  // Jitter spreads waits evenly, while scheduling delay adds a long upper tail. Waits with such a tail are allowed more spread.
  const lopsided = waitsMs.length >= MIN_STEADY_WAITS && quantile(waitsMs, 0.9) - middleMs >= 2 * belowMs;
  return belowMs <= noiseMs * Math.max(noise, lopsided ? 1.75 : 1);
}
