import type { BriefIncident } from '../../collector/api-types.js';
import { Badge } from '../elements.js';
import { Paged } from '../paging.js';
import { href } from '../routes.js';
import { useOverview } from '../status.js';
import { dateAndClock, elapsed } from '../time.js';
import { mostUrgentFirst } from './urgency.js';
import { severityOf, stateOf, summaryOf, titleOf } from './wording.js';

/** A storm's length ends at its last failure. It leaves out the time that the collector then waits before resolving. */
function durationOf(incident: BriefIncident, nowMs: number): string {
  const { status, startedAtMs, stoppedAtMs, lastFailureAtMs } = incident;
  const began = dateAndClock(startedAtMs);
  if (status === 'firing' && stoppedAtMs === null)
    return `For ${elapsed(nowMs - startedAtMs)}, since ${began}`;
  const lasted = `Lasted ${elapsed((stoppedAtMs ?? lastFailureAtMs) - startedAtMs)}, from ${began}`;
  return status === 'firing' ? `${lasted}. No failure since, and open until that is sure.` : lasted;
}

export function IncidentState({ incident, nowMs }: { incident: BriefIncident; nowMs: number }) {
  const { word, tone } = severityOf(incident);
  return (
    <p class="state hint">
      {incident.status === 'resolved' && <Badge tone="good">Resolved</Badge>}
      <Badge tone={tone}>{word}</Badge>
      {incident.acknowledged && <Badge tone="info">Acknowledged</Badge>}
      {incident.silenced && <Badge tone="info">Silenced</Badge>}
      <span>{durationOf(incident, nowMs)}</span>
    </p>
  );
}

export function IncidentList({ incidents, pageSize }: { incidents: BriefIncident[]; pageSize: number }) {
  const { nowMs } = useOverview().status;
  return (
    <Paged name="incidents" items={mostUrgentFirst(incidents)} pageSize={pageSize} class="stack">
      {(incident) => (
        <a
          key={incident.id}
          href={href('incidents', incident.id)}
          class={`card incident ${stateOf(incident).tone} ${incident.status}`}
        >
          <div>
            <IncidentState incident={incident} nowMs={nowMs} />
            <h2>{titleOf(incident)}</h2>
            <p>{summaryOf(incident)}</p>
          </div>
          <span class="open">{incident.status === 'firing' ? 'See what to do' : 'Details'} →</span>
        </a>
      )}
    </Paged>
  );
}
