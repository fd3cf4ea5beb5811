// An incident as the start of a postmortem. Service names come from spans, so every string is escaped.
import type { ShownIncident } from '../../collector/api-types.js';
import { formatDuration, formatTimes } from '../../conventions/format.js';
import { elapsed, utc } from '../time.js';
import {
  attemptsOf,
  callersBeyondPath,
  failureShareOf,
  peakOf,
  requestsOf,
  severityOf,
  summaryOf,
  titleOf,
} from './wording.js';

/** Text that no renderer turns into markup, a link or a mention. */
function plain(text: string): string {
  return text
    .replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, ' ')
    .trim()
    .replace(/[\\`*_[\]|~#$]|^[-+=]|(?<=^\d+)[.)]|:(?=\/\/)|(?<=www)\./gi, '\\$&')
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;')
    .replaceAll('@', '@&#8203;');
}

function section(title: string, lines: string[], header: string[] = []): string[] {
  return lines.length > 0 ? ['', `## ${title}`, '', ...header, ...lines] : [];
}

export function toMarkdown(incident: ShownIncident, link: string): string {
  const { startedAtMs, detectedAtMs, stoppedAtMs, resolvedAtMs, cutFirst } = incident;
  const edge = ({ caller, callee }: { caller: string; callee: string }) =>
    `${plain(caller)} → ${plain(callee)}`;
  // No trace of a suspected storm shows a retry, so its edges all read 1×.
  const isMeasured = incident.kind !== 'suspected';
  const table = (title: string, hops: ShownIncident['hops']) =>
    section(
      title,
      hops.map(
        (hop) =>
          `| ${edge(hop)} | ${attemptsOf(hop)} | ${formatTimes(isMeasured ? hop.amplification : null)} |`,
      ),
      ['| Edge | Up to | Amplification |', '| --- | --: | --: |'],
    );
  const facts = {
    Severity: severityOf(incident).word.toLowerCase(),
    'Root cause': plain(incident.rootCause),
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
    ...table('Callers that retry', callersBeyondPath(incident)),
    ...section(
      'What to do',
      incident.advice.map((text, index) => `${index + 1}. ${plain(text)}`),
    ),
    ...section(
      'Also worth knowing',
      incident.notes.map((text) => `- ${plain(text)}`),
    ),
    ...section(
      'Timeline',
      incident.timeline.map(({ atMs, text }) => `- ${utc(atMs)}: ${plain(text)}`),
    ),
    '',
  ].join('\n');
}
