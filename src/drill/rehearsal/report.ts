/** A drill's result as one HTML page. */
import { formatDuration, formatRecovery, formatShare, formatTimes } from '../format.js';
import { type Chart, chart } from '../report/chart.js';
import { type Content, html } from '../report/html.js';
import { badge, columns, renderPage, section, type Tone, table, tiles } from '../report/page.js';
import type { Second } from '../score.js';
import type { Expectation } from './expectations.js';
import type { DrillResult, Traces } from './result.js';
import { describeSetup, OBSERVATIONS, phaseTable, USERS_COUNT_ON_ARRIVAL } from './wording.js';

const VERDICTS: Record<DrillResult['verdict'], { text: string; tone: Tone }> = {
  passed: { text: 'Passed', tone: 'good' },
  failed: { text: 'Failed', tone: 'bad' },
  measured: { text: 'No expectations', tone: 'neutral' },
  interrupted: { text: 'Interrupted', tone: 'neutral' },
};

export function renderDrillReport(result: DrillResult): string {
  const { header, rows } = phaseTable(result);
  const outcomes = Object.entries(result.outcomes).map(([outcome, users]) => `${outcome} (${users})`);
  return renderPage({
    kind: `stormgauge drill · ${new Date(result.startedAtMs).toISOString().slice(0, 16).replace('T', ' ')} UTC`,
    title: result.name,
    verdict: VERDICTS[result.verdict],
    lead: describeSetup(result),
    body: [
      result.warnings.map((warning) => html`<p class="card">${badge('Warning', 'bad')} ${warning}</p>`),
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
        html`<p class="note">What users got: ${outcomes.join(', ')}.</p>`,
      ),
      result.traces?.spans ? fromTraces(result.traces) : null,
    ],
  });
}

function headline(result: DrillResult): Content {
  const { baseline, fault, recovery } = result.phases;
  const tone = (key: Expectation['key']) => {
    const expectation = result.expectations.find((one) => one.key === key);
    return expectation && (expectation.met ? 'good' : 'bad');
  };
  return tiles([
    {
      label: 'Amplification',
      value: formatTimes(result.amplification),
      note: `${formatTimes(result.peakAmplification)} in the worst second`,
      tone: tone('amplification'),
    },
    {
      label: 'User success',
      value: formatShare(fault.success),
      note: `${formatShare(baseline.success)} before the fault`,
      tone: tone('success'),
    },
    {
      label: 'User latency, p99',
      value: formatDuration(fault.p99Ms),
      note: `${formatDuration(baseline.p99Ms)} before the fault`,
      tone: tone('p99'),
    },
    {
      label: 'Time to recover',
      value: recovery.users ? formatRecovery(result.recoveryMs) : '–',
      note: 'until users are served as before',
      tone: tone('recovery'),
    },
  ]);
}

function charts({ timeline, faults, phases, users, counted }: DrillResult): Content {
  const values = (figure: (second: Second) => number | null) => timeline.map(figure);
  const shared = {
    seconds: timeline.map(({ second }) => second + 0.5),
    bands: bands(faults),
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

/** One for each stretch in which the same faults apply, so that labels never overlap. */
function bands(faults: DrillResult['faults']): Chart['bands'] {
  const edgesMs = [...new Set(faults.flatMap(({ fromMs, toMs }) => [fromMs, toMs]))].sort((a, b) => a - b);
  return edgesMs.flatMap((atMs, i) => {
    const kinds = faults.filter(({ fromMs, toMs }) => fromMs <= atMs && atMs < toMs).map(({ kind }) => kind);
    const label = `fault: ${kinds.join(', ')}`;
    return kinds.length
      ? [{ fromSecond: atMs / 1000, toSecond: (edgesMs[i + 1] ?? atMs) / 1000, label }]
      : [];
  });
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

function fromTraces({ chains, findings }: Traces): Content {
  return section(
    'From traces',
    chains.map(({ path, hops, worstCase }) => [
      html`<h3>${path.join(' → ')} <span class="note">worst case ${formatTimes(worstCase)}</span></h3>`,
      table(
        ['Hop', 'Most attempts', 'Amplification over the drill'],
        hops.map((hop) => [`${hop.caller} → ${hop.callee}`, hop.maxAttempts, formatTimes(hop.amplification)]),
      ),
    ]),
    findings.length === 0 && html`<p>No findings.</p>`,
    findings.map(
      ({ rule, severity, caller, callee, message, fix }) =>
        html`<div class="card"><h3>${rule} ${badge(severity, severity === 'critical' ? 'bad' : 'neutral')}
<span class="note">${caller} → ${callee}</span></h3><p>${message}</p><p class="note">Fix: ${fix}</p></div>`,
    ),
  );
}
