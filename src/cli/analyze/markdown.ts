/** The report for a pull request. */

import type { Finding, Retry } from '../../analysis/results.js';
import { formatTimes } from '../../conventions/format.js';
import { plain, section, table } from '../../conventions/markdown.js';
import * as say from './phrases.js';
import type { AnalyzeReport } from './report.js';

export function markdownReport(report: AnalyzeReport, maxChains: number): string {
  const { findings, accepted, chains, retries = [], redeliveries = [] } = report;
  const blocks = [
    `## stormgauge: ${say.findingsHeadline(report)}`,
    say.overview(report),
    ...(findings.length === 0 ? [say.whatWasChecked(report)] : findings.map(finding)),
    ...tableSection(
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
    ...tableSection(
      'Accepted',
      ['Rule', 'Edge', 'Reason'],
      accepted.map(({ rule, caller, callee, reason }) => [rule, `${caller} → ${callee}`, reason]),
    ),
    ...listSection('Work done for callers who had left', report.wastedWork.map(say.wastedWork)),
    ...listSection('Limits of this answer', [...report.caveats, ...report.warnings]),
    ...tableSection('Retries', ['Trace', 'Span', 'Attempt', 'Evidence'], retries.map(retryRow)),
    ...tableSection('Redeliveries', ['Trace', 'Span', 'Delivery', 'Evidence'], redeliveries.map(retryRow)),
  ];
  return `${blocks.join('\n\n')}\n`;
}

function finding(found: Finding): string {
  const { severity, rule, caller, callee, message, evidence, fix, exampleTraceId } = found;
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

function tableSection(title: string, header: string[], rows: string[][]): string[] {
  const cells = rows.map((row) => row.map(plain));
  return section(`### ${title}`, table(header, cells));
}

function listSection(title: string, items: string[]): string[] {
  const lines = items.map((item) => `- ${plain(item)}`);
  return section(`### ${title}`, lines);
}
