import type { Random } from './clock.js';

export const JITTERS = ['full', 'equal', 'proportional', 'decorrelated', 'none'] as const;

export interface BackoffSettings {
  /** The first wait before jitter. Each later one doubles. */
  baseMs: number;
  /** No wait is longer, and a longer `Retry-After` ends the call. */
  maxMs: number;
  /** `proportional` is ±25%. */
  jitter: (typeof JITTERS)[number];
}

/** The wait before the given retry, counted from 1. Only decorrelated jitter reads `lastWaitMs`. */
export function backoffMs(
  settings: BackoffSettings,
  retry: number,
  lastWaitMs: number,
  random: Random,
): number {
  const { baseMs, maxMs, jitter } = settings;
  // The exponent is capped because zero times an infinite power is not a number.
  const ceilingMs = Math.min(maxMs, baseMs * 2 ** Math.min(retry - 1, 64));
  const between = (low: number, high: number) => low + random() * (high - low);
  switch (jitter) {
    case 'full':
      return between(0, ceilingMs);
    case 'equal':
      return between(ceilingMs / 2, ceilingMs);
    case 'proportional':
      return between(ceilingMs * 0.75, Math.min(maxMs, ceilingMs * 1.25));
    case 'decorrelated':
      // Capping the draw, and not its range, would pile waits up at the cap and bring the herd back.
      return between(Math.min(baseMs, maxMs), Math.min(maxMs, Math.max(baseMs, lastWaitMs) * 3));
    case 'none':
      return ceilingMs;
  }
}
