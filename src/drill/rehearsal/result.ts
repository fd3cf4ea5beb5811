/** Turns a drill's recording into its result, which is also what `--json` prints. Pure. */
import type { Chain, Finding } from '../../analysis/results.js';
import { counted, formatDuration } from '../../conventions/format.js';
import { MAX_LAG_MS } from '../load.js';
import { includes, type Period } from '../periods.js';
import {
  type FaultScore,
  type PeriodScore,
  type Score,
  Scorer,
  type Second,
  score,
  scoreFault,
} from '../score.js';
import {
  type Backoff,
  canTellCallsApart,
  findBackoff,
  findTimeouts,
  type Timeouts,
  type Wait,
  waitsBetween,
} from './behaviour.js';
import type { Drill } from './drill-file.js';
import { type Expectation, judge } from './expectations.js';
import type { DrillRecording } from './run-drill.js';
import { describeFault, faultPeriodsOf, periodOf } from './schedule.js';

export interface Traces {
  spans: number;
  chains: Chain[];
  findings: Finding[];
  /** What limits the answer, such as sampling or lost spans. */
  caveats: string[];
}

interface Measurements extends Score {
  /** Requests at the dependency per user during the fault, divided by the same in the baseline. */
  amplification: number | null;
  /** The same for the busiest second after the baseline, which may be in the rush of retries after a fault. */
  peakAmplification: number | null;
  peakSecond: Pick<Second, 'second' | 'phase'> | null;
  /** Null if the attempts of one call could not be told from other calls. */
  waits: Wait[] | null;
  backoff: Backoff;
  timeouts: Timeouts;
}

/** One fault of the file, with the figures of its own time. Times are from the start of the drill. */
export interface FaultResult extends Period, FaultScore {
  kind: string;
  description: string;
  amplification: number | null;
}

export interface DrillResult extends Measurements {
  name: string;
  /** `measured`: the file has no expectations. */
  verdict: 'passed' | 'failed' | 'measured' | 'interrupted';
  expectations: Expectation[];
  startedAtMs: number;
  /** Addresses carry no query or credentials, since reports get passed around. */
  users: { url: string; perSecond: number; timeoutMs: number };
  dependency: string;
  counted: 'requests' | 'connections';
  faults: FaultResult[];
  /** How many users met each status or error. */
  outcomes: Record<string, number>;
  traces: Traces | null;
  lagP99Ms: number;
  warnings: string[];
}

