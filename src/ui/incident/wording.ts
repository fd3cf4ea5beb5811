// What the page and the Markdown copy both say about an incident.
import type { BriefIncident } from '../../collector/api-types.js';
import type { Tone } from '../elements.js';

const TITLES = {
  storm: 'Retry storm on',
  suspected: 'Suspected retry storm on',
  contained: 'Contained failure of',
};

export function titleOf({ kind, rootCause }: BriefIncident): string {
  return `${TITLES[kind]} ${rootCause}`;
}

interface Label {
  word: string;
  tone: Tone;
}

export function severityOf({ kind, severity }: BriefIncident): Label {
  if (severity === 'critical') return { word: 'Critical', tone: 'critical' };
  return kind === 'contained' ? { word: 'Contained', tone: 'info' } : { word: 'Warning', tone: 'warning' };
}

export function stateOf(incident: BriefIncident): Label {
  return incident.status === 'resolved' ? { word: 'Resolved', tone: 'good' } : severityOf(incident);
}

/** The collector writes its summary in the present tense, which would alarm once the storm is over. */
export function summaryOf({ status, summary }: BriefIncident): string {
  return status === 'resolved' ? `At the time: ${summary}` : summary;
}
