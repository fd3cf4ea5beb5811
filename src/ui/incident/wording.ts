// What the page and the Markdown copy both say about an incident.
import type { ListedIncident } from '../../collector/api-types.js';
import type { Tone } from '../elements.js';

const TITLES = {
  storm: 'Retry storm on',
  suspected: 'Suspected retry storm on',
  contained: 'Contained failure of',
};

export function titleOf({ kind, rootCause }: ListedIncident): string {
  return `${TITLES[kind]} ${rootCause}`;
}

export function stateOf({ status, kind, severity }: ListedIncident): { word: string; tone: Tone } {
  if (status === 'resolved') return { word: 'Resolved', tone: 'good' };
  if (kind === 'contained') return { word: 'Contained', tone: 'info' };
  return { word: severity === 'critical' ? 'Critical' : 'Warning', tone: severity };
}

/** The collector writes its summary in the present tense, which would alarm once the storm is over. */
export function summaryOf({ status, summary }: ListedIncident): string {
  return status === 'resolved' ? `At the time: ${summary}` : summary;
}
