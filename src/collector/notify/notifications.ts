/** What there is to tell receivers: a change, a reminder or a test. */
import { blankIncident, type Incident } from '../../analysis/incident.js';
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
 * One notification for each root cause, from its latest incident. An older resolution would clear a new alert with the
 * same labels.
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

export function testNotification(
  status: Incident['status'],
  severity: Incident['severity'],
  startedAtMs: number,
  atMs: number,
): Notification {
  const incident: Incident = {
    ...blankIncident(`test-${startedAtMs.toString(36)}`, 'test', startedAtMs),
    status,
    severity,
    resolvedAtMs: status === 'resolved' ? atMs : null,
    summary: 'This is a test alert from stormgauge. Nothing is wrong.',
    notes: ['Someone ran `stormgauge collect --test-alert` to check that alerts arrive here.'],
  };
  return notificationOf('test', incident, atMs);
}
