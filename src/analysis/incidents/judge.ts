/** Decides what a fault amounts to, if anything, and whether it is time to say so. */
import { worstCase } from '../graph/worst-case.js';
import type { Baseline, Incident } from '../incident.js';
import { sumOf } from '../lists.js';
import type { FailureLog, ServiceLog } from '../recent/failure-log.js';
import { HISTORY_SECONDS } from '../recent/history.js';
import { secondOf } from '../recent/seconds.js';
import { leastShare } from './chance.js';
import { Evidence } from './evidence.js';
import {
  BASELINE_MEMORY_SECONDS,
  type Background,
  DOWN_SHARE,
  SHORT_BASELINE_SECONDS,
  type Symptom,
} from './fault.js';
import type { Group } from './faults.js';
import { mainHops } from './paths.js';
import { EXPORT_ROUND_SECONDS, type Thresholds } from './thresholds.js';

/** Dense traffic is judged on its last seconds, and sparse traffic on as many as it takes. */
const WINDOWS_SECONDS = [6, 15, 45, HISTORY_SECONDS];
const AMPLE_TRACES = 500;
/** Chance reaches it in fewer than one of ten million tests. */
const PAGE_SURPRISE = 14;
const MAX_RELIEF = 3;
/** The surprise of fewer traces rests on the estate's rates more than on the traces themselves. */
const SUSTAINED_TRACES = 8;
/** Failures must span this long: a blip is over before anyone could act. */
const MIN_DURATION_MS = 2000;
/** Amplification that makes even a small share of failing users urgent. */
const SEVERE_AMPLIFICATION = 3.5;
/** Retries on several hops that can multiply to this do not wait for the users' requests to end. */
const RUNAWAY_WORST_CASE = 8;
const MIN_HURT_TRACES = 3;
const MIN_WELL_CALLS = 20;
const MIN_HELD_BACK = 10;
/** An agent spends a burst of retries before it holds any back. */
const RESTRAINT_SECONDS = 15;
/** Calls further down that hang are reported only when they time out. */
const DEEPER_TIMEOUT_SECONDS = 12;
const STRAY_SHARE = 0.1;

export interface Verdict {
  kind: Incident['kind'];
  /** `quiet` is shown, and nobody is told. */
  level: 'quiet' | 'warning' | 'critical';
  evidence: Evidence;
  /** For a suspected storm. */
  growth?: number;
}

export const RANK = { quiet: 0, warning: 1, critical: 2 };

export interface Assessment {
  /** The gravest that any window supports. */
  verdict: Verdict | null;
  /** Set if requests fail of it, whatever the load. */
  harm: Evidence | null;
  /** What the shortest window that is clear about it shows. */
  kindNow: Incident['kind'] | null;
  /** The last few seconds. */
  latest: Evidence | null;
}

export function assess(
  group: Group,
  log: FailureLog,
  background: Background,
  thresholds: Thresholds,
  nowMs: number,
): Assessment {
  const nowSecond = secondOf(nowMs);
  const { onsetSecond } = group.root.episode;
  const assessment: Assessment = { verdict: null, harm: null, kindNow: null, latest: null };
  for (const seconds of WINDOWS_SECONDS) {
    const first = Math.max(onsetSecond, nowSecond - seconds + 1);
    const evidence = new Evidence(group, log, background, first, nowSecond);
    const hurts = hurtsRequests(evidence, thresholds);
    const verdict = judge(evidence, hurts, thresholds);
    if (verdict?.kind === 'storm' || evidence.failures.traces.retrying === 0)
      assessment.kindNow ??= verdict?.kind ?? null;
    assessment.latest ??= evidence;
    if (hurts) assessment.harm ??= evidence;
    if (verdict && RANK[verdict.level] > (assessment.verdict ? RANK[assessment.verdict.level] : -1))
      assessment.verdict = verdict;
    const { failing, unfinished } = evidence.failures.traces;
    if (verdict?.level === 'critical' || first === onsetSecond || failing - unfinished >= AMPLE_TRACES) break;
  }
  return assessment;
}

