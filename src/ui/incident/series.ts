// What an incident's chart draws, and what it must leave blank.
import type { ShownIncident } from '../../collector/api-types.js';
import { type Band, type Mark, type Series, STEP_MS } from '../chart/series.js';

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

/** Tries that agents denied or delayed. */
const INTERVENTIONS = [
  { label: 'denied', style: 'good dashed' },
  { label: 'held', style: 'warning dotted' },
] as const;

export function loadSeriesOf({ series }: ShownIncident): Series[] {
  const first = series.map(({ atMs, firstAttempts }) => ({ atMs, value: firstAttempts }));
  const extra = series.map(({ atMs, firstAttempts: base, extraAttempts: value }) => ({ atMs, base, value }));
  return [
    { label: 'extra', style: 'critical block', steps: extra },
    { label: 'first', style: 'info block', steps: first },
    ...INTERVENTIONS.map((line) => ({
      ...line,
      steps: series.map((point) => ({ atMs: point.atMs, value: point[line.label] })),
    })).filter(({ steps }) => steps.some(({ value }) => value > 0)),
  ];
}

/** The busiest second since the onset. The series begins earlier, and may hold the end of an earlier storm. */
export function peakAtMsOf({ series, startedAtMs }: ShownIncident): number | undefined {
  return series
    .filter(({ atMs }) => atMs + STEP_MS > startedAtMs)
    .sort((a, b) => b.firstAttempts + b.extraAttempts - a.firstAttempts - a.extraAttempts)[0]?.atMs;
}

/** The gaps whose cause is known, and the long holes that none of those explains. */
export function gapsOf({ series, gaps }: ShownIncident): Band[] {
  const known = gaps.map(({ fromMs, toMs, reason }) => ({ fromMs, toMs, label: GAP_LABELS[reason] }));
  const holes = series.flatMap(({ atMs }, index) => {
    const [fromMs, toMs] = [atMs + STEP_MS, series[index + 1]?.atMs ?? atMs];
    const isExplained = known.some((gap) => gap.fromMs < toMs && gap.toMs > fromMs);
    return toMs - fromMs >= LABELLED_GAP_MS && !isExplained ? { fromMs, toMs, label: 'no data' } : [];
  });
  return [...known, ...holes].sort((a, b) => a.fromMs - b.fromMs).map((gap) => ({ ...gap, kind: 'gap' }));
}

export function marksOf({ startedAtMs, stoppedAtMs, resolvedAtMs, timeline }: ShownIncident): Mark[] {
  // The denials that an order causes also put a `protect` entry in the timeline. Only the order gets a mark.
  const isByOrder = (atMs: number) =>
    timeline.some((entry) => entry.kind === 'order' && Math.abs(atMs - entry.atMs) <= ORDER_EFFECT_MS);
  const events = timeline.flatMap(({ atMs, kind = '' }) => {
    if (kind === 'protect' && isByOrder(atMs)) return [];
    const label = MARK_LABELS[kind];
    // An order may begin long before the incident or lapse long after it. A mark there would stretch the time axis.
    return label && atMs >= startedAtMs && atMs <= (resolvedAtMs ?? atMs) ? { atMs, label } : [];
  });
  const stop = stoppedAtMs === null ? [] : [{ atMs: stoppedAtMs, label: 'stopped' }];
  return [{ atMs: startedAtMs, label: 'began' }, ...events, ...stop].sort((a, b) => a.atMs - b.atMs);
}
