/** A drill's result as one HTML page. */
import { counted, formatDuration, formatShare, formatTimes } from '../../conventions/format.js';
import { formatRecovery } from '../recovery.js';
import { bandsOf, chart } from '../report/chart.js';
import { type Content, html } from '../report/html.js';
import { badge, columns, renderPage, section, type Tone, table, tiles, warnings } from '../report/page.js';
import type { Second } from '../score.js';
import type { Expectation } from './expectations.js';
import type { DrillResult, Traces } from './result.js';
import {
  describePeak,
  describeSetup,
  MAX_CHAINS_SHOWN,
  moreChains,
  OBSERVATIONS,
  phaseTable,
  sawRecovery,
  USERS_COUNT_ON_ARRIVAL,
} from './wording.js';

const VERDICTS: Record<DrillResult['verdict'], { text: string; tone: Tone }> = {
  passed: { text: 'Passed', tone: 'good' },
  failed: { text: 'Failed', tone: 'bad' },
  measured: { text: 'No expectations', tone: 'neutral' },
  interrupted: { text: 'Interrupted', tone: 'neutral' },
};

export function renderDrillReport(result: DrillResult): string {
  const { header, rows } = phaseTable(result);
  const outcomes = Object.entries(result.outcomes).map(
    ([outcome, users]) => `${outcome} (${counted(users, 'user')})`,
  );
  return renderPage({
    kind: `stormgauge drill · ${new Date(result.startedAtMs).toISOString().slice(0, 16).replace('T', ' ')} UTC`,
    title: result.name,
    verdict: VERDICTS[result.verdict],
    lead: describeSetup(result),
    body: [
      warnings(result.warnings),
      headline(result),
      result.expectations.length > 0 &&
        section(
          'Expectations',
          table(
            ['Expected', 'Measured', 'Result'],
            result.expectations.map(({ expected, measured, met }) => [
              expected,
              measured,
              met ? badge('Met', 'good') : badge('Missed', 'bad'),
            ]),
          ),
        ),
      section('Timeline', charts(result)),
      section('How the callers behaved', behaviour(result)),
      section(
        'Phases',
        table(header, rows),
        outcomes.length > 0 && html`<p class="note">What users got: ${outcomes.join(', ')}.</p>`,
      ),
      result.traces?.spans ? fromTraces(result.traces) : null,
    ],
  });
}

function headline(result: DrillResult): Content {
  const { baseline, fault } = result.phases;
  const tone = (key: Expectation['key']) => {
    const expectation = result.expectations.find((one) => one.key === key);
    return expectation && (expectation.met ? 'good' : 'bad');
  };
  return tiles([
    {
      label: 'Amplification in the fault',
      value: formatTimes(result.amplification),
      note: describePeak(result),
      tone: tone('amplification'),
    },
    {
      label: 'User success in the fault',
      value: formatShare(fault.success),
      note: `${formatShare(baseline.success)} before the fault`,
      tone: tone('success'),
    },
    {
      label: 'User latency in the fault, p99',
      value: formatDuration(fault.p99Ms),
      note: `${formatDuration(baseline.p99Ms)} before the fault`,
      tone: tone('p99'),
    },
    {
      label: 'Time to recover',
      value: recoveryFigure(result),
      note: 'until users are served as before',
      tone: tone('recovery'),
    },
  ]);
}

function recoveryFigure(result: DrillResult): string {
  if (!sawRecovery(result)) return '–';
  return result.recoveryMs === null && result.verdict === 'interrupted'
    ? 'not yet'
    : formatRecovery(result.recoveryMs);
}

function charts({ timeline, faults, phases, users, counted }: DrillResult): Content {
  const values = (figure: (second: Second) => number | null) => timeline.map(figure);
  const shared = {
    seconds: timeline.map(({ second }) => second + 0.5),
    bands: bandsOf(faults.map((fault) => ({ ...fault, label: `fault: ${fault.kind}` }))),
  };
  return [
    chart({
      ...shared,
      title: `Load on the dependency, in ${counted} a second`,
      unit: '',
      series: [
        { label: 'Measured', values: values(({ arrivals }) => arrivals), color: 'orange' },
        {
          label: 'Usual',
          values: values(() => (phases.baseline.load ?? 0) * users.perSecond),
          color: 'grey',
        },
      ],
    }),
    columns(
      chart({
        ...shared,
        title: 'User success',
        unit: '%',
        max: 100,
        series: [
          { label: 'Success', values: values(({ success }) => success && success * 100), color: 'green' },
        ],
      }),
      chart({
        ...shared,
        title: 'User latency',
        unit: ' ms',
        series: [
          { label: 'p99', values: values(({ p99Ms }) => p99Ms), color: 'purple' },
          { label: 'p50', values: values(({ p50Ms }) => p50Ms), color: 'blue' },
        ],
      }),
    ),
    html`<p class="note">${USERS_COUNT_ON_ARRIVAL}</p>`,
  ];
}

function behaviour(result: DrillResult): Content {
  const waits = (result.waits ?? []).map(({ beforeAttempt, count, p10Ms, p50Ms, p90Ms }) => [
    beforeAttempt,
    count,
    ...[p10Ms, p50Ms, p90Ms].map(formatDuration),
  ]);
  return [
    html`<dl class="card facts">${OBSERVATIONS.map(([label, describe]) => html`<dt>${label}</dt><dd>${describe(result)}</dd>`)}</dl>`,
    waits.length > 0 && table(['Wait before attempt', 'Seen', 'p10', 'Median', 'p90'], waits),
  ];
}

function fromTraces({ chains, findings, caveats }: Traces): Content {
  return section(
    'From traces',
    warnings(caveats),
    chains.slice(0, MAX_CHAINS_SHOWN).map(({ path, hops, worstCase }) => [
      html`<h3>${path.join(' → ')} <span class="note">worst case ${formatTimes(worstCase)}</span></h3>`,
      table(
        ['Hop', 'Most attempts', 'Amplification over the drill'],
        hops.map((hop) => [`${hop.caller} → ${hop.callee}`, hop.maxAttempts, formatTimes(hop.amplification)]),
      ),
    ]),
    chains.length > MAX_CHAINS_SHOWN && html`<p class="note">${moreChains(chains)}</p>`,
    findings.length === 0 && html`<p>No findings.</p>`,
    findings.map(
      ({ rule, severity, caller, callee, message, evidence, fix, exampleTraceId }) =>
        html`<div class="card"><h3>${rule} ${badge(severity, severity === 'critical' ? 'bad' : 'neutral')}
<span class="note">${caller} → ${callee}</span></h3><p>${message}</p>
<dl class="facts"><dt>Evidence</dt><dd>${evidence}</dd><dt>Fix</dt><dd>${fix}</dd>
${exampleTraceId && html`<dt>Example trace</dt><dd><code>${exampleTraceId}</code></dd>`}</dl></div>`,
    ),
  );
}
