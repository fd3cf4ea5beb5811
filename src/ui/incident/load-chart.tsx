// Drawn as SVG and not on a canvas, so that it follows the colour scheme and goes into an export as it is.
import { scaleLinear, scaleTime } from 'd3-scale';
import { area, curveStepAfter } from 'd3-shape';
import { useContext, useState } from 'preact/hooks';
import type { ShownIncident } from '../../collector/api-types.js';
import { formatCount, formatList } from '../../conventions/format.js';
import { Exported } from '../exported.js';
import { clock } from '../time.js';
import { useWidth } from '../width.js';
import { type Gap, gapsOf, loadOf, type Mark, marksOf, type Point, runsOf, STEP_MS } from './series.js';

const HEIGHT = 240;
const EXPORT_WIDTH = 526;
const MARGIN = { left: 48, right: 8, bottom: 24 };
const TICK_SPACING = 110;
const LABEL = { height: 15, letterWidth: 6.6, rows: 3 };

/** Tries that agents kept off the network, for good or for a while. Each is drawn as a line. */
const HELD_BACK = [
  { count: 'denied', style: 'good dashed' },
  { count: 'held', style: 'warning dotted' },
] as const;

const heldBackIn = (series: Point[]) =>
  HELD_BACK.filter(({ count }) => series.some((point) => point[count] > 0));

type Scale = (value: number) => number;

/** Each label takes the first row that has room. One that finds none is left to the timeline. */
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

function Gaps({ gaps, x, top, bottom }: { gaps: Gap[]; x: Scale; top: number; bottom: number }) {
  return gaps.map(({ fromMs, toMs, label }) => {
    const [left, width] = [x(fromMs), x(toMs) - x(fromMs)];
    const turn = width < label.length * LABEL.letterWidth ? -90 : 0;
    return (
      <g class="gap" key={fromMs}>
        <rect x={left} y={top} width={Math.max(1, width)} height={bottom - top} />
        {width > LABEL.height && (
          <text transform={`translate(${left + width / 2},${(top + bottom) / 2}) rotate(${turn})`}>
            {label}
          </text>
        )}
      </g>
    );
  });
}

interface PlotProps {
  series: Point[];
  gaps: Gap[];
  marks: Mark[];
  width: number;
  cursorMs: number | null;
  onCursor(atMs: number | null): void;
}

function Plot({ series, gaps, marks, width, cursorMs, onCursor }: PlotProps) {
  const times = [
    ...series.flatMap(({ atMs }) => [atMs, atMs + STEP_MS]),
    ...gaps.flatMap(({ fromMs, toMs }) => [fromMs, toMs]),
    ...marks.map(({ atMs }) => atMs),
  ];
  const [right, bottom] = [width - MARGIN.right, HEIGHT - MARGIN.bottom];
  const x = scaleTime([Math.min(...times), Math.max(...times)], [MARGIN.left, right]);
  const labels = placeLabels(marks, x, width);
  const top = LABEL.height * (Math.max(0, ...labels.map(({ row }) => row)) + 1) + 6;
  const highest = Math.max(1, ...series.flatMap((point) => [loadOf(point), point.denied, point.held]));
  const y = scaleLinear([0, highest], [bottom, top]).nice(4);
  const xTicks = x
    .ticks(Math.max(2, (right - MARGIN.left) / TICK_SPACING))
    .map(Number)
    .filter((atMs) => atMs % 1000 === 0 && x(atMs) < width - 28);

  // The last point of a run is repeated at its end, so that a run of one is as wide as any other step.
  const runs = runsOf(series).map((run) => [
    ...run,
    ...run.slice(-1).map((last) => ({ ...last, atMs: last.atMs + STEP_MS })),
  ]);
  const layer = (tone: string, low: (point: Point) => number, high: (point: Point) => number) => {
    const shape = area<Point>(
      ({ atMs }) => x(atMs),
      (point) => y(low(point)),
      (point) => y(high(point)),
    ).curve(curveStepAfter);
    return (
      <g class={tone} key={tone}>
        <path class="area" d={runs.map((run) => shape(run)).join('')} />
        <path class="top" d={runs.map((run) => shape.lineY1()(run)).join('')} />
      </g>
    );
  };
  const [none, first] = [() => 0, (point: Point) => point.firstAttempts];

  return (
    <svg
      viewBox={`0 0 ${width} ${HEIGHT}`}
      role="img"
      aria-label={`First and extra attempts over time. ${marks.map(({ atMs, label }) => `${clock(atMs)}: ${label}.`).join(' ')}`}
      onPointerMove={({ offsetX }) => onCursor(Number(x.invert(offsetX)))}
      onPointerLeave={() => onCursor(null)}
    >
      {y.ticks(4).map((value) => (
        <g class="grid" key={value} transform={`translate(0,${y(value)})`}>
          <line x1={MARGIN.left} x2={right} />
          <text x={MARGIN.left - 6}>{formatCount(value)}</text>
        </g>
      ))}
      {xTicks.map((atMs) => (
        <text key={atMs} x={x(atMs)} y={bottom + 14}>
          {clock(atMs)}
        </text>
      ))}
      <Gaps gaps={gaps} x={x} top={top} bottom={bottom} />
      {layer('critical', first, loadOf)}
      {layer('info', none, first)}
      {heldBackIn(series).map(({ count, style }) => layer(style, none, (point) => point[count]))}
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
      {cursorMs !== null && <line class="cursor" x1={x(cursorMs)} x2={x(cursorMs)} y1={top} y2={bottom} />}
    </svg>
  );
}

function Reading({ when, point, series }: { when: string; point?: Point; series: Point[] }) {
  return (
    <ul class="legend">
      <li class="when">{when}</li>
      <li class="info block">
        <b>{formatCount(point?.firstAttempts)}</b> first
      </li>
      <li class="critical block">
        <b>{formatCount(point?.extraAttempts)}</b> extra
      </li>
      {heldBackIn(series).map(({ count, style }) => (
        <li class={style} key={count}>
          <b>{formatCount(point?.[count])}</b> {count}
        </li>
      ))}
    </ul>
  );
}

export function LoadChart({ incident }: { incident: ShownIncident }) {
  const { series, startedAtMs } = incident;
  const [frame, measured] = useWidth();
  const width = useContext(Exported) ? EXPORT_WIDTH : measured;
  const [cursorMs, setCursor] = useState<number | null>(null);
  const gaps = gapsOf(incident);

  // The series reaches back before the onset, and may hold the end of an earlier storm.
  const since = series.filter(({ atMs }) => atMs + STEP_MS > startedAtMs);
  const peak = (since.length > 0 ? since : series).reduce((most, point) =>
    loadOf(point) > loadOf(most) ? point : most,
  );
  const reading =
    cursorMs === null
      ? { when: `Peak, at ${clock(peak.atMs)}`, point: peak }
      : {
          when: `At ${clock(cursorMs)}`,
          point: series.find(({ atMs }) => atMs <= cursorMs && cursorMs < atMs + STEP_MS),
        };
  return (
    <>
      <div class="chart" ref={frame}>
        {width > 0 && (
          <Plot {...{ series, gaps, width, cursorMs }} marks={marksOf(incident)} onCursor={setCursor} />
        )}
      </div>
      <Reading {...reading} series={series} />
      {gaps.length > 0 && (
        <p class="hint gaps">
          Gaps:{' '}
          {formatList(gaps.map(({ fromMs, toMs, label }) => `${clock(fromMs)}–${clock(toMs)} (${label})`))}.
        </p>
      )}
    </>
  );
}
