/** Decides whether a fault is a storm, a contained one or a suspected one, and how severe. */
import { isDown } from '../../down.js';
import type { Incident } from '../../incident.js';
import { sumOf } from '../../lists.js';
import { totalOf } from '../../recent/failures.js';
import { HISTORY_SECONDS, secondOf } from '../../recent/seconds.js';
import type { TrafficLog } from '../../recent/traffic-log.js';
import { LATE_SECONDS, type Thresholds } from '../thresholds.js';
import type { Fault } from './faults.js';
import { type Background, llrOf, SYMPTOMS, type Symptom } from './health.js';
import { leastShare, llrOfCount } from './statistics.js';
import { arrivalGrowth } from './suspected.js';
import { FaultWindow } from './window.js';

/** Windows of these lengths are tried in turn, until one has `AMPLE_TRACES`, reaches the onset, or is critical. */
const WINDOWS_SECONDS = [LATE_SECONDS, 15, 45, HISTORY_SECONDS];
const AMPLE_TRACES = 500;
/** Chance reaches this log-likelihood ratio in fewer than one of a million tests. */
const PAGE_LLR = 14;
/** Failures must span this long: a blip is over before anyone could act. */
const MIN_DURATION_MS = 1700;
/** At an amplification of 3.5× or more, a storm is critical at a fifth of the usual `userFailureShare`. */
const SEVERE = { amplification: 3.5, shareDivisor: 5 };
/** If the attempts of two hops multiply to this, a storm is critical without waiting for users' requests to fail. */
const RUNAWAY_ATTEMPTS = 8;
const MIN_FATAL_TRACES = 3;
/** Tries that must be denied or refused before a fault that fails no request is shown. */
const MIN_STOPPED_TRIES = 10;
/**
 * An agent lets a burst of retries through before it denies any, so amplification under `protect` counts only after
 * this long.
 */
const RESTRAINT_SECONDS = 15;

/** A `quiet` incident is shown on the page, and no receiver is notified. */
export const LEVELS = { quiet: 0, warning: 1, critical: 2 };
export type Level = keyof typeof LEVELS;

export interface Diagnosis {
  kind: Incident['kind'];
  level: Level;
  window: FaultWindow;
  /** For a suspected storm: arrivals over their usual rate. */
  growth?: number;
}

export interface Assessment {
  fault: Fault;
  /** The gravest diagnosis that any window supports. */
  diagnosis: Diagnosis | null;
  /** The shortest window with enough failures to go by, or else the longest. */
  latest: FaultWindow;
  /** The kind that `latest` shows, or null if it is unclear. */
  kindNow: Incident['kind'] | null;
  /** Whether retries still multiply the load in `latest`, restrained or not. */
  isAmplified: boolean;
}

export function assess(
  fault: Fault,
  log: TrafficLog,
  background: Background,
  thresholds: Thresholds,
  nowMs: number,
): Assessment {
  const nowSecond = secondOf(nowMs);
  const { onsetSecond } = fault.root.episode;
  const windows: FaultWindow[] = [];
  let diagnosis = null as Diagnosis | null;
  for (const seconds of WINDOWS_SECONDS) {
    const first = Math.max(onsetSecond, nowSecond - seconds + 1);
    const window = new FaultWindow(fault, log, background, first, nowSecond, 'likely');
    windows.push(window);
    const found = diagnose(window, thresholds);
    if (found && (!diagnosis || LEVELS[found.level] > LEVELS[diagnosis.level])) diagnosis = found;
    const { failing, unfinished } = window.failures.traces;
    if (found?.level === 'critical' || first === onsetSecond || failing - unfinished >= AMPLE_TRACES) break;
  }
  const latest = (windows.find(({ tally }) => tally.failing >= thresholds.minTraces) ??
    windows.at(-1)) as FaultWindow;
  const isAmplified = 1 + latest.root.extra / latest.load.ordinary >= thresholds.amplification;
  return { fault, diagnosis, latest, kindNow: kindOf(latest, thresholds), isAmplified };
}

