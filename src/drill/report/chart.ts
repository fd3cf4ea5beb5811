/** A line chart over time. The data travels in the markup, and uPlot draws it in the browser. */
import { includes, type Period } from '../periods.js';
import { type Html, html } from './html.js';

export interface Chart {
  title: string;
  /** Follows each value, such as `%` or ` ms`. */
  unit: string;
  /** The x axis. */
  seconds: number[];
  /** Null is a second with no figure, which leaves a gap. */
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

/** One for each stretch in which the same faults apply, so that labels never overlap. */
export function bandsOf(faults: (Period & { label: string })[]): NonNullable<Chart['bands']> {
  const edgesMs = [...new Set(faults.flatMap(({ fromMs, toMs }) => [fromMs, toMs]))].sort((a, b) => a - b);
  return edgesMs.flatMap((atMs, i) => {
    const labels = faults.filter((fault) => includes(fault, atMs)).map(({ label }) => label);
    const toSecond = (edgesMs[i + 1] ?? atMs) / 1000;
    return labels.length
      ? [{ fromSecond: atMs / 1000, toSecond, label: [...new Set(labels)].join(', ') }]
      : [];
  });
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

// A figure between two gaps makes no line, so it gets a dot.
function loneIndexes(values) {
  const lone = [...values.keys()].filter((i) => values[i] !== null && values[i - 1] == null && values[i + 1] == null);
  return lone.length > 0 ? lone : null;
}

function drawBands(plot, bands) {
  const { ctx, bbox } = plot;
  const edge = (second) => Math.min(bbox.left + bbox.width, Math.max(bbox.left, plot.valToPos(second, 'x', true)));
  ctx.save();
  ctx.font = 12 * devicePixelRatio + 'px system-ui, sans-serif';
  ctx.textAlign = 'left';
  ctx.textBaseline = 'bottom';
  for (const [i, band] of bands.entries()) {
    const [left, right] = [edge(band.fromSecond), edge(band.toSecond)];
    if (right <= left) continue;
    const room = (bands[i + 1] ? edge(bands[i + 1].fromSecond) : ctx.canvas.width) - left;
    ctx.fillStyle = paint('band')();
    ctx.fillRect(left, bbox.top, Math.max(1, right - left - 2 * devicePixelRatio), bbox.height);
    ctx.fillStyle = paint('muted')();
    if (ctx.measureText(band.label).width < room) ctx.fillText(band.label, left, bbox.top - 4 * devicePixelRatio);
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
        points: { show: false, filter: (plot, i) => loneIndexes(plot.data[i]) },
        value: (_, value) => (value === null ? '' : number(value) + unit),
      })),
    ],
    hooks: { drawClear: [(plot) => drawBands(plot, bands)] },
  }, [seconds, ...series.map(({ values }) => values)], element);
  new ResizeObserver(() => plot.setSize(size())).observe(element);
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => plot.redraw());
}
`;
