/** The report for a terminal or a pipe. */

import type { Finding, Retry } from '../../analysis/results.js';
import { counted } from '../../conventions/format.js';
import type { Screen } from '../screen.js';
import { printChains } from './chain-tree.js';
import * as say from './phrases.js';
import type { AnalyzeReport } from './report.js';

const SEVERITY_COLORS = { critical: 'red', warning: 'yellow', info: 'cyan' } as const;

export function printReport(screen: Screen, report: AnalyzeReport, maxChains: number): void {
  const { chains, findings, accepted, retries = [], redeliveries = [] } = report;
  const { dim } = screen.colors;

  screen.say(say.overview(report));
  if (chains.length > 0) {
    screen.heading('Chains, worst first');
    screen.say(say.LEGEND, dim);
    printChains(screen, chains.slice(0, maxChains), report.edges);
    if (chains.length > maxChains) {
      screen.line();
      screen.say(say.moreChains(chains.length - maxChains), String, '  ');
    }
  }

  screen.heading(say.findingsHeadline(report));
  if (findings.length === 0) screen.say(say.whatWasChecked(report), String, '  ');
  for (const finding of findings) printFinding(screen, finding);
  screen.list(
    'Accepted',
    accepted.map(({ rule, caller, callee, reason }) => `${rule}, ${caller} → ${callee}: ${reason}`),
  );
  screen.list('Work done for callers who had left', report.wastedWork.map(say.wastedWork));
  screen.list('Limits of this answer', report.caveats);

  printRetries(screen, counted(retries.length, 'retry', 'retries'), 'attempt', retries);
  printRetries(screen, counted(redeliveries.length, 'redelivery', 'redeliveries'), 'delivery', redeliveries);
}

function printRetries(screen: Screen, heading: string, unit: string, retries: Retry[]): void {
  if (retries.length > 0) screen.heading(heading);
  // Never wrapped, so that they can be searched line by line.
  for (const { traceId, spanId, attempt, evidence } of retries)
    screen.line(`  trace ${traceId} span ${spanId} ${unit} ${attempt}: ${evidence}`);
}

function printFinding(screen: Screen, finding: Finding): void {
  const { severity, rule, caller, callee } = finding;
  screen.line();
  screen.say(`${severity}: ${rule}, ${caller} → ${callee}`, screen.colors[SEVERITY_COLORS[severity]], '  ');
  screen.facts(
    [
      ['Problem', finding.message],
      ['Evidence', finding.evidence],
      ['Fix', finding.fix],
      ['Trace', finding.exampleTraceId],
    ],
    '    ',
  );
}