function judge(evidence: Evidence, hurts: boolean, thresholds: Thresholds): Verdict | null {
  const { failures, root, load, denied } = evidence;
  const { traces } = failures;
  if (traces.failing < thresholds.minTraces || evidence.durationMs < MIN_DURATION_MS) return null;
  const { onsetSecond, lastSignSecond } = evidence.group.root.episode;
  const lastedSeconds = lastSignSecond - onsetSecond;
  const isUnrestrained =
    traces.retrying >= thresholds.minTraces && load.unrestrained >= thresholds.amplification;
  const isAmplified = lastedSeconds >= RESTRAINT_SECONDS && load.amplification >= thresholds.amplification;
  const isShedding = root.refused >= root.failures / 2 && root.refused > 0;

  if (isUnrestrained || (isAmplified && denied === 0 && traces.repeating >= thresholds.minTraces)) {
    if (hurts || isRunaway(evidence) || keepsRequestsWaiting(evidence, thresholds))
      return { kind: 'storm', level: 'critical', evidence };
    // Where requests do fail, a page is likely to follow, and a warning just before it would be noise.
    const mayPage = traces.hurt + traces.unfinished > traces.failing / 2;
    const isLasting = lastedSeconds * 1000 >= thresholds.warningAfterMs * (mayPage ? 3 : 1);
    // Among many quiet routes a few will always look bad by chance, so a mild storm needs more proof.
    const isProven = traces.failing >= (isSevere(evidence) ? 1 : 3) * thresholds.minTraces;
    return isLasting && isProven && isBeyondChance(evidence, 'failing')
      ? { kind: 'storm', level: 'warning', evidence }
      : null;
  }
  if (denied + root.held === 0 && !isShedding) return null;
  if (hurts) return { kind: isAmplified ? 'storm' : 'contained', level: 'warning', evidence };
  const isHeldBack = isShedding ? root.refused >= MIN_HELD_BACK : denied >= MIN_HELD_BACK;
  return isHeldBack && !isAmplified ? { kind: 'contained', level: 'quiet', evidence } : null;
}

const isSevere = ({ load }: Evidence) => load.unrestrained >= SEVERE_AMPLIFICATION;

/**
 * Each everyday failure is one more chance for a run of bad luck to begin, so a service with many needs more proof.
 * A short past with few can prove less, and is short only once, so it meets few such chances and is asked for less.
 */
function surpriseToPage(baseline: Baseline | null, symptom: Symptom, traces: number): number {
  if (!baseline) return PAGE_SURPRISE;
  const needed = PAGE_SURPRISE + Math.log1p(baseline[symptom]);
  const isThin = baseline.seconds >= SHORT_BASELINE_SECONDS && baseline[symptom] < traces;
  if (!isThin || traces < SUSTAINED_TRACES) return needed;
  return needed - Math.min(MAX_RELIEF, Math.max(0, Math.log(BASELINE_MEMORY_SECONDS / baseline.seconds)));
}

export function isBeyondChance(evidence: Evidence, symptom: Symptom): boolean {
  const { group, background, first, last, seconds, hurtTraces } = evidence;
  const counts = group.root.countsIn(first, last);
  const withEchoes = { ...counts, hurt: hurtTraces, failing: Math.max(counts.failing, hurtTraces) };
  const { baseline, onsetSecond } = group.root.episode;
  const needed = (of: Symptom) => surpriseToPage(baseline, of, withEchoes[of]);
  return (
    group.root.surprise(symptom, withEchoes, seconds, background) >= needed(symptom) ||
    group.root.surpriseOfRoute(first, onsetSecond, background) >= needed('hurt')
  );
}

/** Whether, beyond doubt, enough requests fail of it: those of one route, or of all the routes that meet it. */
function hurtsRequests(evidence: Evidence, thresholds: Thresholds): boolean {
  const { entries, hurtTraces, healthyWeight } = evidence;
  const least = Math.min(MIN_HURT_TRACES, thresholds.minTraces);
  const { failing, repeating, unfinished } = evidence.failures.traces;
  // Echoes add to the harm, but only whole traces can show that this service does any.
  if (evidence.failures.traces.hurt < least) return false;
  const isMostlyFatal = hurtTraces >= DOWN_SHARE * (failing - unfinished);
  const isProven =
    isBeyondChance(evidence, 'hurt') ||
    (isMostlyFatal && isBeyondChance(evidence, 'failing')) ||
    (isMostlyFatal && repeating >= SUSTAINED_TRACES && isBeyondChance(evidence, 'repeating'));
  if (!isProven) return false;
  const share = thresholds.userFailureShare / (isSevere(evidence) && healthyWeight === 1 ? 5 : 1);
  return (
    leastShare(hurtTraces, evidence.hurtShareAt(entries), 2) >= share ||
    // The worst of many routes is picked from many chances, so it needs the wider margin.
    entries.some(
      (entry) =>
        entry.hurtTraces >= least && leastShare(entry.hurtTraces, evidence.hurtShareAt([entry]), 3) >= share,
    )
  );
}

