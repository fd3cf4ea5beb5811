import { useEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import type { Incident } from '../../collector/api-types.js';
import { useWidth } from '../elements.js';
import { clock, count } from '../format.js';

const HEIGHT = 220;
const FONT = 'Inter, system-ui, sans-serif';
const darkScheme = matchMedia('(prefers-color-scheme: dark)');

type Series = Incident['series'];

/** uPlot does not stack, so the extra attempts are drawn as the total, behind the first attempts. */
function columns(series: Series): uPlot.AlignedData {
  return [
    series.map(({ atMs }) => atMs / 1000),
    series.map((point) => point.firstAttempts + point.extraAttempts),
    series.map((point) => point.firstAttempts),
    series.map((point) => point.denied || null),
  ];
}

/** The series reaches back before the onset, and may hold the end of an earlier storm. */
function markOnset({ ctx, bbox }: uPlot, x: number, color: string): void {
  if (x < bbox.left) return;
  const pixel = uPlot.pxRatio;
  const nearEnd = x > bbox.left + 0.8 * bbox.width;
  ctx.save();
  ctx.fillStyle = color;
  ctx.fillRect(Math.round(x), 0, pixel, bbox.top + bbox.height);
  ctx.font = `${12 * pixel}px ${FONT}`;
  ctx.textAlign = nearEnd ? 'right' : 'left';
  ctx.textBaseline = 'top';
  ctx.fillText('began', x + (nearEnd ? -5 : 6) * pixel, 0);
  ctx.restore();
}

function chartOptions(
  width: number,
  startedAtMs: number,
  onCursor: (index: number | null) => void,
): uPlot.Options {
  // A canvas cannot follow CSS variables, so each colour is read at every draw.
  const color = (name: string) => () => getComputedStyle(document.body).getPropertyValue(`--${name}`);
  const axis = { stroke: color('muted'), font: `12px ${FONT}`, ticks: { show: false } };
  const points = { show: false };
  return {
    width,
    height: HEIGHT,
    padding: [16, 26, 0, 0],
    legend: { show: false },
    cursor: { y: false, points, drag: { x: false, y: false } },
    hooks: {
      draw: [(chart) => markOnset(chart, chart.valToPos(startedAtMs / 1000, 'x', true), color('muted')())],
      setCursor: [(chart) => onCursor(chart.cursor.idx ?? null)],
    },
    scales: { y: { range: (_chart, _min, max) => [0, Math.max(1, max * 1.05)] } },
    axes: [
      {
        ...axis,
        size: 28,
        space: 84,
        incrs: [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 21_600, 86_400],
        grid: { show: false },
        values: (_chart, ticks) => ticks.map((second) => clock(second * 1000)),
      },
      { ...axis, size: 52, space: 40, grid: { stroke: color('line'), width: 1 } },
    ],
    series: [
      {},
      { stroke: color('critical'), fill: color('extra-area'), width: 1.5, points },
      { stroke: color('info'), fill: color('first-area'), width: 1.5, points },
      { stroke: color('good'), dash: [5, 4], width: 2, points },
    ],
  };
}

export function LoadChart({ series, startedAtMs }: Pick<Incident, 'series' | 'startedAtMs'>) {
  const [frame, width] = useWidth();
  const chart = useRef<uPlot | null>(null);
  const [cursor, setCursor] = useState<number | null>(null);

  useEffect(() => {
    if (!frame.current || width === 0) return;
    const created = new uPlot(chartOptions(width, startedAtMs, setCursor), columns(series), frame.current);
    const repaint = () => created.redraw();
    chart.current = created;
    darkScheme.addEventListener('change', repaint);
    return () => {
      darkScheme.removeEventListener('change', repaint);
      created.destroy();
    };
  }, [width, startedAtMs]);
  useEffect(() => chart.current?.setData(columns(series)), [series]);

  const load = (point: Series[number]) => point.firstAttempts + point.extraAttempts;
  const pointedAt = cursor === null ? undefined : series[cursor];
  const since = series.filter(({ atMs }) => atMs >= startedAtMs);
  const shown =
    pointedAt ??
    (since.length > 0 ? since : series).reduce((peak, point) => (load(point) > load(peak) ? point : peak));
  return (
    <>
      <div
        class="chart"
        ref={frame}
        role="img"
        aria-label="First and extra attempts over time. The peak is given below."
      />
      <ul class="legend">
        <li class="when">
          {pointedAt ? 'At' : 'Peak, at'} {clock(shown.atMs)}
        </li>
        <li class="info block">
          <b>{count(shown.firstAttempts)}</b> first
        </li>
        <li class="critical block">
          <b>{count(shown.extraAttempts)}</b> extra
        </li>
        {series.some(({ denied }) => denied > 0) && (
          <li class="good dashed">
            <b>{count(shown.denied)}</b> denied
          </li>
        )}
      </ul>
    </>
  );
}
