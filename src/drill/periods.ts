/** A stretch of a run's time. It includes its start, and not its end. */
export interface Period {
  fromMs: number;
  toMs: number;
}

export function includes({ fromMs, toMs }: Period, atMs: number): boolean {
  return fromMs <= atMs && atMs < toMs;
}

/** Each second of the period, counted from its start. The last one may run past its end. */
export function secondsOf({ fromMs, toMs }: Period): Period[] {
  const length = Math.ceil(Math.round(toMs - fromMs) / 1000);
  return Array.from({ length }, (_, i) => ({ fromMs: fromMs + i * 1000, toMs: fromMs + (i + 1) * 1000 }));
}

/** Joins periods that overlap or touch, drops empty ones, and sorts the rest. */
export function mergePeriods(periods: readonly Period[]): Period[] {
  const merged: Period[] = [];
  for (const { fromMs, toMs } of periods.toSorted((a, b) => a.fromMs - b.fromMs)) {
    const last = merged.at(-1);
    if (last && fromMs <= last.toMs) last.toMs = Math.max(last.toMs, toMs);
    else if (fromMs < toMs) merged.push({ fromMs, toMs });
  }
  return merged;
}