function isDown(evidence: Evidence): boolean {
  return evidence.load.failingShare >= DOWN_SHARE && isBeyondChance(evidence, 'failing');
}

/** Unless the requests that have ended got by without it. */
function isRunaway(evidence: Evidence): boolean {
  const { failing, unfinished, hurt } = evidence.failures.traces;
  if (!isSevere(evidence) || failing - unfinished - hurt > failing / 2 || !isDown(evidence)) return false;
  const hops = mainHops(evidence);
  return hops.filter((hop) => hop.maxAttempts > 1).length > 1 && worstCase(hops) >= RUNAWAY_WORST_CASE;
}

/** Where requests are not traced or wait with great patience, most that met the fault a while ago have yet to end. */
function keepsRequestsWaiting(evidence: Evidence, { minTraces }: Thresholds): boolean {
  const rows = evidence.group.root.log.failures.between(evidence.first, evidence.last - EXPORT_ROUND_SECONDS);
  const waiting = sumOf(rows, ({ traces }) => traces.unfinished);
  const { failing, unfinished, hurt } = evidence.failures.traces;
  const spared = failing - unfinished - hurt;
  return waiting >= minTraces && spared <= failing / 10 && isDown(evidence);
}

/** A few everyday errors just before a fault make its onset seem earlier than it was. */
function firstSecondInEarnest({ log, episode }: Group['root']): number {
  const rows = log.failures.between(episode.onsetSecond);
  let strays = STRAY_SHARE * sumOf(rows, ({ traces }) => traces.failing);
  for (const { second, traces } of rows) {
    strays -= traces.failing;
    if (strays < 0) return second;
  }
  return episode.onsetSecond;
}

/** The root cause cannot be changed later, so the services below it first get their turn to report. */
export function isCauseSettled({ group, failures }: Evidence, nowMs: number): boolean {
  const { failing, unsure, unanswered } = failures.traces;
  const { log: own, episode } = group.root;
  const waitedSeconds = secondOf(nowMs) - firstSecondInEarnest(group.root);
  const isWell = ({ volume }: ServiceLog) =>
    volume.total(episode.onsetSecond + EXPORT_ROUND_SECONDS / 2).ok >= MIN_WELL_CALLS;
  // A caller's spans may be a round behind its callee's. So may everyone's, while we have only begun to watch.
  const lacksCaller = [...failures.roots].some(
    ([flow, { traces }]) => !flow.from.service.traced && flow.edge.kind === 'call' && traces > failing / 2,
  );
  const isUnsure = unsure > failing / 2;
  // A name with no calls in its past may be only the address of a service whose spans are on their way.
  const isNew = !episode.baseline || episode.baseline.ok + episode.baseline.failing === 0;
  if ((lacksCaller || (isUnsure && isNew)) && waitedSeconds <= EXPORT_ROUND_SECONDS) return false;
  if (!isUnsure || own.callees().length === 0) return true;
  // A callee that is serving other callers is not what holds this service up.
  if (waitedSeconds > EXPORT_ROUND_SECONDS && own.callees().every(isWell)) return true;
  const mayHangBelow =
    unanswered > unsure / 2 && secondOf(nowMs) - episode.onsetSecond <= DEEPER_TIMEOUT_SECONDS;
  return waitedSeconds > EXPORT_ROUND_SECONDS && !mayHangBelow;
}

/** A job's first delivery ends before its queue has shown that it redelivers, which is half of such a storm. */
export function awaitsRedelivery({ group, failures }: Evidence, nowMs: number): boolean {
  const deliveries = [...failures.hops].filter(([flow]) => flow.edge.kind === 'delivery');
  const isForUsers = [...failures.entries.values()].some(({ hurt, background }) => hurt > 0 && !background);
  if (deliveries.length === 0 || isForUsers) return false;
  return secondOf(nowMs) - group.root.episode.onsetSecond <= EXPORT_ROUND_SECONDS;
}
