/** When a storm's failures happened and were heard of. */

import { maxOf, minOf } from '../lists.js';
import { type History, LOOKBACK_MS } from './history.js';
import type { Timing } from './storm.js';

export function timingOf(histories: readonly History[]): Timing | null {
  const ticks = histories.flatMap((history) => history.spell());
  const timed = histories.find((history) => history.spell().length > 0);
  if (!timed) return null;
  const onset = minOf(ticks, (tick) => tick.counts.second);
  const lastAtMs = maxOf(ticks, (tick) => tick.lastAtMs);
  const heard = ticks
    .map((tick) => tick.lastAtMs)
    .filter((atMs) => atMs > lastAtMs - LOOKBACK_MS)
    .sort((a, b) => a - b);
  return {
    onsetMs: onset * 1000,
    clockOffsetMs: timed.clockOffsetMs(),
    firstAtMs: minOf(ticks, (tick) => tick.firstAtMs),
    lastAtMs,
    durationMs: (maxOf(ticks, (tick) => tick.counts.second) - onset) * 1000,
    longestGapMs: heard.reduce((most, atMs, i) => Math.max(most, atMs - (heard[i - 1] ?? atMs)), 0),
  };
}
