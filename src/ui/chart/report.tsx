// The script inside the HTML report of a drill or a simulation. It draws each chart that the markup describes.
import { render } from 'preact';
import type { Chart } from '../../drill/report/chart.js';
import { STEP_MS } from './series.js';
import { TimeChart } from './time-chart.js';

/** Two variants often have the same values. A dashed or dotted line lets the one under it show. */
const STYLES = ['info', 'good dashed', 'warning dotted', 'violet', 'quiet dashed', 'critical dotted'];

for (const element of document.querySelectorAll<HTMLElement>('[data-chart]')) {
  const { series, faults, ...rest }: Chart = JSON.parse(element.dataset.chart ?? '');
  render(
    <TimeChart
      {...rest}
      series={series.map(({ label, values, style }, index) => ({
        label,
        style: style ?? STYLES[index % STYLES.length] ?? '',
        steps: values.flatMap((value, second) => (value === null ? [] : { atMs: second * STEP_MS, value })),
      }))}
      bands={faults.map(({ fromMs, toMs }) => ({ kind: 'fault', fromMs, toMs }))}
      marks={faults.map(({ fromMs, label }) => ({ atMs: fromMs, label }))}
      formatTime={(atMs) => `${Math.floor(atMs / STEP_MS)} s`}
    />,
    element,
  );
}
