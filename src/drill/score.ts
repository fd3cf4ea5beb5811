/** The one scoring of a run, real or simulated. It is pure, and all its times are on one clock. */
import { includes, type Period } from './periods.js';
import { timeToRecover } from './recovery.js';

export interface UserResult {
  /** When the user was due to arrive. A request counts in the second and phase in which it started. */
  startMs: number;
  durationMs: number;
  ok: boolean;
}

export interface Observations {
  users: readonly UserResult[];
  /** The arrival times of the users who were still waiting when the run was stopped. */
  unfinishedMs?: readonly number[];
  /** When each request reached the dependency. */
  arrivalsMs: readonly number[];
  startMs: number;
  faultStartMs: number;
  faultEndMs: number;
  /** The parts of that time in which a fault applied, in order. The default is all of it. */
  faultPeriods?: readonly Period[];
  /** When users stopped arriving. */
  endMs: number;
}

/** Ratios and latencies are null for a period with no user in it. */
export interface PeriodScore {
  users: number;
  /**
   * The users who were still waiting when the run was stopped. They caused load, but count in neither success
   * nor latency.
   */
  unfinished: number;
  succeeded: number;
  arrivals: number;
  /** Arrivals at the dependency per user request. */
  load: number | null;
  /** From 0 to 1. */
  success: number | null;
  p50Ms: number | null;
  p99Ms: number | null;
}

export type RunPhase = 'baseline' | 'fault' | 'recovery';

export interface Second extends PeriodScore {
  /** From 0. */
  second: number;
  phase: RunPhase;
}

export interface Score {
  phases: Record<RunPhase, PeriodScore>;
  /** From the fault's end until users are served as before. Null if that never came. */
  recoveryMs: number | null;
  timeline: Second[];
}

const SECOND_MS = 1000;

/** `usualFailures: 'none'` is for a system that is known to serve everyone, whatever its baseline showed. */
export function score(run: Observations, usualFailures: 'baseline' | 'none' = 'baseline'): Score {
  const { startMs, faultStartMs, faultEndMs, endMs } = run;
  const scorer = new Scorer(run);
  const faults = run.faultPeriods ?? [{ fromMs: faultStartMs, toMs: faultEndMs }];
  const baseline = scorer.over({ fromMs: startMs, toMs: faultStartMs });
  const afterEach = faults.map(({ toMs }, i) => ({ fromMs: toMs, toMs: faults[i + 1]?.fromMs ?? endMs }));
  return {
    phases: { baseline, fault: scorer.over(...faults), recovery: scorer.over(...afterEach) },
    recoveryMs: scorer.recoveryIn(
      { fromMs: faultEndMs, toMs: endMs },
      usualFailures === 'none' ? 1 : baseline.success,
    ),
    timeline: Array.from({ length: Math.ceil(Math.round(endMs - startMs) / SECOND_MS) }, (_, second) => {
      const fromMs = startMs + second * SECOND_MS;
      const phase = phaseAt(fromMs + SECOND_MS / 2, run);
      return { second, phase, ...scorer.over({ fromMs, toMs: fromMs + SECOND_MS }) };
    }),
  };
}

export function phaseAt(
  atMs: number,
  run: Pick<Observations, 'faultStartMs' | 'faultEndMs' | 'faultPeriods'>,
): RunPhase {
  if (atMs < run.faultStartMs) return 'baseline';
  const applies = run.faultPeriods?.some((period) => includes(period, atMs)) ?? atMs < run.faultEndMs;
  return applies ? 'fault' : 'recovery';
}

/** Sorts a run once, and then scores any part of it. */
export class Scorer {
  readonly #users: UserResult[];
  readonly #startsMs: number[];
  readonly #unfinishedMs: Float64Array;
  readonly #arrivalsMs: Float64Array;

  constructor(run: Pick<Observations, 'users' | 'unfinishedMs' | 'arrivalsMs'>) {
    this.#users = run.users.toSorted((a, b) => a.startMs - b.startMs);
    this.#startsMs = this.#users.map((user) => user.startMs);
    this.#unfinishedMs = Float64Array.from(run.unfinishedMs ?? []).sort();
    this.#arrivalsMs = Float64Array.from(run.arrivalsMs).sort();
  }

  /** The periods must not overlap. */
  over(...periods: Period[]): PeriodScore {
    const count = (sortedMs: Float64Array) =>
      periods.reduce(
        (sum, { fromMs, toMs }) => sum + countBefore(sortedMs, toMs) - countBefore(sortedMs, fromMs),
        0,
      );
    const users = periods.flatMap((period) => this.#usersIn(period));
    return scorePeriod(users, count(this.#arrivalsMs), count(this.#unfinishedMs));
  }

  /** From the period's start until users are served as usual. Null if that did not come within it. */
  recoveryIn(period: Period, usualSuccess: number | null): number | null {
    return timeToRecover(this.#usersIn(period), period.fromMs, 1 - (usualSuccess ?? 1));
  }

  #usersIn({ fromMs, toMs }: Period): UserResult[] {
    return this.#users.slice(countBefore(this.#startsMs, fromMs), countBefore(this.#startsMs, toMs));
  }
}

export function scorePeriod(finished: readonly UserResult[], arrivals: number, unfinished = 0): PeriodScore {
  const succeeded = finished.filter((user) => user.ok).length;
  const durationsMs = finished.map((user) => user.durationMs);
  const users = finished.length + unfinished;
  return {
    users,
    unfinished,
    succeeded,
    arrivals,
    load: users ? arrivals / users : null,
    success: finished.length ? succeeded / finished.length : null,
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
