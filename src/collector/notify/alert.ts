/** A notification as the alerts that every receiver starts from. Labels are an alert's identity. */
import {
  amplificationOf,
  attemptsOf,
  edgeText,
  failureShareOf,
  lastedText,
} from '../../analysis/incidents/describe/wording.js';
import { formatTimes } from '../../conventions/format.js';
import { retrierText } from '../../conventions/retriers.js';
import type { Notification } from '../store/records.js';

export interface Alert {
  status: 'firing' | 'resolved';
  labels: { alertname: string; root_cause: string; severity: 'warning' | 'critical' };
  annotations: Record<string, string> & { summary: string; description: string; incident_id: string };
  startsAtMs: number;
  /** When it resolved. */
  endsAtMs: number | null;
  /** The incident's page. */
  link: string;
}

/** An escalation is two alerts: the critical one, then the end of the warning that it replaces. */
export function alertsOf({ change, atMs, incident }: Notification, externalUrl: string): Alert[] {
  const alert = (status: Alert['status'], severity = incident.severity): Alert => ({
    status,
    labels: {
      alertname: change === 'test' ? 'StormgaugeTest' : 'RetryStorm',
      root_cause: plain(incident.rootCause),
      severity,
    },
    annotations: annotationsOf(incident),
    startsAtMs: incident.startedAtMs,
    endsAtMs: status === 'resolved' ? Math.max(atMs, incident.startedAtMs + 1) : null,
    link: `${externalUrl}/${change === 'test' ? '' : `#/incidents/${encodeURIComponent(incident.id)}`}`,
  });
  if (change === 'escalated') return [alert('firing'), alert('resolved', 'warning')];
  return [alert(incident.status)];
}

function annotationsOf(incident: Notification['incident']): Alert['annotations'] {
  const { amplification, userFailureShare, cutFirst, hops, callers, path, stoppedAtMs } = incident;
  const failing = incident.affected === 'jobs' ? 'Job runs failing' : 'User requests failing';
  const multipliers = callers.map(
    (edge) =>
      `${edgeText(edge)} ${edge.amplification ? `${formatTimes(edge.amplification)} ` : ''}(up to ${attemptsOf(edge)})`,
  );
  const retriers = callers.flatMap(({ caller, retrier }) =>
    retrier?.by === 'application'
      ? `${retrierText(retrier)} in ${caller}${retrier.setting && ` (${retrier.setting})`}`
      : [],
  );
  const facts: [key: string, title: string, value: string | false | null | undefined][] = [
    ['failure', 'Failure', incident.failure],
    ['chain', 'Chain', [path[0], ...hops.map((hop) => `${hop.callee} (${attemptsOf(hop)})`)].join(' → ')],
    ['amplification', 'Amplification', amplification !== null && amplificationOf(incident)],
    ['callers', 'Callers that retry', multipliers.join(', ')],
    ['retried_by', 'Retried by', retriers.join(', ')],
    [
      incident.affected === 'jobs' ? 'job_failure_share' : 'user_failure_share',
      failing,
      userFailureShare !== null && failureShareOf(incident),
    ],
    ['duration', 'Lasted', stoppedAtMs !== null && lastedText(incident)],
    ['cut_first', 'Cut retries first on', cutFirst && `${cutFirst.caller} → ${cutFirst.callee}`],
    ['example_trace_id', 'Example trace', incident.exampleTraceId],
  ];
  const known = facts.flatMap(([key, title, value]) => (value ? [{ key, title, value: plain(value) }] : []));
  const paragraphs = [
    known.map(({ title, value }) => `${title}: ${value}`),
    incident.notes.map(plain),
    incident.advice.map((step, index) => `${index + 1}. ${plain(step)}`),
  ];
  return {
    summary: plain(incident.summary),
    description: paragraphs.flatMap((lines) => (lines.length > 0 ? [lines.join('\n')] : [])).join('\n\n'),
    ...Object.fromEntries(known.map(({ key, value }) => [key, value])),
    kind: incident.kind,
    incident_id: incident.id,
  };
}

/** A service's name must not start a line of its own, or steer a terminal. */
function plain(text: string): string {
  return text.replace(/[\p{Cc}\p{Cs}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu, '\ufffd');
}

/** PagerDuty and Opsgenie do not page again for a key that is already open, so the key includes the severity. */
export function keyOf({ annotations, labels }: Alert): string {
  return `stormgauge-${annotations.incident_id}-${labels.severity}`;
}

/** Cuts to a number of UTF-16 units, between whole characters. */
export function clip(text: string, limit: number): string {
  return text.length <= limit ? text : `${text.slice(0, limit - 1).replace(/\p{Cs}$/u, '')}…`;
}
