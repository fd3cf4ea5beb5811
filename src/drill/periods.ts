/** A stretch of a run's time. It includes its start, and not its end. */
export interface Period {
  fromMs: number;
  toMs: number;
}

export function includes({ fromMs, toMs }: Period, atMs: number): boolean {
  return fromMs <= atMs && atMs < toMs;
}

/** The same time as periods that neither overlap nor touch, in order. */
export function mergePeriods(periods: readonly Period[]): Period[] {
  const merged: Period[] = [];
  for (const { fromMs, toMs } of periods.toSorted((a, b) => a.fromMs - b.fromMs)) {
    const last = merged.at(-1);
    if (last && fromMs <= last.toMs) last.toMs = Math.max(last.toMs, toMs);
    else if (fromMs < toMs) merged.push({ fromMs, toMs });
  }
  return merged;
}
