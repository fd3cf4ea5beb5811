/** A comparison as one HTML page. */
import { chart } from '../report/chart.js';
import { html } from '../report/html.js';
import { columns, renderPage, section, table } from '../report/page.js';
import { type Comparison, hasUsersOverTime, legendOf, summaryOf } from './comparison.js';
import type { VariantResult } from './simulate.js';

export function renderComparison(comparison: Comparison): string {
  const { title, lesson, seed, watch, variants, fault } = comparison;
  const { header, rows } = summaryOf(comparison);
  const overTime = (
    title: string,
    unit: string,
    value: (second: VariantResult['timeline'][number]) => number | null,
    max?: number,
  ) =>
    chart({
      title,
      unit,
      ...(max === undefined ? {} : { max }),
      seconds: variants[0]?.timeline.map(({ second }) => second + 0.5) ?? [],
      series: variants.map(({ name, timeline }) => ({ label: name, values: timeline.map(value) })),
      bands: fault
        ? [{ fromSecond: fault.startMs / 1000, toSecond: fault.endMs / 1000, label: 'fault' }]
        : [],
    });
  return renderPage({
    kind: 'stormgauge simulate',
    title,
    lead: lesson ?? 'The same users and the same fault, under each variant.',
    body: [
      section(
        'Side by side',
        table(header, rows),
        html`<p class="note">${legendOf(comparison)} This is a model, run with seed ${seed}.</p>`,
      ),
      section(
        'Second by second',
        overTime(`Requests reaching ${watch}`, '/s', ({ arrivals }) => arrivals),
        hasUsersOverTime(comparison) &&
          columns(
            overTime('Users served', '%', ({ success }) => (success === null ? null : success * 100), 100),
            overTime('Median time to an answer', ' ms', ({ p50Ms }) => p50Ms),
          ),
      ),
    ],
  });
}
