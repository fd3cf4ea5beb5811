// What the chart may draw, and what it must leave blank.
import type { ShownIncident } from '../../collector/api-types.js';

export type Point = ShownIncident['series'][number];

export interface Gap {
  fromMs: number;
  toMs: number;
  label: string;
}

export interface Mark {
  atMs: number;
  label: string;
}

/** A shorter hole is left blank, but is not worth a label: sparse traffic has them all the time. */
const LABELLED_GAP_STEPS = 10;

export const attemptsOf = (point: Point) => point.firstAttempts + point.extraAttempts;

/** Stretches with no point missing. Each point stands for the `stepMs` that begin at it. */
export function runsOf(series: Point[], stepMs: number): Point[][] {
  const runs: Point[][] = [];
  for (const point of series) {
    const run = runs.at(-1);
    const last = run?.at(-1);
    if (run && last && point.atMs - last.atMs <= stepMs) run.push(point);
    else runs.push([point]);
  }
  return runs;
}

/** The gaps whose cause is `known`, and the long holes that none of those explains. */
export function gapsOf(series: Point[], stepMs: number, known: Gap[]): Gap[] {
  const holes = series.flatMap(({ atMs }, index) => {
    const [fromMs, toMs] = [atMs + stepMs, series[index + 1]?.atMs ?? atMs];
    const isExplained = known.some((gap) => gap.fromMs < toMs && gap.toMs > fromMs);
    return toMs - fromMs >= LABELLED_GAP_STEPS * stepMs && !isExplained
      ? { fromMs, toMs, label: 'no data' }
      : [];
  });
  return [...known, ...holes].sort((a, b) => a.fromMs - b.fromMs);
}

export function marksOf({ startedAtMs }: ShownIncident): Mark[] {
  return [{ atMs: startedAtMs, label: 'began' }];
}
