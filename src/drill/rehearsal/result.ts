/** Turns a drill's recording into its result, which is also what `--json` prints. Pure. */
import type { Chain, Finding } from '../../analysis/results.js';
import { counted, formatDuration } from '../../conventions/format.js';
import { MAX_LAG_MS } from '../load.js';
import { includes, type Period } from '../periods.js';
import { type Observations, type PeriodScore, type Score, Scorer, type Second, score } from '../score.js';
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
import { describeFault, faultTimes } from './schedule.js';

export interface Traces {
  spans: number;
  chains: Chain[];
  findings: Finding[];
  /** What limits the answer, such as sampling or lost spans. */
  caveats: string[];
}

interface Measurements extends Score {
  /** Requests at the dependency per user during the fault, over the same in the baseline. */
  amplification: number | null;
  /** The same in the worst second from the first fault on. The rush after a fault can be the worst. */
  peakAmplification: number | null;
  peakSecond: Pick<Second, 'second' | 'phase'> | null;
  /** Null if the attempts of one call could not be told from other calls. */
  waits: Wait[] | null;
  backoff: Backoff;
  timeouts: Timeouts;
}

/** One fault of the file, with the figures of its own time. Times are from the start of the drill. */
export interface FaultResult extends Period, PeriodScore {
  kind: string;
  description: string;
  amplification: number | null;
  /** Null if users were still failing at the next fault, or the end. Absent if no healthy time follows. */
  recoveryMs?: number | null;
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
  const times = faultTimes(drill, startMs, endMs);
  const { faultStartMs, faultPeriods } = times;
  const healthy = recording.attempts.filter(({ startMs }) => startMs < faultStartMs);
  const healthyUsers = recording.users.filter(({ startMs }) => startMs < faultStartMs).length;
  // A client with no pool sends several handshake messages for each healthy call, and none for a failed one. A count of
  // messages would then fall in a fault and hide the retries, so for such a client connections are counted.
  const unpooled = healthy.filter((attempt) => attempt.opensConnection).length > 0.8 * healthyUsers;
  const load = recording.attempts.filter((attempt) => !unpooled || attempt.opensConnection);

  const observed = { ...recording, ...times, arrivalsMs: load.map(({ startMs }) => startMs) };
  const scored = score(observed);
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
    faults: scoreEachFault(drill, observed, baseline),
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

function scoreEachFault(drill: Drill, run: Observations, baseline: PeriodScore): FaultResult[] {
  const scorer = new Scorer(run);
  const periods = run.faultPeriods ?? [];
  const at = (offsetMs: number) => Math.min(run.endMs, run.startMs + offsetMs);
  return drill.faults.map((fault) => {
    const fromMs = drill.baseline + fault.after;
    const toMs = fromMs + fault.for;
    const during = scorer.over({ fromMs: at(fromMs), toMs: at(toMs) });
    const healthy = {
      fromMs: at(toMs),
      toMs: periods.find((next) => next.toMs > at(toMs))?.fromMs ?? run.endMs,
    };
    return {
      kind: fault.kind,
      description: describeFault(fault),
      fromMs,
      toMs,
      ...during,
      amplification: amplificationOf(during, baseline),
      ...(healthy.toMs > healthy.fromMs && { recoveryMs: scorer.recoveryIn(healthy, baseline.success) }),
    };
  });
}

function busiest(seconds: Second[]): Second | undefined {
  return seconds.toSorted((a, b) => b.arrivals - a.arrivals)[0];
}

/** Healthy time between two faults must not pass for backing off. */
function backoffInWorstFault(drill: Drill, timeline: Second[], healthyPerSecond: number): Backoff {
  const inFault = timeline.filter(({ phase }) => phase === 'fault');
  const peakAt = busiest(inFault)?.second ?? 0;
  const first = timeline.findLastIndex(({ second, phase }) => second < peakAt && phase !== 'fault') + 1;
  return findBackoff(
    inFault.filter(({ second }) => second >= first),
    healthyPerSecond,
    drill.faults.map((one) => drill.baseline + one.after + one.for - first * 1000),
  );
}

function verdictOf(expectations: Expectation[]): DrillResult['verdict'] {
  if (expectations.length === 0) return 'measured';
  return expectations.every(({ met }) => met) ? 'passed' : 'failed';
}
