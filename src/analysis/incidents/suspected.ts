/**
 * Finds storms made by clients that we cannot see. Each of their tries starts a new trace, so all that
 * shows is arrivals that climb while most of them fail.
 */
import type { Activity, Arrivals } from '../activity.js';
import { sumOf } from '../lists.js';
import type { Evidence } from './evidence.js';
import type { Verdict } from './judge.js';
import { rounded } from './paths.js';
import { PLAINLY_BIASED_SHARE } from './sampling.js';
import type { Thresholds } from './thresholds.js';

const MOST = 0.5;
const BASELINE_SECONDS = 30;
const MIN_SECONDS = 3;
const WINDOW_SECONDS = 5;
/** Standard deviations of a Poisson count by which arrivals must exceed the usual. */
const DEVIATIONS = 4.5;

export function suspect(evidence: Evidence, activity: Activity, thresholds: Thresholds): Verdict | null {
  // A sampler that keeps errors makes any failing traffic climb.
  if (evidence.background.failing >= PLAINLY_BIASED_SHARE || evidence.healthyWeight > 1) return null;
  for (const entry of evidence.entries) {
    const { endpoint, background } = entry;
    if (background || evidence.hurtShareAt([entry]) < MOST) continue;
    const arrivals = activity.arrivals.find(
      ({ service, operation }) => service === endpoint.service.name && operation === endpoint.operation,
    );
    const growth = arrivals ? provenGrowth(arrivals.seconds) : 0;
    if (growth >= thresholds.arrivalGrowth)
      return { kind: 'suspected', level: 'warning', evidence, growth: rounded(growth) };
  }
  return null;
}

/** The latest rate over that before the failures or, if they were there from the start, in their first seconds. */
function provenGrowth(seconds: Arrivals['seconds']): number {
  const newest = seconds.at(-1)?.second ?? 0;
  const rateIn = (from: number, until: number) =>
    sumOf(seconds, ({ second, requests }) => (second >= from && second < until ? requests : 0)) /
    (until - from);
  const lastWell = seconds.findLast(({ requests, failures }) => failures < MOST * requests)?.second;
  // The first second that we know of was seen only in part.
  const start = (seconds[0]?.second ?? 0) + 1;
  const onset = (lastWell ?? start - 1) + 1;
  const from = Math.max(start, onset - BASELINE_SECONDS);
  const until = Math.max(onset, from + MIN_SECONDS - 1);
  // The newest second is still filling.
  const window = Math.min(WINDOW_SECONDS, newest - until);
  if (window < MIN_SECONDS) return 0;

  // Traffic that had risen before it began to fail is measured against its new level.
  const [earlier, late] = [rateIn(from, until), rateIn(Math.max(from, until - MIN_SECONDS), until)];
  const usual = late > earlier + 2 * Math.sqrt(earlier / MIN_SECONDS) ? late : earlier;
  const expected = usual * window;
  // The usual rate was counted too, and is as uncertain as any count.
  const variance = expected * (1 + window / (until - from));
  const arrived = rateIn(newest - window, newest) * window;
  return usual > 0 && arrived >= expected + DEVIATIONS * Math.sqrt(variance) ? arrived / expected : 0;
}
