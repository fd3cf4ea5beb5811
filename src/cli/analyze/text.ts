/** The report for a terminal or a pipe. */
import type { Chain, Edge, Finding, Hop } from '../../analysis/results.js';
import { formatTimes } from '../../drill/format.js';
import type { Screen } from '../screen.js';
import * as say from './phrases.js';
import type { Report } from './report.js';

const SEVERITY_COLORS = { critical: 'red', warning: 'yellow', info: 'cyan' } as const;
const MAX_INDENTS = 8;

export function printReport(screen: Screen, report: Report, maxChains: number): void {
  const { chains, findings, accepted, retries } = report;
  const { bold, dim } = screen.colors;
  const heading = (title: string) => screen.line(`\n${bold(title)}`);
  const list = (title: string, items: string[]) => {
    if (items.length === 0) return;
    heading(title);
    screen.facts(
      items.map((item) => ['-', item]),
      '  ',
    );
  };

  screen.say(say.overview(report));
  if (chains.length > 0) {
    heading('Chains, worst first');
    screen.say(say.LEGEND, dim);
    const edgeOf = say.edgeFinder(report.edges);
    for (const chain of chains.slice(0, maxChains)) printChain(screen, chain, edgeOf);
    if (chains.length > maxChains) screen.line(`\n  ${say.moreChains(chains.length - maxChains)}`);
  }

  heading(say.verdict(report));
  if (findings.length === 0) screen.say(say.whatWasChecked(report), String, '  ');
  for (const finding of findings) printFinding(screen, finding);
  list(
    'Accepted',
    accepted.map(({ rule, caller, callee, reason }) => `${rule}, ${caller} → ${callee}: ${reason}`),
  );
  list('Work done for callers who had left', report.wastedWork.map(say.wastedWork));
  list('Limits of this answer', report.caveats);

  if (retries?.length) heading(say.counted(retries.length, 'retry', 'retries'));
  // Never wrapped, so that they can be searched line by line.
  for (const { traceId, spanId, attempt, evidence } of retries ?? [])
    screen.line(`  trace ${traceId} span ${spanId} attempt ${attempt}: ${evidence}`);
}

function printChain(screen: Screen, chain: Chain, edgeOf: (hop: Hop) => Edge | undefined): void {
  const { bold, dim } = screen.colors;
  const indent = (depth: number) => '   '.repeat(Math.min(depth, MAX_INDENTS));
  const rows = chain.hops.map((hop, depth) => ({
    name: `  ${indent(depth)}└─ ${hop.callee}`,
    load: formatTimes(hop.amplification).padStart(5),
    facts: say.hopFacts(hop, edgeOf(hop)),
  }));
  const nameWidth = Math.max(...rows.map(({ name }) => name.length));
  const fits = rows.every(({ facts }) => nameWidth + 8 + facts.length <= screen.width);
  screen.line(`\n  ${bold(chain.path[0])}  (worst case ${formatTimes(chain.worstCase)})`);
  for (const [depth, { name, load, facts }] of rows.entries()) {
    if (fits) screen.line(`${name.padEnd(nameWidth)} ${bold(load)}  ${facts}`);
    else {
      screen.line(`${name}  ${bold(load.trim())}`);
      screen.say(facts, dim, `     ${indent(depth)}`);
    }
  }
  if (chain.bestCut) screen.say(say.bestCut(chain), String, '  ');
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
