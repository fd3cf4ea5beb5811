/** The one scoring of a run, real or simulated. It is pure, and all its times are on one clock. */
import { timeToRecover } from './recovery.js';

export interface UserResult {
  /** When the user was due to arrive. A request counts in the second and phase in which it started. */
  startMs: number;
  durationMs: number;
  ok: boolean;
}

export interface Observations {
  users: readonly UserResult[];
  /** When each request reached the dependency. */
  arrivalsMs: readonly number[];
  startMs: number;
  faultStartMs: number;
  faultEndMs: number;
  /** When users stopped arriving. */
  endMs: number;
}

/** Ratios and latencies are null for a period with no user in it. */
interface PeriodScore {
  users: number;
  succeeded: number;
  arrivals: number;
  /** Arrivals at the dependency per user request. */
  load: number | null;
  /** From 0 to 1. */
  success: number | null;
  p50Ms: number | null;
  p99Ms: number | null;
}

export type Phase = 'baseline' | 'fault' | 'recovery';

export interface Second extends PeriodScore {
  /** From 0. */
  second: number;
  phase: Phase;
}

export interface Score {
  phases: Record<Phase, PeriodScore>;
  /** From the fault's end until users are served as before. Null if that never came. */
  recoveryMs: number | null;
  timeline: Second[];
}

const SECOND_MS = 1000;

/** `usualFailures: 'none'` is for a system that is known to serve everyone, whatever its baseline showed. */
export function score(run: Observations, usualFailures: 'baseline' | 'none' = 'baseline'): Score {
  const { startMs, faultStartMs, faultEndMs, endMs } = run;
  const users = run.users.toSorted((a, b) => a.startMs - b.startMs);
  const startsMs = users.map((user) => user.startMs);
  const arrivalsMs = Float64Array.from(run.arrivalsMs).sort();
  const period = (fromMs: number, toMs: number) =>
    scorePeriod(
      users.slice(countBefore(startsMs, fromMs), countBefore(startsMs, toMs)),
      countBefore(arrivalsMs, toMs) - countBefore(arrivalsMs, fromMs),
    );
  const baseline = period(startMs, faultStartMs);
  const usualShare = usualFailures === 'none' ? 0 : 1 - (baseline.success ?? 1);
  return {
    phases: {
      baseline,
      fault: period(faultStartMs, faultEndMs),
      recovery: period(faultEndMs, endMs),
    },
    recoveryMs: timeToRecover(users.slice(countBefore(startsMs, faultEndMs)), faultEndMs, usualShare),
    timeline: Array.from({ length: Math.ceil(Math.round(endMs - startMs) / SECOND_MS) }, (_, second) => {
      const fromMs = startMs + second * SECOND_MS;
      return { second, phase: phaseAt(fromMs + SECOND_MS / 2, run), ...period(fromMs, fromMs + SECOND_MS) };
    }),
  };
}

export function phaseAt(atMs: number, run: Pick<Observations, 'faultStartMs' | 'faultEndMs'>): Phase {
  if (atMs < run.faultStartMs) return 'baseline';
  return atMs < run.faultEndMs ? 'fault' : 'recovery';
}

export function scorePeriod(users: readonly UserResult[], arrivals: number): PeriodScore {
  const succeeded = users.filter((user) => user.ok).length;
  const durationsMs = users.map((user) => user.durationMs);
  const perUser = (count: number) => (users.length ? count / users.length : null);
  return {
    users: users.length,
    succeeded,
    arrivals,
    load: perUser(arrivals),
    success: perUser(succeeded),
    p50Ms: percentile(durationsMs, 0.5),
    p99Ms: percentile(durationsMs, 0.99),
  };
}

/** By nearest rank. */
export function percentile(values: readonly number[], share: number): number | null {
  return Float64Array.from(values).sort()[Math.max(0, Math.ceil(values.length * share) - 1)] ?? null;
}

function countBefore(sorted: ArrayLike<number>, limit: number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((sorted[middle] as number) < limit) low = middle + 1;
    else high = middle;
  }
  return low;
}
