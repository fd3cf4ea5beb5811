// The one chart of the page, an incident's export and the reports. It is SVG, so it follows the colour scheme
// and needs no script once it is drawn.
import { scaleLinear, scaleTime } from 'd3-scale';
import { area, curveStepAfter } from 'd3-shape';
import { useContext, useState } from 'preact/hooks';
import { formatCount } from '../../conventions/format.js';
import { Exported } from '../exported.js';
import { useWidth } from '../width.js';
import { type Band, type Mark, runsOf, type Series, STEP_MS, type Step } from './series.js';

const HEIGHT = 240;
const EXPORT_WIDTH = 526;
const MARGIN = { right: 8, bottom: 24 };
const TICK_SPACING = 110;
const LABEL = { height: 15, letterWidth: 6.6, rows: 3 };

interface Props {
  /** What a screen reader says in place of the drawing. */
  title: string;
  series: Series[];
  bands: Band[];
  marks: Mark[];
  formatTime(atMs: number): string;
  /** Follows each value, such as `%`. */
  unit?: string;
  /** The top of the y axis. By default it fits the data. */
  max?: number;
  /** The second whose values the legend gives while the pointer is elsewhere. */
  peakAtMs?: number;
}

type Scale = (value: number) => number;

/** Each label takes the first row that has room. A label that finds none is not drawn, and has row -1. */
function placeLabels(marks: Mark[], x: Scale, width: number) {
  const rowEnds: number[] = Array(LABEL.rows).fill(0);
  return marks.map(({ atMs, label }) => {
    const length = label.length * LABEL.letterWidth + 10;
    const isFlipped = x(atMs) + length > width;
    const left = isFlipped ? x(atMs) - length : x(atMs);
    const row = rowEnds.findIndex((end) => end <= left);
    if (row >= 0) rowEnds[row] = left + length;
    return { atMs, label, row, isFlipped };
  });
}

function Bands({ bands, x, top, bottom }: { bands: Band[]; x: Scale; top: number; bottom: number }) {
  return bands.map(({ fromMs, toMs, kind, label = '' }) => {
    const [left, width] = [x(fromMs), x(toMs) - x(fromMs)];
    const turn = width < label.length * LABEL.letterWidth ? -90 : 0;
    return (
      <g class={kind} key={fromMs}>
        <rect x={left} y={top} width={Math.max(1, width)} height={bottom - top} />
        {label && width > LABEL.height && (
          <text transform={`translate(${left + width / 2},${(top + bottom) / 2}) rotate(${turn})`}>
            {label}
          </text>
        )}
      </g>
    );
  });
}

const topOf = ({ base = 0, value }: Step) => base + value;

function Layer({ series: { style, steps }, x, y }: { series: Series; x: Scale; y: Scale }) {
  const shape = area<Step>(
    ({ atMs }) => x(atMs),
    ({ base = 0 }) => y(base),
    (step) => y(topOf(step)),
  ).curve(curveStepAfter);
  const runs = runsOf(steps);
  return (
    <g class={style}>
      <path class="area" d={runs.map((run) => shape(run)).join('')} />
      <path class="top" d={runs.map((run) => shape.lineY1()(run)).join('')} />
    </g>
  );
}

interface PlotProps extends Props {
  width: number;
  cursorMs: number | null;
  onCursor(atMs: number | null): void;
}

function Plot({ title, series, bands, marks, formatTime, unit = '', max, width, ...cursor }: PlotProps) {
  const steps = series.flatMap((one) => one.steps);
  const times = [
    ...steps.flatMap(({ atMs }) => [atMs, atMs + STEP_MS]),
    ...bands.flatMap(({ fromMs, toMs }) => [fromMs, toMs]),
    ...marks.map(({ atMs }) => atMs),
  ].sort((a, b) => a - b);
  const highest = max ?? steps.reduce((most, step) => Math.max(most, topOf(step)), 1);
  const [left, right] = [48 + unit.length * LABEL.letterWidth, width - MARGIN.right];
  const x = scaleTime([times[0] ?? 0, times.at(-1) ?? STEP_MS], [left, right]);
  const labels = placeLabels(marks, x, width);
  const top = LABEL.height * (Math.max(0, ...labels.map(({ row }) => row)) + 1) + 6;
  const bottom = HEIGHT - MARGIN.bottom;
  const y = scaleLinear([0, highest], [bottom, top]).nice(4);
  const xTicks = x
    .ticks(Math.max(2, (right - left) / TICK_SPACING))
    .map(Number)
    .filter((atMs) => atMs % STEP_MS === 0 && x(atMs) < width - 28);
  const cursorX = cursor.cursorMs === null ? null : x(cursor.cursorMs);

  return (
    <svg
      viewBox={`0 0 ${width} ${HEIGHT}`}
      role="img"
      aria-label={[`${title}.`, ...marks.map(({ atMs, label }) => `${formatTime(atMs)}: ${label}.`)].join(
        ' ',
      )}
      onPointerMove={({ offsetX }) => cursor.onCursor(offsetX < left ? null : Number(x.invert(offsetX)))}
      onPointerLeave={() => cursor.onCursor(null)}
    >
      {y.ticks(4).map((value) => (
        <g class="grid" key={value} transform={`translate(0,${y(value)})`}>
          <line x1={left} x2={right} />
          <text x={left - 6}>{formatCount(value) + unit}</text>
        </g>
      ))}
      {xTicks.map((atMs) => (
        <text key={atMs} x={x(atMs)} y={bottom + 14}>
          {formatTime(atMs)}
        </text>
      ))}
      <Bands bands={bands} x={x} top={top} bottom={bottom} />
      {series.map((one) => (
        <Layer key={one.label} series={one} x={x} y={y} />
      ))}
      {labels.map(({ atMs, label, row, isFlipped }) => (
        <g class="mark" key={`${atMs} ${label}`}>
          <line x1={x(atMs)} x2={x(atMs)} y1={row < 0 ? top : row * LABEL.height} y2={bottom} />
          {row >= 0 && (
            <text
              class={isFlipped ? 'before' : 'after'}
              x={x(atMs) + (isFlipped ? -5 : 5)}
              y={(row + 0.5) * LABEL.height}
            >
              {label}
            </text>
          )}
        </g>
      ))}
      {cursorX !== null && <line class="cursor" x1={cursorX} x2={cursorX} y1={top} y2={bottom} />}
    </svg>
  );
}

export function TimeChart(props: Props) {
  const { series, formatTime, unit = '', peakAtMs = null } = props;
  const [frame, measured] = useWidth();
  const width = useContext(Exported) ? EXPORT_WIDTH : measured;
  const [cursorMs, setCursor] = useState<number | null>(null);
  const readAtMs = cursorMs ?? peakAtMs;
  const readingOf = ({ steps }: Series, readMs: number) => {
    const step = steps.find(({ atMs }) => atMs <= readMs && readMs < atMs + STEP_MS);
    return formatCount(step?.value) + (step ? unit : '');
  };
  return (
    <>
      <div class="chart" ref={frame}>
        {width > 0 && <Plot {...props} width={width} cursorMs={cursorMs} onCursor={setCursor} />}
      </div>
      <ul class="legend">
        {readAtMs !== null && (
          <li class="when">
            {cursorMs === null ? 'Peak, at' : 'At'} {formatTime(readAtMs)}
          </li>
        )}
        {series.map((one) => (
          <li class={one.style} key={one.label}>
            {readAtMs !== null && <b>{readingOf(one, readAtMs)}</b>} {one.label}
          </li>
        ))}
      </ul>
    </>
  );
}
