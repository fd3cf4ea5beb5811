import type { ListedIncident } from '../../collector/api-types.js';
import { Badge, usePaged } from '../elements.js';
import { dateAndClock, elapsed } from '../format.js';
import { href } from '../routes.js';
import { stateOf, summaryOf, titleOf } from './wording.js';

interface Props {
  incident: ListedIncident;
  nowMs: number;
}

export function IncidentState({ incident, nowMs }: Props) {
  const { word, tone } = stateOf(incident);
  const { startedAtMs, resolvedAtMs } = incident;
  return (
    <p class="state">
      <Badge tone={tone}>{word}</Badge>
      <span>
        {resolvedAtMs === null
          ? `For ${elapsed(nowMs - startedAtMs)}, since ${dateAndClock(startedAtMs)}`
          : `Lasted ${elapsed(resolvedAtMs - startedAtMs)}, from ${dateAndClock(startedAtMs)}`}
      </span>
    </p>
  );
}

export function IncidentList({ incidents, nowMs }: { incidents: ListedIncident[]; nowMs: number }) {
  const [shown, more] = usePaged(incidents, 10);
  if (incidents.length === 0) return null;
  return (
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
      {more}
    </div>
  );
}
