/** A drill's result as one HTML page. */

import type { Finding } from '../../analysis/results.js';
import { counted, formatDuration, formatShare, formatTimes, formatUtc } from '../../conventions/format.js';
import { formatRecovery } from '../recovery.js';
import { chart } from '../report/chart.js';
import { type HtmlContent, html, withCode } from '../report/html.js';
import { badge, columns, facts, note, renderPage, section, table, tiles, warnings } from '../report/page.js';
import type { Second } from '../score.js';
import type { Expectation } from './expectations.js';
import type { DrillResult, FaultResult, Traces } from './result.js';
import {
  describePeak,
  describeSetup,
  isLast,
  MAX_CHAINS_SHOWN,
  moreChains,
  namedFaults,
  OBSERVATIONS,
  phaseTable,
  USERS_COUNT_ON_ARRIVAL,
} from './wording.js';

const VERDICTS = {
  passed: { text: 'Passed', tone: 'good' },
  failed: { text: 'Failed', tone: 'critical' },
  measured: { text: 'No expectations', tone: 'info' },
  interrupted: { text: 'Interrupted', tone: 'info' },
} as const;

export function renderDrillReport(result: DrillResult): string {
  const { header, rows } = phaseTable(result);
  const outcomes = Object.entries(result.outcomes).map(
    ([outcome, users]) => `${outcome} (${counted(users, 'user')})`,
  );
  const expectations = result.expectations.map(({ expected, measured, met }) => [
    expected,
    measured,
    met ? badge('Met', 'good') : badge('Missed', 'critical'),
  ]);
  return renderPage({
    kind: `stormgauge drill · ${formatUtc(result.startedAtMs)}`,
    title: result.name,
    verdict: VERDICTS[result.verdict],
    lead: describeSetup(result),
    body: [
      warnings(result.warnings),
      headline(result),
      expectations.length > 0 &&
        section('Expectations', table(['Expected', 'Measured', 'Result'], expectations)),
      section('Timeline', charts(result)),
      section('How the callers behaved', behaviour(result)),
      section(
        'Phases',
        table(header, rows),
        outcomes.length > 0 && note(`What users got: ${outcomes.join(', ')}.`),
      ),
      result.traces?.spans ? fromTraces(result.traces) : null,
    ],
  });
}

function headline(result: DrillResult): HtmlContent {
  const { baseline } = result.phases;
  const faults = namedFaults(result);
  const isOnly = faults.length === 1;
  // Expectations are judged over all faults together, so they colour the figures of a lone fault only.
  const tone = (key: Expectation['key']) => {
    const expectation = isOnly ? result.expectations.find((one) => one.key === key) : undefined;
    return expectation && (expectation.met ? 'good' : 'critical');
  };
  const before = isOnly ? 'before the fault' : 'before any fault';
  return faults.map((fault, i) => {
    const figures = tiles([
      {
        label: 'Amplification in the fault',
        value: formatTimes(fault.amplification),
        note: isOnly ? describePeak(result) : `the usual ${result.counted} per user`,
        tone: tone('amplification'),
      },
      {
        label: 'User success in the fault',
        value: formatShare(fault.success),
        note: `${formatShare(baseline.success)} ${before}`,
        tone: tone('success'),
      },
      {
        label: 'User latency in the fault, p99',
        value: formatDuration(fault.p99Ms),
        note: `${formatDuration(baseline.p99Ms)} ${before}`,
        tone: tone('p99'),
      },
      { label: 'Time to recover', ...recoveryFigure(fault, result), tone: tone('recovery') },
    ]);
    return isOnly ? figures : section(`Fault ${i + 1}: ${fault.description}`, figures);
  });
}

function recoveryFigure(fault: FaultResult, result: DrillResult): { value: string; note: string } {
  const { recoveryMs } = fault;
  if (recoveryMs === undefined) return { value: '–', note: 'no healthy time followed' };
  if (recoveryMs === null && !isLast(fault, result))
    return { value: 'not yet', note: 'when the next fault began' };
  const value =
    recoveryMs === null && result.verdict === 'interrupted' ? 'not yet' : formatRecovery(recoveryMs);
  return { value, note: 'until users are served as before' };
}

function charts(result: DrillResult): HtmlContent {
  const { timeline, phases, users, counted } = result;
  const faults = namedFaults(result).map(({ fromMs, toMs, name }) => ({ fromMs, toMs, label: name }));
  const usual = (phases.baseline.load ?? 0) * users.perSecond;
  const percent = ({ success }: Second) => success && success * 100;
  return [
    chart({
      faults,
      title: `Load on the dependency, in ${counted} a second`,
      unit: '',
      series: [
        { label: 'Measured', values: timeline.map(({ arrivals }) => arrivals), style: 'critical' },
        { label: 'Usual', values: timeline.map(() => usual), style: 'quiet dashed' },
      ],
    }),
    columns(
      chart({
        faults,
        title: 'User success',
        unit: '%',
        max: 100,
        series: [{ label: 'Success', values: timeline.map(percent), style: 'good' }],
      }),
      chart({
        faults,
        title: 'User latency',
        unit: ' ms',
        series: [
          { label: 'p99', values: timeline.map(({ p99Ms }) => p99Ms), style: 'warning dashed' },
          { label: 'p50', values: timeline.map(({ p50Ms }) => p50Ms), style: 'info' },
        ],
      }),
    ),
    note(USERS_COUNT_ON_ARRIVAL),
  ];
}

function behaviour(result: DrillResult): HtmlContent {
  const waits = (result.waits ?? []).map(({ beforeAttempt, count, p10Ms, p50Ms, p90Ms }) => [
    `before attempt ${beforeAttempt}`,
    count,
    ...[p10Ms, p50Ms, p90Ms].map(formatDuration),
  ]);
  return [
    html`<div class="card">${facts(OBSERVATIONS.map(([label, describe]) => [label, describe(result)]))}</div>`,
    waits.length > 0 && table(['Wait', 'Seen', 'p10', 'Median', 'p90'], waits),
  ];
}

function fromTraces({ chains, findings, caveats }: Traces): HtmlContent {
  return section(
    'From traces',
    warnings(caveats),
    chains.slice(0, MAX_CHAINS_SHOWN).map(({ path, hops, worstCase }) => [
      html`<h3>${path.join(' → ')} <span class="hint">worst case ${formatTimes(worstCase)}</span></h3>`,
      table(
        ['Hop', 'Most attempts', 'Amplification over the drill'],
        hops.map((hop) => [`${hop.caller} → ${hop.callee}`, hop.maxAttempts, formatTimes(hop.amplification)]),
      ),
    ]),
    chains.length > MAX_CHAINS_SHOWN && note(moreChains(chains)),
    findings.length === 0 && html`<p>No findings.</p>`,
    findings.map(findingCard),
  );
}

function findingCard(finding: Finding): HtmlContent {
  const { rule, severity, caller, callee, message, evidence, fix, exampleTraceId } = finding;
  const details: [string, HtmlContent][] = [
    ['Evidence', withCode(evidence)],
    ['Fix', withCode(fix)],
  ];
  if (exampleTraceId) details.push(['Example trace', html`<code>${exampleTraceId}</code>`]);
  return html`<div class="card stack"><h3>${rule} ${badge(severity, severity)}
<span class="hint">${caller} → ${callee}</span></h3><p>${withCode(message)}</p>${facts(details)}</div>`;
}