function diagnose(window: FaultWindow, thresholds: Thresholds): Diagnosis | null {
  const { root, denied } = window;
  const { traces } = window.failures;
  if (traces.failing < thresholds.minTraces) return null;
  const isFatal = failsRequests(window, thresholds);
  const isPastBlip = window.durationMs >= MIN_DURATION_MS;

  if (isPastBlip && isStorm(window, thresholds)) {
    if (isFatal || keepsRequestsWaiting(window, thresholds))
      return { kind: 'storm', level: 'critical', window };
    // If most requests fail or are still running, a critical alert is likely soon, so a warning waits three times as
    // long.
    const mayPage = traces.fatal + traces.unfinished > traces.failing / 2;
    // Among many quiet routes a few will always look bad by chance, so a mild storm needs more traces.
    const isAmple = traces.failing >= (isSevere(window) ? 1 : 3) * thresholds.minTraces;
    const isProven =
      isLasting(window, thresholds, mayPage ? 3 : 1) && isAmple && isBeyondChance(window, 'failing');
    return isProven ? { kind: 'storm', level: 'warning', window } : null;
  }
  if (isPastBlip && (denied + root.held > 0 || isShedding(window))) {
    const kind = staysAmplified(window, thresholds) ? 'storm' : 'contained';
    if (isFatal || keepsRequestsWaiting(window, thresholds)) return { kind, level: 'warning', window };
    const isStopping = (isShedding(window) ? root.refused : denied) >= MIN_STOPPED_TRIES;
    return isStopping && kind === 'contained' ? { kind, level: 'quiet', window } : null;
  }
  const growth = isFatal ? arrivalGrowth(window) : 0;
  return growth >= thresholds.arrivalGrowth ? { kind: 'suspected', level: 'warning', window, growth } : null;
}

function kindOf(window: FaultWindow, thresholds: Thresholds): Incident['kind'] | null {
  const { failing, retrying, unfinished } = window.failures.traces;
  if (failing < thresholds.minTraces) return null;
  if (isStorm(window, thresholds) || staysAmplified(window, thresholds)) return 'storm';
  if (retrying > 0) return null;
  // Until a request has ended, it may yet be retried.
  return window.denied + window.root.held > 0 || unfinished + window.root.extra === 0 ? 'contained' : null;
}

/** Whether retries multiply the load, and either no agent restrains them or the agents have denied none. */
function isStorm(window: FaultWindow, thresholds: Thresholds): boolean {
  const { retrying, repeating } = window.failures.traces;
  if (retrying >= thresholds.minTraces && window.load.unrestrained >= thresholds.amplification) return true;
  const protectDeniesNothing = window.root.restrainedExtra > 0 && window.denied === 0;
  return protectDeniesNothing && repeating >= thresholds.minTraces && staysAmplified(window, thresholds);
}

function staysAmplified(window: FaultWindow, { amplification }: Thresholds): boolean {
  return lastedSeconds(window) >= RESTRAINT_SECONDS && window.load.amplification >= amplification;
}

const lastedSeconds = ({ fault: { root } }: FaultWindow) =>
  root.episode.lastSignSecond - root.episode.onsetSecond;
const isLasting = (window: FaultWindow, { warningAfterMs }: Thresholds, times = 1) =>
  lastedSeconds(window) * 1000 >= times * warningAfterMs;
const isSevere = ({ load }: FaultWindow) => load.unrestrained >= SEVERE.amplification;
export const isShedding = ({ root }: FaultWindow) => root.refused > 0 && root.refused >= root.failures / 2;

/**
 * Whether the symptom is too frequent to be chance: LLR ≥ `PAGE_LLR` + ln(1 + its count in the baseline). The second
 * term corrects for multiple tests, since each everyday failure could begin a run of bad luck.
 */
function isBeyondChance(window: FaultWindow, symptom: Symptom): boolean {
  const { fault, first, tally, baseline, background, fatalTraces } = window;
  const now = { ...tally, fatal: fatalTraces, failing: Math.max(tally.failing, fatalTraces) };
  const needed = PAGE_LLR + Math.log1p(baseline?.[symptom] ?? 0);
  if (llrOf(symptom, now, baseline, background) >= needed) return true;
  return fault.root.deadRoute(first, background).llr >= needed;
}

/**
 * Whether enough requests fail because of the fault, by a lower confidence bound: on one route, or on all that it
 * affects.
 */
