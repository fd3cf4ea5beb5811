/** The report for a pull request. */

import type { Finding, Retry } from '../../analysis/results.js';
import { formatTimes } from '../../conventions/format.js';
import { inert } from '../messages.js';
import * as say from './phrases.js';
import type { AnalyzeReport } from './report.js';

export function markdownReport(report: AnalyzeReport, maxChains: number): string {
  const { findings, accepted, chains, retries = [], redeliveries = [] } = report;
  const blocks = [
    `## stormgauge: ${say.verdict(report)}`,
    say.overview(report),
    ...(findings.length === 0 ? [say.whatWasChecked(report)] : findings.map(finding)),
    ...table(
      'Chains, worst first',
      ['Chain', 'Most attempts per hop', 'Amplification', 'Worst case', 'Best change'],
      chains
        .slice(0, maxChains)
        .map((chain) => [
          chain.path.join(' → '),
          chain.hops.map((hop) => hop.maxAttempts).join(', '),
          formatTimes(chain.amplification),
          formatTimes(chain.worstCase),
          say.bestCut(chain),
        ]),
    ),
    ...(chains.length > maxChains ? [say.moreChains(chains.length - maxChains)] : []),
    ...(chains.length > 0 ? [say.LEGEND] : []),
    ...table(
      'Accepted',
      ['Rule', 'Edge', 'Reason'],
      accepted.map(({ rule, caller, callee, reason }) => [rule, `${caller} → ${callee}`, reason]),
    ),
    ...list('Work done for callers who had left', report.wastedWork.map(say.wastedWork)),
    ...list('Limits of this answer', [...report.caveats, ...report.warnings]),
    ...table('Retries', ['Trace', 'Span', 'Attempt', 'Evidence'], retries.map(retryRow)),
    ...table('Redeliveries', ['Trace', 'Span', 'Delivery', 'Evidence'], redeliveries.map(retryRow)),
  ];
  return `${blocks.join('\n\n')}\n`;
}

function finding({
  severity,
  rule,
  caller,
  callee,
  message,
  evidence,
  fix,
  exampleTraceId,
}: Finding): string {
  return [
    `### ${severity}: \`${rule}\`, ${plain(`${caller} → ${callee}`)}\n`,
    `- **Problem:** ${plain(message)}`,
    `- **Evidence:** ${plain(evidence)}`,
    `- **Fix:** ${plain(fix)}`,
    `- **Example trace:** \`${exampleTraceId}\``,
  ].join('\n');
}

function retryRow({ traceId, spanId, attempt, evidence }: Retry): string[] {
  return [traceId, spanId, `${attempt}`, evidence];
}

function table(title: string, header: string[], rows: string[][]): string[] {
  if (rows.length === 0) return [];
  const lines = [header, header.map(() => '---'), ...rows].map((row) => `| ${row.map(plain).join(' | ')} |`);
  return [`### ${title}`, lines.join('\n')];
}

function list(title: string, items: string[]): string[] {
  return items.length === 0 ? [] : [`### ${title}`, items.map((item) => `- ${plain(item)}`).join('\n')];
}

/** A name from a trace must not become markup, a link or a mention. */
function plain(text: string): string {
  return inert(text)
    .replace(/[\\`*_[\]|~#$]|:(?=\/\/)|(?<=www)\./gi, '\\$&')
    .replace(/[&<>]/g, (char) => `&#${char.charCodeAt(0)};`)
    .replaceAll('@', '@&#8203;');
}
