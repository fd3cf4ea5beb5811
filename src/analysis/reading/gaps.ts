/**
 * A poll, a loop and a fan-out also send the same request again, whether or not the last one failed.
 * They show themselves in the gaps that follow a success, and a retry must stand out from those.
 */
import type { Pace } from '../clients/client-profile.js';
import { NOISE_MS } from '../clients/gap-counts.js';
import { CLOCK_GRAIN_MS, type SeenAttempt } from './reading.js';

/** Requests of one fan-out leave closer together than this, and no timeout is shorter. */
const MIN_STAGGER_MS = 20;

/**
 * The range of the gaps that follow a success, among requests that look the same and are sorted by start. `parallel` is
 * true if any were in flight together.
 */
export function paceOf(alike: readonly SeenAttempt[]): Pace & { parallel: boolean } {
  const pace = { parallel: false, shortestGapMs: Infinity, longestGapMs: 0 };
  for (let i = 1; i < alike.length; i++) {
    const before = alike[i - 1] as SeenAttempt;
    const attempt = alike[i] as SeenAttempt;
    const gapMs = gapBetween(before, attempt);
    if (gapMs === null) pace.parallel = true;
    else if (before.result === 'ok' && attempt.marks.markedAttempt < 2) {
      pace.shortestGapMs = Math.min(pace.shortestGapMs, gapMs);
      pace.longestGapMs = Math.max(pace.longestGapMs, gapMs);
    }
  }
  return pace;
}

/**
 * Whether parallel requests come from a worker pool or from batches. Each retry needs a failure before it, so if at any
 * moment more requests have started late than have failed, the late ones are new work.
 */
export function isPool(alike: readonly SeenAttempt[]): boolean {
  const byEnd = alike.toSorted((a, b) => a.span.endMs - b.span.endMs);
  const firstStartMs = (alike[0] as SeenAttempt).span.startMs;
  let ended = 0;
  let failures = 0;
  for (const attempt of alike) {
    const { startMs } = attempt.span;
    for (; byEnd[ended] !== attempt && (byEnd[ended]?.span.endMs ?? Infinity) <= startMs + 1; ended++)
      if (byEnd[ended]?.result !== 'ok') failures++;
    // A request that starts within `NOISE_MS` of the first is part of the initial fan-out, even if another has ended.
    const isLate = ended > 0 && startMs - firstStartMs > NOISE_MS;
    if (isLate && --failures < 0) return true;
  }
  return false;
}

/** Whether the second of two overlapping requests waited for the first, as a hedge does or a retry after a timeout. */
export function isStaggered(before: SeenAttempt, attempt: SeenAttempt): boolean {
  return attempt.span.startMs - before.span.sentAtMs >= MIN_STAGGER_MS;
}

/** Whether a request that came this long after a failure would have come after a success too. */
export function keepsPace(pace: Pace, gapMs: number): boolean {
  if (pace.shortestGapMs === Infinity) return false;
  return !(gapMs < pace.shortestGapMs * 0.75 - NOISE_MS || gapMs > pace.longestGapMs * 1.25 + NOISE_MS);
}

/**
 * The time from one request's outcome until the client asked for another, so without any hold. Null if the second
 * began before the first had an outcome, and NaN if it began afterwards but the spans do not say how long.
 */
export function gapBetween(before: SeenAttempt, attempt: SeenAttempt): number | null {
  if (before.span.startMs === 0) return null;
  const gapMs = attempt.span.startMs - before.span.endMs;
  return gapMs >= 0 ? gapMs : gapDespiteOverlap(before, attempt, -gapMs);
}

/** Like `gapBetween`, but where that gives NaN, this gives the longest that the gap can have been. */
export function estimateGap(before: SeenAttempt, attempt: SeenAttempt): number | null {
  const gapMs = gapBetween(before, attempt);
  return Number.isNaN(gapMs) ? Math.max(0, attempt.span.startMs - before.span.sentAtMs - NOISE_MS) : gapMs;
}

function gapDespiteOverlap(before: SeenAttempt, attempt: SeenAttempt, overlapMs: number): number | null {
  const [first, second] = [before.span, attempt.span];
  const sinceSentMs = second.startMs - first.sentAtMs;
  // A request that is cancelled once a later one has succeeded has lost to a hedge.
  const hasWon = attempt.result === 'ok' && overlapMs > CLOCK_GRAIN_MS && second.endMs < first.endMs + 1;
  if (before.result === 'abandoned' && hasWon) return null;
  // A span can end a moment after the timer that gave up on it.
  const slackMs = before.result === 'abandoned' ? NOISE_MS : CLOCK_GRAIN_MS;
  if (overlapMs <= slackMs && sinceSentMs >= Math.min(overlapMs, first.durationMs - 1)) return 0;
  if (before.result === 'ok' || before.result === 'abandoned' || before.status < 0) return null;
  // A client that never reads a failed response leaves its span open, long after the server is done.
  const leftOpen = !before.seenAtCallee && before.site.protocol === 'http' && overlapMs > NOISE_MS;
  return leftOpen && sinceSentMs > (attempt.site.opaque ? 3 : 1) * NOISE_MS ? Number.NaN : null;
}
