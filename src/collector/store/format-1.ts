/** Records as version 0.1 wrote them, and how they read today. What it did not record is left empty. */
import type { Incident } from '../../analysis/incident.js';
import type { TraceRow } from '../../analysis/results.js';
import type { Delivery } from './records.js';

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

interface Format1Delivery extends Pick<Delivery, 'id' | 'receiver'> {
  notification: { change: 'opened' | 'escalated' | 'resolved'; atMs: number; incident: Format1Facts };
}

export function upgradeIncident(old: Format1Incident): Incident {
  const trace = old.exampleTrace;
  return {
    ...old,
    exampleTrace: trace && { ...trace, rows: trace.rows.map((row) => ({ ...ROW_FIELDS_SINCE, ...row })) },
  };
}

export function upgradeDelivery(old: Format1Delivery): Delivery {
  const empty = { edges: [], timeline: [], series: [], exampleTrace: null };
  const incident = upgradeIncident({ ...empty, ...old.notification.incident });
  return { ...old, notification: { ...old.notification, incident } };
}
