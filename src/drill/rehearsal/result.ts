/** Turns a drill's recording into its result, which is also what `--json` prints. Pure. */
import type { Chain, Finding } from '../../analysis/results.js';
import { counted, formatDuration } from '../../conventions/format.js';
import { MAX_LAG_MS } from '../load.js';
import { includes } from '../periods.js';
import { type Score, type Second, score } from '../score.js';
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
import type { Recording } from './run-drill.js';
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
  faults: { kind: string; description: string; fromMs: number; toMs: number }[];
  /** How many users met each status or error. */
  outcomes: Record<string, number>;
  traces: Traces | null;
  lagP99Ms: number;
  warnings: string[];
}

export function summarise(
  name: string,
  drill: Drill,
  recording: Recording,
  traces: Traces | null,
): DrillResult {
  const { startMs, endMs, lagP99Ms } = recording;
  const times = faultTimes(drill, startMs, endMs);
  const { faultStartMs, faultPeriods } = times;
  const healthy = recording.attempts.filter(({ startMs }) => startMs < faultStartMs);
  const healthyUsers = recording.users.filter(({ startMs }) => startMs < faultStartMs).length;
  // A client with no pool repeats its handshake on every healthy call and on no failed one, so turns
  // would hide its retries.
  const unpooled = healthy.filter((attempt) => attempt.opensConnection).length > 0.8 * healthyUsers;
  const load = recording.attempts.filter((attempt) => !unpooled || attempt.opensConnection);

  const scored = score({ ...recording, ...times, arrivalsMs: load.map(({ startMs }) => startMs) });
  const { baseline, fault, recovery } = scored.phases;
  const healthyPerSecond = (baseline.load ?? 0) * drill.users.perSecond;
  const peak = busiest(scored.timeline.filter(({ phase }) => phase !== 'baseline'));
  const inFault = recording.attempts.filter((attempt) =>
    faultPeriods.some((period) => includes(period, attempt.startMs)),
  );
  const unfinished = baseline.unfinished + fault.unfinished + recovery.unfinished;
  const measured: Measurements = {
    amplification: baseline.load && fault.load !== null ? fault.load / baseline.load : null,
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

  const expectations = recording.interrupted ? [] : judge(drill.expect, measured);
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
    faults: drill.faults.map((one) => ({
      kind: one.kind,
      description: describeFault(one),
      fromMs: drill.baseline + one.after,
      toMs: drill.baseline + one.after + one.for,
    })),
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
