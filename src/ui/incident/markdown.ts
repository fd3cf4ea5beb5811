// An incident as the start of a postmortem.
import type { IncidentHop, ShownIncident } from '../../collector/api-types.js';
import { formatDuration, formatTimes, formatUtc } from '../../conventions/format.js';
import { plain, prose, section, table } from '../../conventions/markdown.js';
import { retrierText } from '../../conventions/retriers.js';
import type { Ends } from '../map/edges.js';
import { elapsed } from '../time.js';
import {
  adviceTitleOf,
  attemptsOf,
  callersToList,
  causeOf,
  failureShareOf,
  peakOf,
  requestsOf,
  severityOf,
  summaryOf,
  titleOf,
} from './wording.js';

const retrierOf = ({ retrier }: IncidentHop) =>
  retrier ? plain(retrierText(retrier) + (retrier.setting && ` (${retrier.setting})`)) : '–';

export function toMarkdown(incident: ShownIncident, link: string): string {
  const { startedAtMs, detectedAtMs, stoppedAtMs, resolvedAtMs, cutFirst } = incident;
  const edge = ({ caller, callee }: Ends) => `${plain(caller)} → ${plain(callee)}`;
  // No trace of a suspected storm shows a retry, so its edges all read 1×.
  const isMeasured = incident.kind !== 'suspected';
  const hopTable = (hops: ShownIncident['hops'], namesRetriers = false) =>
    table(
      ['Edge', 'Up to', 'Amplification', ...(namesRetriers ? ['Retried by'] : [])],
      hops.map((hop) => [
        edge(hop),
        attemptsOf(hop),
        formatTimes(isMeasured ? hop.amplification : null),
        ...(namesRetriers ? [retrierOf(hop)] : []),
      ]),
      [1, 2],
    );
  const facts = {
    Severity: severityOf(incident).word.toLowerCase(),
    'Root cause': plain(causeOf(incident)),
    Failure: incident.failure && plain(incident.failure),
    'Peak amplification': isMeasured && incident.amplification !== null && peakOf(incident),
    'Arrivals, against their usual rate': incident.growth !== null && formatTimes(incident.growth),
    [`Failing ${requestsOf(incident)}, at peak`]:
      incident.userFailureShare === null ? 'unknown' : failureShareOf(incident),
    Started: formatUtc(startedAtMs),
    Detected: `${formatUtc(detectedAtMs)}, after ${formatDuration(detectedAtMs - startedAtMs)}`,
    Stopped: stoppedAtMs !== null && `${formatUtc(stoppedAtMs)}, after ${elapsed(stoppedAtMs - startedAtMs)}`,
    Resolved: resolvedAtMs === null ? 'not yet' : formatUtc(resolvedAtMs),
    'Cut first': cutFirst && edge(cutFirst),
    'Example trace': plain(incident.exampleTraceId),
    Incident: `<${link}>`,
  };
  const advice = incident.advice.map((text, index) => `${index + 1}. ${prose(text)}`);
  const notes = incident.notes.map((text) => `- ${prose(text)}`);
  const timeline = incident.timeline.map(({ atMs, text }) => `- ${formatUtc(atMs)}: ${prose(text)}`);
  const isRetrierKnown = incident.callers.some(({ retrier }) => retrier);
  const blocks = [
    `# ${plain(titleOf(incident))}`,
    plain(summaryOf(incident)),
    Object.entries(facts)
      .flatMap(([name, value]) => (value ? `- **${name}:** ${value}` : []))
      .join('\n'),
    ...section('## Path', hopTable(incident.hops)),
    ...section('## Callers that retry', hopTable(callersToList(incident), isRetrierKnown)),
    ...section(`## ${adviceTitleOf(incident)}`, advice),
    ...section('## Also worth knowing', notes),
    ...section('## Timeline', timeline),
  ];
  return `${blocks.join('\n\n')}\n`;
}
