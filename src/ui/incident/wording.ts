// What the page and the Markdown copy both say about an incident.
import type { BriefIncident, LiveEdge } from '../../collector/api-types.js';
import { counted, formatShare, formatTimes } from '../../conventions/format.js';
import type { Tone } from '../elements.js';

const TITLES = {
  storm: 'Retry storm on',
  suspected: 'Suspected retry storm on',
  contained: 'Contained failure of',
};

/** `rootCause` is fixed when an incident opens, and gives its title. Later spans may show a `deeperCause` below it. */
export const causeOf = ({ deeperCause, rootCause }: BriefIncident) => deeperCause ?? rootCause;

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

/** The summary is in the present tense ("db is failing"), so a resolved incident's needs a prefix. */
export function summaryOf({ status, summary }: BriefIncident): string {
  return status === 'resolved' ? `At the time: ${summary}` : summary;
}

export const adviceTitleOf = ({ status }: BriefIncident) => (status === 'firing' ? 'What to do' : 'Advice');

const atLeast = (isFloor: boolean, figure: string) => (isFloor ? `at least ${figure}` : figure);

export const peakOf = ({ amplification, amplificationIsFloor }: BriefIncident) =>
  atLeast(amplificationIsFloor, formatTimes(amplification));

export const failureShareOf = ({ userFailureShare, userFailureShareIsFloor }: BriefIncident) =>
  atLeast(userFailureShareIsFloor, formatShare(userFailureShare));

export const requestsOf = ({ affected }: BriefIncident) =>
  affected === 'jobs' ? 'background jobs' : 'user requests';

export function attemptsOf({ kind, maxAttempts }: Pick<LiveEdge, 'kind' | 'maxAttempts'>): string {
  if (kind === 'delivery')
    return maxAttempts > 1 ? counted(maxAttempts, 'delivery', 'deliveries') : 'no redelivery seen';
  return maxAttempts > 1 ? counted(maxAttempts, 'attempt') : 'no retry seen';
}

/** The callers that retry, unless the drawing of the path already shows all that is known of them. */
export function callersToList({ callers, hops }: BriefIncident): BriefIncident['callers'] {
  const isOnPath = callers.every(({ caller, callee }) =>
    hops.some((hop) => hop.caller === caller && hop.callee === callee),
  );
  return isOnPath && !callers.some(({ retrier }) => retrier) ? [] : callers;
}
