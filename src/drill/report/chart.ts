/** A line chart over time. The data travels in the markup, and uPlot draws it in the browser. */
import { type Html, html } from './html.js';

export interface Chart {
  title: string;
  /** Follows each value, such as `%` or ` ms`. */
  unit: string;
  /** The x axis. */
  seconds: number[];
  /** Null is a second with no figure, which the line passes over. */
  series: {
    label: string;
    values: (number | null)[];
    color?: 'blue' | 'orange' | 'green' | 'grey' | 'purple';
  }[];
  /** Shaded periods, such as a fault. */
  bands?: { fromSecond: number; toSecond: number; label: string }[];
  /** The top of the y axis, to give charts one scale. By default it fits the data. */
  max?: number;
}

export function chart(spec: Chart): Html {
  return html`<figure class="card"><figcaption>${spec.title}</figcaption>
<div role="img" aria-label="${spec.title}, by second" data-chart="${JSON.stringify(spec)}"></div></figure>`;
}

export const CHART_SCRIPT = `
const style = getComputedStyle(document.documentElement);
const paint = (name) => () => style.getPropertyValue('--' + name);
const number = (value) => value.toLocaleString('en', { maximumFractionDigits: value < 100 ? 2 : 0 });
const COLORS = ['blue', 'orange', 'green', 'purple', 'grey'];
// Variants often coincide, and a dashed line lets the one below it show.
const DASHES = [[], [7, 3], [2, 3]];

function drawBands(plot, bands) {
  const { ctx, bbox } = plot;
  const edge = (second) => Math.min(bbox.left + bbox.width, Math.max(bbox.left, plot.valToPos(second, 'x', true)));
  ctx.save();
  ctx.font = 12 * devicePixelRatio + 'px system-ui, sans-serif';
  ctx.textAlign = 'left';
  ctx.textBaseline = 'bottom';
  for (const band of bands) {
    const [left, right] = [edge(band.fromSecond), edge(band.toSecond)];
    ctx.fillStyle = paint('band')();
    ctx.fillRect(left, bbox.top, right - left - 2 * devicePixelRatio, bbox.height);
    ctx.fillStyle = paint('muted')();
    if (ctx.measureText(band.label).width < right - left) ctx.fillText(band.label, left, bbox.top - 4 * devicePixelRatio);
  }
  ctx.restore();
}

for (const element of document.querySelectorAll('[data-chart]')) {
  const { unit, seconds, series, bands = [], max } = JSON.parse(element.dataset.chart);
  const size = () => ({ width: element.clientWidth, height: 210 });
  const axis = (suffix) => ({
    stroke: paint('muted'),
    grid: { stroke: paint('line'), width: 1 },
    ticks: { show: false },
    values: (_, ticks) => ticks.map((tick) => number(tick) + suffix),
  });
  const plot = new uPlot({
    ...size(),
    padding: [22, 16, 0, 0],
    cursor: { y: false, drag: { x: false }, sync: { key: 'report' } },
    scales: {
      x: { time: false, range: (_, low, high) => [Math.floor(low), Math.ceil(high)] },
      y: { range: (_, low, high) => [0, max ?? uPlot.rangeNum(0, high || 1, 0.1, true)[1]] },
    },
    axes: [{ ...axis(' s'), size: 32, gap: 10, grid: { show: false } }, { ...axis(unit), size: 48 + 9 * unit.length }],
    series: [
      { label: 'Time', class: 'time', value: (_, value) => (value === null ? '' : number(value) + ' s') },
      ...series.map(({ label, color }, i) => ({
        label,
        stroke: paint(color ?? COLORS[i % COLORS.length]),
        dash: color ? [] : DASHES[i % DASHES.length].map((length) => length * devicePixelRatio),
        width: 2,
        spanGaps: true,
        points: { show: false },
        value: (_, value) => (value === null ? '' : number(value) + unit),
      })),
    ],
    hooks: { drawClear: [(plot) => drawBands(plot, bands)] },
  }, [seconds, ...series.map(({ values }) => values)], element);
  new ResizeObserver(() => plot.setSize(size())).observe(element);
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => plot.redraw());
}
`;
