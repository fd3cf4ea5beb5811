/** Measures the load of a storm on a set of flows. */

import { amplification } from '../edge.js';
import type { Incident } from '../incident.js';
import { groupBy, maxOf, minOf, sumOf } from '../lists.js';
import type { History, Tick } from './history.js';
import { type Tally, total } from './tally.js';

/** Fewer ordinary attempts than this make a ratio that is mostly noise. */
const ENOUGH_ORDINARY = 10;
const BASELINE_SECONDS = 30;

function bySecond(ticks: Tick[]): (Tally & { second: number })[] {
  return [...groupBy(ticks, (tick) => String(tick.counts.second))]
    .map(([second, same]) =>
      Object.assign(total(same.map((tick) => tick.counts)), { second: Number(second) }),
    )
    .sort((a, b) => a.second - b.second);
}

export function seriesOf(histories: readonly History[]): Incident['series'] {
  return bySecond(histories.flatMap((history) => history.ticks)).map(
    ({ second, attempts, extraAttempts, denied }) => ({
      atMs: second * 1000,
      firstAttempts: Math.round(attempts - extraAttempts),
      extraAttempts: Math.round(extraAttempts),
      denied: Math.round(denied),
    }),
  );
}

export function rounded(factor: number | null): number | null {
  return factor === null ? null : Math.round(factor * 10) / 10;
}

/**
 * The highest amplification of any few seconds of the storm. A stretch can hold the retries of calls
 * from before it, so it is believed only up to the `worstCase` of the hops above.
 */
export function peakAmplification(histories: readonly History[], worstCase: number): number | null {
  let peak = amplification(total(histories.map((history) => history.sinceOnset())));
  let stretch: Tally[] = [];
  for (const second of bySecond(histories.flatMap((history) => history.spell()))) {
    stretch.push(second);
    const sum = total(stretch);
    if (stretch.length < 2 || sum.attempts - sum.extraAttempts < ENOUGH_ORDINARY) continue;
    peak = Math.max(peak ?? 1, Math.min(worstCase, amplification(sum) ?? 1));
    stretch = [];
  }
  return rounded(peak);
}

/**
 * The busiest second of the storm over the average before it. Amplification runs behind this, since an
 * attempt is known to be extra only once the retries above it have ended.
 */
export function loadGrowth(histories: readonly History[], failing: readonly History[]): number | null {
  const seconds = bySecond(histories.flatMap((history) => history.ticks));
  const onset = minOf(failing, (history) => history.spell()[0]?.counts.second ?? Number.POSITIVE_INFINITY);
  // The first second that we know of was seen only in part.
  const from = Math.max((seconds[0]?.second ?? 0) + 1, onset - BASELINE_SECONDS);
  const before = sumOf(seconds, ({ second, attempts }) => (second >= from && second < onset ? attempts : 0));
  if (before < ENOUGH_ORDINARY / 2) return null;
  const busiest = maxOf(seconds, ({ second, attempts }) => (second >= onset ? attempts : 0));
  return rounded(busiest / (before / (onset - from)));
}