function failsRequests(window: FaultWindow, thresholds: Thresholds): boolean {
  const { entries, fatalTraces, baseline, tally } = window;
  const least = Math.min(MIN_FATAL_TRACES, thresholds.minTraces);
  // The share below includes the failures of services upstream. So a few traces must also lead directly from a failed
  // request to this service, or it could be paged for another's fault.
  if (window.failures.traces.fatal < least) return false;
  // There are two ways to rule out chance. Either the failed requests alone are beyond it, or the fault has lasted,
  // another symptom is beyond chance, and the failed requests reach half of `PAGE_LLR` against their everyday rate.
  const everyday = baseline ? ((baseline.fatal + 0.5) / baseline.seconds) * tally.seconds : Infinity;
  const isUnusual = isLasting(window, thresholds) && llrOfCount(fatalTraces, everyday) >= PAGE_LLR / 2;
  if (!SYMPTOMS.some((symptom) => (symptom === 'fatal' || isUnusual) && isBeyondChance(window, symptom)))
    return false;
  const share = thresholds.userFailureShare / (isSevere(window) ? SEVERE.shareDivisor : 1);
  return (
    leastShare(fatalTraces, window.fatalShareAt(entries), 2) >= share ||
    // The worst of many routes is likelier to look bad by chance, so one route needs three standard deviations and not
    // two.
    entries.some(
      (entry) =>
        entry.fatalTraces >= least && leastShare(entry.fatalTraces, window.fatalShareAt([entry]), 3) >= share,
    )
  );
}

/**
 * Whether users are stuck, though their requests have not failed yet. The callee must be down, and hardly any request
 * served without it. Then either requests are unfinished `LATE_SECONDS` after they met the fault, or retries on several
 * hops will take far longer to run out than a user waits.
 */
function keepsRequestsWaiting(window: FaultWindow, { minTraces }: Thresholds): boolean {
  const { fault, load, failures, first, last } = window;
  const { failing, unfinished, fatal } = failures.traces;
  const weight = failures.traces.weight / failing;
  // The first second may also hold the last calls from before the fault.
  const successes = Math.min(
    (load.tries - load.failed) / weight,
    sumOf(fault.nodes, (node) => node.tally(first + 1, last).ok * window.sampling.likely),
  );
  if (failing - unfinished - fatal > failing / 10 || !isDown({ failures: load.failed / weight, successes }))
    return false;
  const above = totalOf(failures.hops.values()).maxAttempts;
  const isRunaway =
    Math.min(above, window.root.maxAttempts) > 1 && above * window.root.maxAttempts >= RUNAWAY_ATTEMPTS;
  const old = fault.nodes.flatMap(({ log }) => log.failures.between(first, last - LATE_SECONDS));
  const isWaiting = isRunaway || sumOf(old, ({ traces }) => traces.unfinished) >= minTraces;
  return isWaiting && isBeyondChance(window, 'failing');
}

/**
 * Whether to wait before opening an incident. An alert's root cause cannot be changed later, so it waits `LATE_SECONDS`
 * wherever late spans could change it. It waits twice that if calls may hang further down, since those are reported
 * only when they time out.
 */
export function awaitsLateSpans({ fault: { root }, failures, baseline, last }: FaultWindow): boolean {
  const { failing, unsure, unanswered, unreachable } = failures.traces;
  // How many times `LATE_SECONDS` it has waited so far.
  const waits = Math.floor((last - root.episode.onsetSecond - 1) / LATE_SECONDS);
  // A name with no calls in its past may be only the address of a service whose spans are on their way.
  const isNew = !baseline || baseline.ok + baseline.failing === 0;
  // The blamed service may only be passing on the failure of one of its callees. That callee's spans may be late, or
  // its failure may show only in another caller's retries.
  const mayPassOn = unreachable <= failing / 2 && root.log.callees().length > 0;
  if (waits >= 1) return waits < 2 && mayPassOn && unanswered > failing / 2;
  // Most of its failures have no traced caller, so the caller's spans may still be on their way.
  const lacksCaller = [...failures.roots].some(
    ([{ from, edge }, { traces, retrier }]) =>
      !from.service.traced && edge.kind === 'call' && retrier?.by !== 'outside' && traces > failing / 2,
  );
  // When only jobs fail, the first delivery's span comes before any redelivery, so the queue's retries are not seen
  // yet.
  const lacksRedelivery =
    [...failures.hops.keys()].some(({ edge }) => edge.kind === 'delivery') &&
    ![...failures.entries.values()].some(({ fatal, background }) => fatal > 0 && !background);
  return mayPassOn || (isNew && unsure > failing / 2) || lacksCaller || lacksRedelivery;
}
