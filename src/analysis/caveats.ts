import { formatCount } from '../conventions/format.js';
import type { LimitName, Stats } from './results.js';

/** Some parents are always missing at the start and end of an export. Less than this share is not worth a caveat. */
const NOTABLE_LOSS = 0.01;

const LIMITS: Record<LimitName, string> = {
  spans:
    'The limit on spans in memory was reached, so some traces were counted before all their spans had come. Retries may be undercounted.',
  'trace-spans':
    'A trace was too large to hold whole and was counted in parts. Its retries may be undercounted.',
  services: 'The limit on services was reached. The rest are counted together as "(other)".',
  edges: 'The limit on edges was reached. The rest are counted together as "(other)".',
  flows:
    'The limit on pairs of operations was reached. Edge totals are whole, but some chains may be joined or split wrongly.',
  operations:
    'A service has too many distinct span names or peers. The rest are counted together as "(other)".',
};

/** What a reader must know before trusting the counts. */
export function caveatsOf(stats: Omit<Stats, 'caveats'>): string[] {
  const caveats: string[] = [];

  if (stats.sampledSpans > 0)
    caveats.push(
      `${formatCount(stats.sampledSpans)} of ${formatCount(stats.spans)} spans were kept by probability sampling. Counts are estimates, weighted by the sampling threshold, and rare retries may be missed.`,
    );
  if (stats.missingParents > stats.spans * NOTABLE_LOSS)
    caveats.push(
      `Parent spans missing: ${formatCount(stats.missingParents)} (spans read: ${formatCount(stats.spans)}). They were dropped, or belong to a service that is not traced. Retries and amplification may be higher than shown.`,
    );
  for (const [limit, caveat] of Object.entries(LIMITS))
    if (stats.limitHits[limit as LimitName] > 0) caveats.push(caveat);
  return caveats;
}
