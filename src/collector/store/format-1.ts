/** Converts the records that version 0.1 stored into today's shapes. Fields that it did not record are left empty. */
import { blankIncident, type Incident } from '../../analysis/incident.js';
import type { TraceRow } from '../../analysis/results.js';
import type { AlertDelivery } from './records.js';

/** The fields of a trace's row that came later, with their empty values. */
const ROW_FIELDS_SINCE = {
  callee: null,
  heldMs: 0,
  timedOut: false,
  delivery: null,
  unseenRetries: 0,
  folded: 0,
};

type Format1Row = Omit<TraceRow, keyof typeof ROW_FIELDS_SINCE>;

/** The fields that an incident and a notification about it both had. */
type Format1Facts = Pick<
  Incident,
  | 'id'
  | 'status'
  | 'kind'
  | 'severity'
  | 'rootCause'
  | 'startedAtMs'
  | 'detectedAtMs'
  | 'resolvedAtMs'
  | 'summary'
  | 'path'
  | 'amplification'
  | 'userFailureShare'
  | 'cutFirst'
  | 'advice'
  | 'notes'
  | 'exampleTraceId'
> & { hops: { caller: string; callee: string; maxAttempts: number; amplification: number | null }[] };

interface Format1Incident extends Format1Facts {
  edges: { caller: string; callee: string }[];
  timeline: { atMs: number; text: string }[];
  series: { atMs: number; firstAttempts: number; extraAttempts: number; denied: number }[];
  exampleTrace: { traceId: string; rows: Format1Row[]; omitted: number } | null;
}

interface Format1Delivery extends Pick<AlertDelivery, 'id' | 'receiver'> {
  notification: { change: 'opened' | 'escalated' | 'resolved'; atMs: number; incident: Format1Facts };
}

export function upgradeIncident(old: Format1Incident): Incident {
  const trace = old.exampleTrace;
  const seenAtMs = old.resolvedAtMs ?? Math.max(old.detectedAtMs, old.series.at(-1)?.atMs ?? 0);
  const quietSeconds = /no sign of the storm for (\d+) s/.exec(old.timeline.at(-1)?.text ?? '')?.[1] ?? 0;
  const lastFailureAtMs = Math.max(old.startedAtMs, seenAtMs - Number(quietSeconds) * 1000);
  const hops = old.hops.map((hop) => ({ ...hop, kind: 'call' as const, queueSystem: '' }));
  return {
    ...blankIncident(old.id, old.rootCause, old.detectedAtMs),
    ...old,
    alerting: old.kind !== 'contained',
    seenAtMs,
    lastFailureAtMs,
    stoppedAtMs: old.resolvedAtMs === null ? null : lastFailureAtMs,
    hops,
    callers: hops.filter((hop) => hop.maxAttempts > 1).map((hop) => ({ ...hop, amplification: null })),
    amplificationIsFloor: old.summary.includes('its load at least'),
    timeline: old.timeline.map((entry) => ({ ...entry, kind: 'note' })),
    series: old.series.map((point) => ({ ...point, held: 0 })),
    exampleTrace: trace && { ...trace, rows: trace.rows.map((row) => ({ ...ROW_FIELDS_SINCE, ...row })) },
  };
}

export function upgradeDelivery(old: Format1Delivery): AlertDelivery {
  const empty = { edges: [], timeline: [], series: [], exampleTrace: null };
  const incident = upgradeIncident({ ...empty, ...old.notification.incident });
  return { ...old, notification: { ...old.notification, incident } };
}
