/**
 * A poll, a loop and a fan-out also send the same request again, whether or not the last one failed.
 * They show themselves in what follows a success, and a retry must stand out from that.
 */
import type { Node } from './node.js';
import { CLOCK_GRAIN_MS } from './roles.js';

/** Below this a gap is scheduling noise, and not a wait that someone chose. */
export const NOISE_MS = 15;

export interface Rhythm {
  /** Some of the requests were in flight together. */
  parallel: boolean;
  /** The range of the gaps that followed a success. Infinity and 0 when there was none. */
  shortestGapMs: number;
  longestGapMs: number;
}

export const NO_RHYTHM: Readonly<Rhythm> = { parallel: false, shortestGapMs: Infinity, longestGapMs: 0 };

/** `alike` are requests that look the same, by start. */
export function rhythmOf(alike: Node[]): Rhythm {
  const rhythm = { ...NO_RHYTHM };
  for (let i = 1; i < alike.length; i++) {
    const before = alike[i - 1] as Node;
    const node = alike[i] as Node;
    const gapMs = gapBetween(before, node);
    if (gapMs === null) rhythm.parallel = true;
    else if (before.result === 'ok' && node.markedAttempt < 2) {
      rhythm.shortestGapMs = Math.min(rhythm.shortestGapMs, gapMs);
      rhythm.longestGapMs = Math.max(rhythm.longestGapMs, gapMs);
    }
  }
  return rhythm;
}

/** Whether parallel requests went on being started with no failure to account for them, as in a pool or in batches. */
export function isPool(alike: Node[]): boolean {
  const byEnd = alike.toSorted((a, b) => a.endMs - b.endMs);
  let ended = 0;
  let failures = 0;
  for (const node of alike) {
    for (
      let done = byEnd[ended];
      done && done !== node && done.endMs <= node.startMs + 1;
      done = byEnd[++ended]
    )
      if (done.result !== 'ok') failures++;
    // The first requests may take a while to go out, so that one is over before the last has started.
    const isLate = ended > 0 && node.startMs - (alike[0] as Node).startMs > NOISE_MS;
    if (isLate && --failures < 0) return true;
  }
  return false;
}

/** Whether a request that came this long after a failure would have come after a success too. */
export function keepsRhythm(rhythm: Rhythm, gapMs: number): boolean {
  if (rhythm.shortestGapMs === Infinity) return false;
  return !(gapMs < rhythm.shortestGapMs * 0.75 - NOISE_MS || gapMs > rhythm.longestGapMs * 1.25 + NOISE_MS);
}

/**
 * The time from one request's outcome to the start of another. Null if the second began before the first had
 * an outcome, and NaN if it began afterwards but the spans do not say how long.
 */
export function gapBetween(before: Node, node: Node): number | null {
  if (before.startMs === 0) return null;
  const gapMs = node.startMs - before.endMs;
  const sinceStartMs = node.startMs - before.startMs;
  if (gapMs >= 0) return gapMs;
  // Two servers' clocks may disagree, but one client span sends its requests in turn.
  if (before.role === 'entry' && before.enclosingClient && before.failed) return Number.NaN;
  // A request that is cancelled once a later one has succeeded has lost to a hedge.
  const hasWon = node.result === 'ok' && -gapMs > CLOCK_GRAIN_MS && node.endMs < before.endMs + 1;
  if (before.result === 'abandoned' && hasWon) return null;
  // A span can end a moment after the timer that gave up on it.
  const slackMs = before.result === 'abandoned' ? NOISE_MS : CLOCK_GRAIN_MS;
  if (-gapMs <= slackMs && sinceStartMs >= Math.min(-gapMs, before.durationMs - 1)) return 0;
  if (before.result === 'ok' || before.result === 'abandoned' || before.status < 0) return null;
  // A client that never reads a failed response leaves its span open, long after the server is done.
  const { answer } = before;
  if (answer) {
    const leftOpen = before.endMs > node.endMs || before.durationMs > 2 * answer.durationMs + 10 * NOISE_MS;
    const answered = node.answer ? node.answer.startMs >= answer.endMs - CLOCK_GRAIN_MS : true;
    const waited = sinceStartMs >= answer.durationMs + (node.site.opaque ? NOISE_MS : 0);
    return leftOpen && answered && waited ? sinceStartMs - answer.durationMs : null;
  }
  const leftOpen = before.role === 'client' && before.site.protocol === 'http' && -gapMs > NOISE_MS;
  return leftOpen && sinceStartMs > (node.site.opaque ? 3 : 1) * NOISE_MS ? Number.NaN : null;
}
