import type { BriefIncident } from '../../collector/api-types.js';

function urgency({ status, kind, severity }: BriefIncident): number {
  if (status === 'resolved') return 0;
  if (severity === 'critical') return 3;
  return kind === 'contained' ? 1 : 2;
}

/**
 * Open before resolved, the gravest of the open first, and then the newest. Rates play no part, so that the
 * list does not reorder at each poll.
 */
export function mostUrgentFirst(incidents: BriefIncident[]): BriefIncident[] {
  return incidents.toSorted((a, b) => urgency(b) - urgency(a) || b.startedAtMs - a.startedAtMs);
}
