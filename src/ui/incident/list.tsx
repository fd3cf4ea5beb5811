import type { BriefIncident } from '../../collector/api-types.js';
import { Badge } from '../elements.js';
import { usePaged } from '../paging.js';
import { href } from '../routes.js';
import { dateAndClock, elapsed } from '../time.js';
import { mostUrgentFirst } from './urgency.js';
import { severityOf, stateOf, summaryOf, titleOf } from './wording.js';

interface Props {
  incident: BriefIncident;
  nowMs: number;
}

/** A storm lasts until its last failure, however long the collector then waits to be sure. */
function durationOf(
  { status, startedAtMs, stoppedAtMs, lastFailureAtMs }: BriefIncident,
  nowMs: number,
): string {
  const began = dateAndClock(startedAtMs);
  if (status === 'firing' && stoppedAtMs === null)
    return `For ${elapsed(nowMs - startedAtMs)}, since ${began}`;
  const lasted = `Lasted ${elapsed((stoppedAtMs ?? lastFailureAtMs) - startedAtMs)}, from ${began}`;
  return status === 'firing' ? `${lasted}. No failure since, and open until that is sure.` : lasted;
}

export function IncidentState({ incident, nowMs }: Props) {
  const { word, tone } = severityOf(incident);
  return (
    <p class="state">
      {incident.status === 'resolved' && <Badge tone="good">Resolved</Badge>}
      <Badge tone={tone}>{word}</Badge>
      {incident.acknowledged && <Badge tone="info">Acknowledged</Badge>}
      {incident.silenced && <Badge tone="info">Silenced</Badge>}
      <span>{durationOf(incident, nowMs)}</span>
    </p>
  );
}

interface ListProps {
  incidents: BriefIncident[];
  nowMs: number;
  pageSize: number;
}

export function IncidentList({ incidents, nowMs, pageSize }: ListProps) {
  const [shown, more] = usePaged('incidents', mostUrgentFirst(incidents), pageSize);
  if (incidents.length === 0) return null;
  return (
    <>
      {' '}
      <div class="stack">
        {shown.map((incident) => (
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
        ))}
      </div>
      {more}
    </>
  );
}
