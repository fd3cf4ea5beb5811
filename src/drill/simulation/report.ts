/** A comparison as one HTML page. */
import { chart } from '../report/chart.js';
import { html } from '../report/html.js';
import { columns, note, renderPage, section, table, warnings } from '../report/page.js';
import type { Second } from '../score.js';
import { type Comparison, faultName, hasUsersOverTime, loadsOf, summariesOf } from './comparison.js';
import { describeOutcome } from './outcome.js';

export function renderComparison(comparison: Comparison): string {
  const { title, lesson, seed, setup, variants } = comparison;
  const faults = comparison.faults.map(({ fromMs, toMs }, i) => ({
    fromMs,
    toMs,
    label: faultName(comparison, i),
  }));
  const series = (figure: (second: Second) => number | null) =>
    variants.map(({ name, timeline }) => ({ label: name, values: timeline.map(figure) }));
  const served = series(({ success }) => success && success * 100);
  const waits = series(({ p50Ms }) => p50Ms);
  return renderPage({
    kind: `stormgauge simulate · a model, run with seed ${seed}`,
    title,
    lead: lesson ?? describeOutcome(comparison),
    body: [
      warnings(comparison.warnings),
      setup.map((sentence) => html`<p>${sentence}</p>`),
      summariesOf(comparison).map(({ title, header, rows, legend }) =>
        section(title, table(header, rows), note(legend)),
      ),
      section(
        'Second by second',
        loadsOf(comparison).map(({ service, series }) =>
          chart({ faults, title: `Requests reaching ${service}`, unit: '/s', series }),
        ),
        hasUsersOverTime(comparison) &&
          columns(
            chart({ faults, title: 'Users served', unit: '%', max: 100, series: served }),
            chart({ faults, title: 'Median wait of a user, served or not', unit: ' ms', series: waits }),
          ),
      ),
    ],
  });
}
