/** What there is to tell receivers: a change, or a reminder. */
import type { Incident } from '../../analysis/incident.js';
import type { Notification } from '../store/records.js';

const REPEAT_RESOLVED_MS = 5 * 60_000;

export function notificationOf(
  change: Notification['change'],
  incident: Incident,
  atMs: number,
): Notification {
  const { series: _series, exampleTrace: _trace, timeline: _timeline, edges: _edges, ...rest } = incident;
  return { change, atMs, incident: structuredClone(rest) };
}

/**
 * What to repeat to a receiver that forgets alerts. Only the latest incident of each root cause is repeated, since the
 * resolution of an older one has the same labels, and would clear the new alert.
 */
export function reminders(firingThenNewest: Incident[], nowMs: number): Notification[] {
  const latest = new Map<string, Notification>();
  for (const incident of firingThenNewest) {
    const { alerting, rootCause, resolvedAtMs } = incident;
    const atMs = resolvedAtMs ?? nowMs;
    if (!alerting || latest.has(rootCause) || nowMs - atMs > REPEAT_RESOLVED_MS) continue;
    latest.set(rootCause, notificationOf(resolvedAtMs === null ? 'opened' : 'resolved', incident, atMs));
  }
  return [...latest.values()];
}
