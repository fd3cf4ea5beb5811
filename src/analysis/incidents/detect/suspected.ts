/**
 * Finds storms made by outside clients whose repeats cannot be matched. Each of their tries starts a new trace, so all
 * that shows is arrivals that climb while most of them fail.
 */
import { sumOf } from '../../lists.js';
import type { Volume } from '../../recent/seconds.js';
import { LATE_SECONDS } from '../thresholds.js';
import { mayKeepErrors } from './sampling.js';
import { type Frequency, llrBetweenRates } from './statistics.js';
import type { FaultWindow } from './window.js';

const COMPARED_SECONDS = 30;
const MIN_SECONDS = 3;
const GROWTH_LLR = 7;

/** How many times over arrivals have climbed, beyond chance, at an entry where most requests fail. Otherwise 0. */
export function arrivalGrowth(window: FaultWindow): number {
  // A sampler that keeps errors makes any failing traffic climb.
  if (mayKeepErrors(window.background, null) || window.sampling.likely > 1) return 0;
  const { onsetSecond } = window.fault.root.episode;
  let most = 0;
  for (const entry of window.entries) {
    const volume = window.log.of(entry.endpoint.service).entries.get(entry.endpoint)?.volume;
    if (!volume || entry.background || window.fatalShareAt([entry]) < 0.5) continue;
    // The newest second is still filling.
    const now = rateIn(volume, Math.max(onsetSecond, window.last - COMPARED_SECONDS), window.last - 1);
    const before = rateIn(volume, onsetSecond - COMPARED_SECONDS, onsetSecond - 1);
    if (Math.min(now.trials, before.trials) < MIN_SECONDS || llrBetweenRates(now, before) < GROWTH_LLR)
      continue;
    // Traffic that had risen before it began to fail is measured against its new level.
    const lately = rateIn(volume, onsetSecond - LATE_SECONDS - 1, onsetSecond - 1);
    const usual = Math.max(before.hits / before.trials, lately.hits / (lately.trials || 1));
    most = Math.max(most, now.hits / now.trials / usual);
  }
  return most;
}

/**
 * The rate from the first second that has arrivals to the last. Spans come in batches, and a fixed window that held one
 * batch or two by chance would double the rate.
 */
function rateIn(volume: Volume, first: number, last: number): Frequency {
  const [start, ...rows] = volume.between(first, last);
  return {
    hits: sumOf(rows, ({ all }) => all),
    trials: start ? (rows.at(-1) ?? start).second - start.second : 0,
  };
}
