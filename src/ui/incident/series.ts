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

/** Each point stands for the second that begins at it. */
export const STEP_MS = 1000;
/** A shorter hole is left blank, but is not worth a label: sparse traffic has them all the time. */
const LABELLED_GAP_MS = 10_000;
const ORDER_EFFECT_MS = 5000;

const GAP_LABELS = { 'collector-down': 'collector down', 'not-kept': 'not kept' };
/** By the kind of a timeline's entry. */
const MARK_LABELS: Record<string, string> = {
  protect: 'protect',
  order: 'order',
  undo: 'order ends',
  relapsed: 'relapsed',
};

export const loadOf = (point: Point) => point.firstAttempts + point.extraAttempts;

/** Stretches with no point missing. */
export function runsOf(series: Point[]): Point[][] {
  const runs: Point[][] = [];
  for (const point of series) {
    const run = runs.at(-1);
    const last = run?.at(-1);
    if (run && last && point.atMs - last.atMs <= STEP_MS) run.push(point);
    else runs.push([point]);
  }
  return runs;
}

/** The gaps whose cause is known, and the long holes that none of those explains. */
export function gapsOf({ series, gaps }: ShownIncident): Gap[] {
  const known = gaps.map(({ fromMs, toMs, reason }) => ({ fromMs, toMs, label: GAP_LABELS[reason] }));
  const holes = series.flatMap(({ atMs }, index) => {
    const [fromMs, toMs] = [atMs + STEP_MS, series[index + 1]?.atMs ?? atMs];
    const isExplained = known.some((gap) => gap.fromMs < toMs && gap.toMs > fromMs);
    return toMs - fromMs >= LABELLED_GAP_MS && !isExplained ? { fromMs, toMs, label: 'no data' } : [];
  });
  return [...known, ...holes].sort((a, b) => a.fromMs - b.fromMs);
}

export function marksOf({ startedAtMs, stoppedAtMs, resolvedAtMs, timeline }: ShownIncident): Mark[] {
  // Spans show an order at work just as they show `protect`.
  const isByOrder = (atMs: number) =>
    timeline.some((entry) => entry.kind === 'order' && Math.abs(atMs - entry.atMs) <= ORDER_EFFECT_MS);
  const events = timeline.flatMap(({ atMs, kind = '' }) => {
    if (kind === 'protect' && isByOrder(atMs)) return [];
    const label = MARK_LABELS[kind];
    // An order may begin long before the incident or lapse long after it, and would squeeze the rest.
    return label && atMs >= startedAtMs && atMs <= (resolvedAtMs ?? atMs) ? { atMs, label } : [];
  });
  const stop = stoppedAtMs === null ? [] : [{ atMs: stoppedAtMs, label: 'stopped' }];
  return [{ atMs: startedAtMs, label: 'began' }, ...events, ...stop].sort((a, b) => a.atMs - b.atMs);
}
