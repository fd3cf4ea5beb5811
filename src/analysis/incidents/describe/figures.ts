/** An incident's figures. Each is a peak that never falls. While spans may understate it, it is a floor: "at least". */
import { isDown } from '../../down.js';
import type { Incident } from '../../incident.js';
import { sumOf } from '../../lists.js';
import { leastShare } from '../detect/statistics.js';
import type { FaultWindow } from '../detect/window.js';
import { LATE_SECONDS } from '../thresholds.js';
import { ceilingOf, rounded } from './paths.js';

/** A peak is measured over the shortest of these windows that has `ENOUGH` in it. */
const PEAK_SECONDS = [10, 60];
/** Fewer ordinary attempts, or failing traces, make a ratio that is mostly noise. */
const ENOUGH = { ordinary: 10, traces: 3 };
/** While more than this share of failing traces are unfinished, figures are floors. */
const UNFINISHED_SHARE = 0.1;
/** A peak stops being marked "at least" once finished traces show this share of it. */
const CONFIRMED = 0.9;

/** `isYoung`: the window covers the latest seconds. `isGrowing`: its counts may still rise as more spans arrive. */
type Maturity = Record<'isYoung' | 'isGrowing', boolean>;

/**
 * The latest window, from second `first` on, whose traces have had time to end. Null while the storm is too young to
 * have one. The storm's first and last seconds mix health and failure, so they are used only if it is very short.
 */
export function matureOf(window: FaultWindow, first: number): FaultWindow | null {
  const { log, episode } = window.fault.root;
  const aged = window.last - LATE_SECONDS - 1;
  const latest = Math.min(aged, episode.lastSignSecond - 1);
  // With a long backoff, requests end long after they began, so the window ends at the last second with none
  // unfinished.
  const ended = log.failures
    .between(first, latest)
    .findLast(({ traces }) => traces.failing > 0 && !traces.unfinished);
  const last = ended?.second ?? latest;
  for (const seconds of last - first > 2 ? PEAK_SECONDS : []) {
    const mature = window.forFigures(Math.max(first + 1, last - seconds + 1), last);
    if (mature.load.ordinary >= ENOUGH.ordinary && mature.tally.failing >= ENOUGH.traces) return mature;
  }
  const isOver = aged >= episode.lastSignSecond && episode.lastSignSecond >= first;
  return isOver ? window.forFigures(first, episode.lastSignSecond) : null;
}

/**
 * Raises the incident's peaks to what the window shows. A young window's traces are few and still growing, and a peak
 * is never lowered, so such a window gives only a lower confidence bound.
 */
export function notePeaks(incident: Incident, window: FaultWindow, isYoung: boolean, partial: boolean): void {
  const { failing, unfinished } = window.failures.traces;
  if (failing < ENOUGH.traces) return;
  const isGrowing = isYoung || unfinished > UNFINISHED_SHARE * failing;
  if (incident.kind !== 'suspected')
    noteAmplification(incident, window, { isYoung, isGrowing: isGrowing || partial });
  noteFailureShare(incident, window, { isYoung, isGrowing });
}

function noteAmplification(incident: Incident, window: FaultWindow, { isYoung, isGrowing }: Maturity): void {
  const { load, tally, sampling } = window;
  // With n young traces, the excess over 1× is divided by 1 + 0.5 / √n, as a lower bound.
  const margin = isYoung ? 1 + 0.5 / Math.sqrt(tally.failing) : 1;
  // If the spans of first attempts were lost, the measured ratio can be any size. So it is capped at the product of the
  // hops' attempts.
  const seen = Math.min(ceilingOf(window), load.amplification);
  const fresh = rounded(seen > 1 ? 1 + (seen - 1) / margin : seen);
  const isFloor = isGrowing || (sampling.most > 1 && load.tries > load.failed);
  const peak = incident.amplification ?? 0;
  if (fresh > peak || incident.amplification === null) incident.amplificationIsFloor = isFloor;
  else if (!isFloor && fresh >= CONFIRMED * peak) incident.amplificationIsFloor = false;
  incident.amplification = Math.max(peak, fresh);
}

/** Updates the peak share of users' requests that fail. If no user's request fails, it uses the share of jobs. */
function noteFailureShare(incident: Incident, window: FaultWindow, { isYoung, isGrowing }: Maturity): void {
  const failed = window.entries.filter(({ fatal }) => fatal > 0);
  const isJobs = (failed.length > 0 ? failed : window.entries).every(({ background }) => background);
  const entries = window.entries.filter(({ background }) => background === isJobs);
  const { failing, unfinished } = window.failures.traces;
  // Requests that are still running are the likeliest to fail. While most are, a share of 0 would mislead.
  if (entries.length === 0 || (failed.length === 0 && unfinished > failing / 2)) return;

  const totals = [...new Set(entries.map(({ endpoint }) => endpoint.service))]
    .flatMap((service) => [...window.log.of(service).entries.values()])
    .filter(({ background }) => background === isJobs)
    .map(({ volume }) => volume.total(window.first, window.last));
  const bounded = (traces: number, share: number) =>
    isYoung && !(share === 1 && isDown({ failures: traces, successes: 0 }))
      ? leastShare(traces, share, 2)
      : share;
  const seen = Math.min(1, sumOf(entries, ({ fatal }) => fatal) / (window.corrected(totals) || 1));
  const fatalTraces = sumOf(entries, (entry) => entry.fatalTraces);
  const fresh = Number(bounded(fatalTraces, seen).toPrecision(3));
  const isFloor = fresh > 0 && fresh < 1 && (isGrowing || window.sampling.most > 1);
  const affected = isJobs ? 'jobs' : 'users';
  const peak = incident.userFailureShare ?? 0;
  // A share of users replaces one of jobs even if it is lower, and one of jobs never replaces one of users.
  const isPeak =
    affected === incident.affected || peak === 0 ? fresh > peak || peak === 0 : !isJobs && fresh > 0;
  if (!isPeak) {
    if (affected === incident.affected && !isFloor && fresh >= CONFIRMED * peak)
      incident.userFailureShareIsFloor = false;
    return;
  }
  const worst = entries.reduce((most, entry) => (entry.fatal > most.fatal ? entry : most));
  const { service, operation } = worst.endpoint;
  const share = bounded(worst.fatalTraces, window.fatalShareAt([worst]));
  incident.affected = affected;
  incident.userFailureShare = fresh;
  incident.userFailureShareIsFloor = isFloor;
  incident.worstEntry =
    worst.fatalTraces >= ENOUGH.traces ? { service: service.name, operation, share } : null;
}
