import { useLayoutEffect, useMemo, useState } from 'preact/hooks';
import type { ListedIncident } from '../../collector/api-types.js';
import { useWidth } from '../elements.js';
import { count, percent, times } from '../format.js';
import { href } from '../routes.js';
import { edgeKey, failingShare, isAmplified, type MapEdge, servicesOf } from './edges.js';
import { type Layout, layOut, NODE_HEIGHT } from './layout.js';

const STATES = ['idle', 'healthy', 'troubled', 'storm'] as const;
/** Below this the names cannot be read, so the map scrolls instead. */
const SMALLEST_SCALE = 0.72;

interface Props {
  edges: MapEdge[];
  firing: ListedIncident[];
  selected: string;
}

export function amplificationNow(edge: MapEdge): string {
  return edge.recent.amplification === null && isAmplified(edge)
    ? 'all extra'
    : times(edge.recent.amplification);
}

function Line({ edge, layout, faded }: { edge: MapEdge; layout: Layout; faded: boolean }) {
  const route = layout.routes.get(edgeKey(edge));
  if (!route) return null;
  const label = amplificationNow(edge);
  const width = 16 + 7.5 * label.length;
  const load = `${count(edge.recent.attemptsPerSecond)} attempts a second, ${percent(failingShare(edge))} failing`;
  return (
    <g class={`edge ${edge.state}${faded ? ' faded' : ''}`}>
      <title>{`${edge.caller} → ${edge.callee}: ${load}`}</title>
      <path
        d={route.path}
        stroke-width={1.25 + Math.min(2.75, Math.log2(edge.recent.amplification ?? 1) / 2)}
        marker-end={`url(#arrow-${edge.state})`}
      />
      {label !== '–' && (
        <g transform={`translate(${route.x},${route.y})`}>
          <rect x={-width / 2} y={-11} width={width} height={22} rx={11} />
          <text>{label}</text>
        </g>
      )}
    </g>
  );
}

export function ServiceMap({ edges, firing, selected }: Props) {
  const [frame, frameWidth] = useWidth();
  const [pointedAt, pointAt] = useState('');
  const direction = frameWidth < 640 ? 'TB' : 'LR';
  // Layout is slow and moves things, so it waits for the shape to change. Rates alone never move a node.
  const shape =
    frameWidth > 0 &&
    edges
      .map((edge) => edgeKey(edge) + (edge.state === 'storm'))
      .sort()
      .join();
  const layout = useMemo(() => (shape ? layOut(edges, direction) : undefined), [shape, direction]);
  const scale = layout ? Math.max(SMALLEST_SCALE, Math.min(1, frameWidth / layout.width)) : 1;
  const inStorm = new Set(servicesOf(edges.filter(({ state }) => state === 'storm')));

  // A map that overflows opens on what matters. After that the scroll position is the reader's.
  useLayoutEffect(() => {
    const centre = layout?.nodes.find(({ name }) => name === (selected || firing[0]?.rootCause));
    const box = frame.current;
    if (centre && box) box.scrollLeft = centre.x * scale - box.clientWidth / 2;
  }, [layout === undefined]);

  return (
    <div class="map" ref={frame}>
      {layout && (
        <svg
          width={Math.floor(layout.width * scale)}
          height={Math.floor(layout.height * scale)}
          viewBox={`0 0 ${layout.width} ${layout.height}`}
          aria-label="Service map. The table of edges has the same figures."
        >
          <defs>
            {STATES.map((state) => (
              <marker
                key={state}
                id={`arrow-${state}`}
                class={state}
                markerUnits="userSpaceOnUse"
                markerWidth="10"
                markerHeight="10"
                refX="8"
                refY="5"
                orient="auto"
              >
                <path d="M0,0L10,5L0,10z" />
              </marker>
            ))}
          </defs>
          {edges.toReversed().map((edge) => (
            <Line
              key={edgeKey(edge)}
              edge={edge}
              layout={layout}
              faded={pointedAt !== '' && edge.caller !== pointedAt && edge.callee !== pointedAt}
            />
          ))}
          {layout.nodes
            .toSorted((a, b) => (direction === 'LR' ? a.x - b.x || a.y - b.y : a.y - b.y || a.x - b.x))
            .map(({ name, label, x, y, width }) => {
              const incident = firing.find(({ rootCause }) => rootCause === name);
              const role = incident ? 'root' : inStorm.has(name) ? 'storm' : '';
              return (
                <a
                  key={name}
                  class={`node ${role}${name === selected ? ' selected' : ''}`}
                  href={incident ? href('incidents', incident.id) : href('services', name)}
                  aria-label={incident ? `${name}, root cause: open the incident` : name}
                  onPointerEnter={() => pointAt(name)}
                  onPointerLeave={() => pointAt('')}
                >
                  <title>{name}</title>
                  <rect
                    class="box"
                    x={x - width / 2}
                    y={y - NODE_HEIGHT / 2}
                    width={width}
                    height={NODE_HEIGHT}
                    rx={8}
                  />
                  <text x={x} y={y}>
                    {label}
                  </text>
                  {incident && (
                    <text class="caption" x={x} y={y + NODE_HEIGHT / 2 + 11}>
                      root cause
                    </text>
                  )}
                </a>
              );
            })}
        </svg>
      )}
    </div>
  );
}