export function summarise(
  name: string,
  drill: Drill,
  recording: DrillRecording,
  traces: Traces | null,
): DrillResult {
  const { startMs, endMs, lagP99Ms } = recording;
  const faultPeriods = faultPeriodsOf(drill, startMs, endMs);
  const faultStartMs = faultPeriods[0]?.fromMs ?? endMs;
  const healthy = recording.attempts.filter(({ startMs }) => startMs < faultStartMs);
  const healthyUsers = recording.users.filter(({ startMs }) => startMs < faultStartMs).length;
  // A client with no pool sends several handshake messages for each healthy call, and none for a failed one. A count of
  // messages would then fall in a fault and hide the retries, so for such a client connections are counted.
  const unpooled = healthy.filter((attempt) => attempt.opensConnection).length > 0.8 * healthyUsers;
  const load = recording.attempts.filter((attempt) => !unpooled || attempt.opensConnection);

  const observed = { ...recording, faultPeriods, arrivalsMs: load.map(({ startMs }) => startMs) };
  const scorer = new Scorer(observed);
  const scored = score(observed, scorer);
  const { baseline, fault, recovery } = scored.phases;
  const healthyPerSecond = (baseline.load ?? 0) * drill.users.perSecond;
  const peak = busiest(scored.timeline.filter(({ phase }) => phase !== 'baseline'));
  const inFault = recording.attempts.filter((attempt) =>
    faultPeriods.some((period) => includes(period, attempt.startMs)),
  );
  const unfinished = baseline.unfinished + fault.unfinished + recovery.unfinished;
  const measured: Measurements = {
    amplification: amplificationOf(fault, baseline),
    peakAmplification: healthyPerSecond && peak ? peak.arrivals / healthyPerSecond : null,
    peakSecond: peak ? { second: peak.second, phase: peak.phase } : null,
    waits: recording.soloAttempts
      ? waitsBetween(recording.soloAttempts, () => 'solo')
      : canTellCallsApart(healthy)
        ? waitsBetween(recording.attempts)
        : null,
    backoff: backoffInWorstFault(drill, scored.timeline, healthyPerSecond),
    timeouts: findTimeouts(inFault, drill.users.timeout, recording.finishedMs),
    ...scored,
  };

  const expectations = recording.interrupted ? [] : judge(drill.expect, measured, drill.faults.length);
  const outcomes: Record<string, number> = {};
  for (const { outcome } of recording.users) outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
  const usersUrl = new URL(drill.users.url);
  return {
    name,
    verdict: recording.interrupted ? 'interrupted' : verdictOf(expectations),
    expectations,
    startedAtMs: Math.round(recording.startMs),
    users: {
      url: usersUrl.origin + usersUrl.pathname.replaceAll('%7Bn%7D', '{n}'),
      perSecond: drill.users.perSecond,
      timeoutMs: drill.users.timeout,
    },
    dependency: `${drill.proxy.upstream.protocol}//${drill.proxy.upstream.host}`,
    counted: unpooled ? 'connections' : 'requests',
    faults: drill.faults.map((one) => {
      const own = scoreFault(periodOf(one, drill, startMs, endMs), observed, scorer, baseline);
      const amplification = amplificationOf(own, baseline);
      return {
        kind: one.kind,
        description: describeFault(one),
        ...periodOf(one, drill),
        ...own,
        amplification,
      };
    }),
    ...measured,
    outcomes,
    traces,
    lagP99Ms,
    warnings: [
      recording.interrupted &&
        `Interrupted: these figures cover the first ${formatDuration(Math.round(endMs - startMs))}.`,
      unfinished > 0 &&
        `${counted(unfinished, 'user')} had no answer yet. They count in the load per user, but not in success or latency.`,
      lagP99Ms > MAX_LAG_MS &&
        `Users were sent up to ${formatDuration(lagP99Ms)} late, so this machine was too busy to measure well. Run the drill again.`,
      (baseline.success ?? 1) < 0.95 &&
        'Over 5% of users failed before any fault, so recovery is judged against that, and only roughly.',
      traces?.spans === 0 &&
        'No traces arrived. Point OTEL_EXPORTER_OTLP_ENDPOINT at the address in traces.listen.',
    ].filter((warning) => typeof warning === 'string'),
  };
}

function amplificationOf({ load }: PeriodScore, baseline: PeriodScore): number | null {
  return baseline.load && load !== null ? load / baseline.load : null;
}

function busiest(seconds: Second[]): Second | undefined {
  return seconds.toSorted((a, b) => b.arrivals - a.arrivals)[0];
}

/**
 * Looks only from the start of the fault with the highest load. The calm between two faults would look like
 * backing off.
 */
function backoffInWorstFault(drill: Drill, timeline: Second[], healthyPerSecond: number): Backoff {
  const inFault = timeline.filter(({ phase }) => phase === 'fault');
  const peakAt = busiest(inFault)?.second ?? 0;
  const first = timeline.findLastIndex(({ second, phase }) => second < peakAt && phase !== 'fault') + 1;
  return findBackoff(
    inFault.filter(({ second }) => second >= first),
    healthyPerSecond,
    drill.faults.map((one) => periodOf(one, drill).toMs - first * 1000),
  );
}

function verdictOf(expectations: Expectation[]): DrillResult['verdict'] {
  if (expectations.length === 0) return 'measured';
  return expectations.every(({ met }) => met) ? 'passed' : 'failed';
}
