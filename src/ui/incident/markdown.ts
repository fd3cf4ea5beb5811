// An incident as the start of a postmortem. Service names come from spans, so every string is escaped.
import type { IncidentHop, ShownIncident } from '../../collector/api-types.js';
import { formatDuration, formatTimes, splitAtCode } from '../../conventions/format.js';
import { retrierText } from '../../conventions/retriers.js';
import { elapsed, utc } from '../time.js';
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

const oneLine = (text: string) => text.replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, ' ').trim();

const escaped = (text: string) =>
  text
    .replace(/[\\`*_[\]|~#$]|^[-+=]|(?<=^\d+)[.)](?= |$)|:(?=\/\/)|(?<=www)\./gi, '\\$&')
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;')
    .replaceAll('@', '@&#8203;');

/** Text that no renderer turns into markup, a link or a mention. */
const plain = (text: string) => escaped(oneLine(text));

/** The same, but with its code kept. Nothing can be escaped inside code, so code with a tag or a mention is plain. */
const prose = (text: string) =>
  splitAtCode(oneLine(text))
    .map((part, index) => (index % 2 && !/[<@]/.test(part) ? `\`${part}\`` : escaped(part)))
    .join('');

const retrierOf = ({ retrier }: IncidentHop) =>
  retrier ? plain(retrierText(retrier) + (retrier.setting && ` (${retrier.setting})`)) : '–';

function section(title: string, lines: string[], header: string[] = []): string[] {
  return lines.length > 0 ? ['', `## ${title}`, '', ...header, ...lines] : [];
}

export function toMarkdown(incident: ShownIncident, link: string): string {
  const { startedAtMs, detectedAtMs, stoppedAtMs, resolvedAtMs, cutFirst } = incident;
  const edge = ({ caller, callee }: { caller: string; callee: string }) =>
    `${plain(caller)} → ${plain(callee)}`;
  // No trace of a suspected storm shows a retry, so its edges all read 1×.
  const isMeasured = incident.kind !== 'suspected';
  const table = (title: string, hops: ShownIncident['hops'], namesRetriers = false) =>
    section(
      title,
      hops.map((hop) => {
        const load = formatTimes(isMeasured ? hop.amplification : null);
        return `| ${edge(hop)} | ${attemptsOf(hop)} | ${load} |${namesRetriers ? ` ${retrierOf(hop)} |` : ''}`;
      }),
      [
        `| Edge | Up to | Amplification |${namesRetriers ? ' Retried by |' : ''}`,
        `| --- | --: | --: |${namesRetriers ? ' --- |' : ''}`,
      ],
    );
  const facts = {
    Severity: severityOf(incident).word.toLowerCase(),
    'Root cause': plain(causeOf(incident)),
    Failure: incident.failure && plain(incident.failure),
    'Peak amplification': isMeasured && incident.amplification !== null && peakOf(incident),
    'Arrivals, against their usual rate': incident.growth !== null && formatTimes(incident.growth),
    [`Failing ${requestsOf(incident)}, at peak`]:
      incident.userFailureShare === null ? 'unknown' : failureShareOf(incident),
    Started: utc(startedAtMs),
    Detected: `${utc(detectedAtMs)}, after ${formatDuration(detectedAtMs - startedAtMs)}`,
    Stopped: stoppedAtMs !== null && `${utc(stoppedAtMs)}, after ${elapsed(stoppedAtMs - startedAtMs)}`,
    Resolved: resolvedAtMs === null ? 'not yet' : utc(resolvedAtMs),
    'Cut first': cutFirst && edge(cutFirst),
    'Example trace': plain(incident.exampleTraceId),
    Incident: `<${link}>`,
  };
  return [
    `# ${plain(titleOf(incident))}`,
    '',
    plain(summaryOf(incident)),
    '',
    ...Object.entries(facts).flatMap(([name, value]) => (value ? `- **${name}:** ${value}` : [])),
    ...table('Path', incident.hops),
    ...table(
      'Callers that retry',
      callersToList(incident),
      incident.callers.some(({ retrier }) => retrier),
    ),
    ...section(
      adviceTitleOf(incident),
      incident.advice.map((text, index) => `${index + 1}. ${prose(text)}`),
    ),
    ...section(
      'Also worth knowing',
      incident.notes.map((text) => `- ${prose(text)}`),
    ),
    ...section(
      'Timeline',
      incident.timeline.map(({ atMs, text }) => `- ${utc(atMs)}: ${prose(text)}`),
    ),
    '',
  ].join('\n');
}
