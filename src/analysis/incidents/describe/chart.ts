/** Keeps an incident's series: the load on its root cause, second by second. */
import { EXTRA_LAG_SECONDS } from '../../activity.js';
import type { Incident } from '../../incident.js';
import type { TrafficLog } from '../../recent/traffic-log.js';
import type { Health } from '../detect/health.js';
import { LATE_SECONDS } from '../thresholds.js';
import { clockOffsetMs } from './skew.js';

type Point = Incident['series'][number];

/** The chart begins this long before the incident. */
const LEAD_MS = 30_000;
/** Late spans may still change the points of this last stretch, so they are drawn again. Older ones are final. */
const OPEN_MS = 60_000;
/** A long incident keeps the first and the last half of this many seconds. */
const MAX_POINTS = 900;
/** The newest points are hidden while they are under this share of the last complete point: their spans may be late. */
const FALL = 0.8;
const MAX_GAPS = 50;

export function chart(incident: Incident, roots: Health[], log: TrafficLog, nowMs: number): void {
  const { series } = incident;
  // Of the time when it was down, the collector has only the spans that exporters sent again. Drawn, they would show a
  // false dip, so the chart is redrawn only from its return.
  const backAtMs = incident.gaps.findLast(({ reason }) => reason === 'collector-down')?.toMs ?? 0;
  const fromMs = Math.max(incident.startedAtMs - LEAD_MS, (series.at(-1)?.atMs ?? 0) - OPEN_MS, backAtMs);
  // In the newest seconds, extra attempts still count as first ones, until the retries above them are reported.
  const untilMs = nowMs - (EXTRA_LAG_SECONDS + 1) * 1000;
  const points = loadOn(incident, roots, log, fromMs, untilMs);
  const place = series.findIndex(({ atMs }) => atMs >= fromMs);
  for (const old of place < 0 ? [] : series.splice(place))
    if (!points.has(old.atMs)) points.set(old.atMs, old);
  series.push(...[...points.values()].sort((a, b) => a.atMs - b.atMs));
  // A fall in the newest seconds is more likely an exporter that has yet to report them than a recovery.
  const whole = series.findLast(({ atMs }) => atMs <= nowMs - (LATE_SECONDS + 2) * 1000);
  if (whole && incident.stoppedAtMs === null) {
    const isShown = (point: Point) => point.atMs < backAtMs || triesAt(point) >= FALL * triesAt(whole);
    series.length = series.findLastIndex(isShown) + 1;
  }
  if (series.length <= MAX_POINTS) return;
  series.splice(MAX_POINTS / 2, series.length - MAX_POINTS);
  const [before, after] = series.slice(MAX_POINTS / 2 - 1) as [Point, Point];
  incident.gaps = incident.gaps.filter(({ reason }) => reason !== 'not-kept');
  noteGap(incident, { fromMs: before.atMs + 1000, toMs: after.atMs, reason: 'not-kept' });
}

export function noteGap(incident: Incident, gap: Incident['gaps'][number]): void {
  incident.gaps = [...incident.gaps, gap].sort((a, b) => a.fromMs - b.fromMs).slice(-MAX_GAPS);
}

const triesAt = ({ firstAttempts, extraAttempts, denied }: Point) => firstAttempts + extraAttempts + denied;

function loadOn(incident: Incident, roots: Health[], log: TrafficLog, fromMs: number, untilMs: number) {
  const points = new Map<number, Point>();
  const pointAt = (atMs: number) => {
    if (atMs < fromMs || atMs > untilMs) return null;
    if (!points.has(atMs)) points.set(atMs, { atMs, firstAttempts: 0, extraAttempts: 0, denied: 0, held: 0 });
    return points.get(atMs);
  };
  const named = log.named([incident.rootCause, ...incident.addresses]);
  const logs = [...new Set([...roots.map((root) => root.log), ...named])];
  for (const { caller, load } of logs.flatMap(({ flowsIn }) => [...flowsIn.values()])) {
    const offsetMs = clockOffsetMs(caller);
    for (const { second, attempts, extraAttempts, denied, held } of load.rows) {
      const point = attempts + denied > 0 && pointAt(second * 1000 + offsetMs);
      if (!point) continue;
      point.firstAttempts += Math.round(attempts - extraAttempts);
      point.extraAttempts += Math.round(extraAttempts);
      point.denied += Math.round(denied);
      point.held += Math.round(held);
    }
  }
  if (logs.some(({ flowsIn }) => flowsIn.size > 0)) return points;
  // An entry service has no traced caller, so its own requests are drawn.
  for (const { volume } of logs)
    for (const { second, all } of volume.rows) {
      const point = pointAt(second * 1000);
      if (point) point.firstAttempts += Math.round(all);
    }
  return points;
}
