/** Scores a run, real or simulated: load, success and latency by phase, by second and by fault. Pure. */
import { includes, type Period, secondsOf } from './periods.js';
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
  /** When any fault applied. In order, and with no overlap. */
  faultPeriods: readonly Period[];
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

/** The figures of one fault's own time. */
export interface FaultScore extends PeriodScore {
  /** Null if users were still failing at the next fault, or the end. Absent if no user came in between. */
  recoveryMs?: number | null;
}

export function score(run: Observations, scorer = new Scorer(run)): Score {
  const { startMs, faultPeriods, endMs } = run;
  const baseline = scorer.over({ fromMs: startMs, toMs: faultPeriods[0]?.fromMs ?? endMs });
  const afterEach = faultPeriods.map((fault) => calmAfter(fault, run));
  return {
    phases: { baseline, fault: scorer.over(...faultPeriods), recovery: scorer.over(...afterEach) },
    recoveryMs: scorer.recoveryIn(
      { fromMs: faultPeriods.at(-1)?.toMs ?? endMs, toMs: endMs },
      baseline.success,
    ),
    timeline: secondsOf({ fromMs: startMs, toMs: endMs }).map((period, second) => ({
      second,
      phase: phaseAt(period.fromMs + 500, faultPeriods),
      ...scorer.over(period),
    })),
  };
}

export function scoreFault(
  fault: Period,
  run: Observations,
  scorer: Scorer,
  baseline: PeriodScore,
): FaultScore {
  const calm = calmAfter(fault, run);
  const canRecover = scorer.over(calm).users > 0;
  return {
    ...scorer.over(fault),
    ...(canRecover && { recoveryMs: scorer.recoveryIn(calm, baseline.success) }),
  };
}

/** From a fault's end to the next fault, or to the end of the run. It is empty if another fault still applies. */
export function calmAfter({ toMs }: Period, { faultPeriods, endMs }: Observations): Period {
  const next = faultPeriods.find((period) => period.toMs > toMs);
  return { fromMs: toMs, toMs: Math.max(toMs, next?.fromMs ?? endMs) };
}

export function phaseAt(atMs: number, faultPeriods: readonly Period[]): RunPhase {
  if (faultPeriods.every(({ fromMs }) => atMs < fromMs)) return 'baseline';
  return faultPeriods.some((period) => includes(period, atMs)) ? 'fault' : 'recovery';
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

/** The smallest value that at least `share` of the values are at or below. Null of no values. */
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
