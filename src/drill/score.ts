/** The one scoring of a run, real or simulated. It is pure, and all its times are on one clock. */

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
export interface PeriodScore {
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
  /** From the fault's end until every later second has 95% success. Null if that never came. */
  recoveryMs: number | null;
  timeline: Second[];
}

const SECOND_MS = 1000;
const RECOVERED_SUCCESS = 0.95;

export function score(run: Observations): Score {
  const { startMs, faultStartMs, faultEndMs, endMs } = run;
  const users = run.users.toSorted((a, b) => a.startMs - b.startMs);
  const startsMs = users.map((user) => user.startMs);
  const arrivalsMs = Float64Array.from(run.arrivalsMs).sort();
  const period = (fromMs: number, toMs: number) =>
    scorePeriod(
      users.slice(countBefore(startsMs, fromMs), countBefore(startsMs, toMs)),
      countBefore(arrivalsMs, toMs) - countBefore(arrivalsMs, fromMs),
    );
  return {
    phases: {
      baseline: period(startMs, faultStartMs),
      fault: period(faultStartMs, faultEndMs),
      recovery: period(faultEndMs, endMs),
    },
    recoveryMs: timeToRecover(users.slice(countBefore(startsMs, faultEndMs)), faultEndMs),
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

/** Slides a one-second window over the users, so the answer does not depend on where seconds begin. */
function timeToRecover(users: UserResult[], faultEndMs: number): number | null {
  let recoveryMs = 0;
  let next = 0;
  let failed = 0;
  for (const [first, user] of users.entries()) {
    for (; (users[next]?.startMs ?? Infinity) < user.startMs + SECOND_MS; next++) {
      if (!users[next]?.ok) failed++;
    }
    const well = (next - first - failed) / (next - first) >= RECOVERED_SUCCESS;
    if (next === users.length) return well ? recoveryMs : null;
    if (!well) recoveryMs = user.startMs - faultEndMs;
    if (!user.ok) failed--;
  }
  return null;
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
