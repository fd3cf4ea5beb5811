import { useLayoutEffect, useMemo, useState } from 'preact/hooks';
import type { BriefIncident } from '../../collector/api-types.js';
import { formatCount, formatShare } from '../../conventions/format.js';
import { href } from '../routes.js';
import { useWidth } from '../width.js';
import { amplificationNow, edgeKey, failingShare, type MapEdge, queuesOf, servicesOf } from './edges.js';
import { type Layout, LINE_HEIGHT, layOut, type MapNode } from './layout.js';

export const MAP_HINT =
  'Each figure is amplification: the load on an edge now, over its load with no retries.';

const STATES = ['idle', 'healthy', 'troubled', 'storm'] as const;
const ARROWHEAD = {
  markerUnits: 'userSpaceOnUse',
  markerWidth: 10,
  markerHeight: 10,
  refX: 8,
  refY: 5,
  orient: 'auto',
};
/** Below this scale the names cannot be read, so the map scrolls instead. */
const SMALLEST_SCALE = 0.72;

interface Props {
  edges: MapEdge[];
  firing: BriefIncident[];
  /** The service whose view this is. */
  selected?: string;
}

export function Legend() {
  return (
    <ul class="legend">
      <li class="critical">storm's path</li>
      <li class="warning">retrying or failing</li>
      <li class="quiet">healthy</li>
      <li class="quiet dashed">idle</li>
    </ul>
  );
}

function Line({ edge, layout, faded }: { edge: MapEdge; layout: Layout; faded: boolean }) {
  const route = layout.routes.get(edgeKey(edge));
  if (!route) return null;
  const label = amplificationNow(edge);
  const width = 16 + 7.5 * label.length;
  const unit = edge.kind === 'delivery' ? 'deliveries' : 'attempts';
  const load = `${formatCount(edge.recent.attemptsPerSecond)} ${unit} a second, ${formatShare(failingShare(edge))} failing`;
  const line = (
    <g class={`edge ${edge.state}${faded ? ' faded' : ''}`}>
      <title>{`${edge.caller} → ${edge.callee}: ${load}`}</title>
      <path
        d={route.path}
        stroke-width={1.25 + Math.min(2.75, Math.log2(edge.recent.amplification ?? 1) / 2)}
        marker-end={`url(#arrow-${edge.state})`}
      />
      {(label !== '–' || edge.incident) && (
        <g transform={`translate(${route.x},${route.y})`}>
          <rect x={-width / 2} y={-11} width={width} height={22} rx={11} />
          <text>{label}</text>
        </g>
      )}
    </g>
  );
  if (!edge.incident) return line;
  // The table of edges has the same link for the keyboard.
  return (
    <a href={href('incidents', edge.incident.id)} tabindex={-1}>
      {line}
    </a>
  );
}

function Box({ node, isQueue, isCause }: { node: MapNode; isQueue: boolean; isCause: boolean }) {
  const { name, lines, x, y, width, height } = node;
  const [left, top] = [x - width / 2, y - height / 2];
  return (
    <>
      <title>{isCause ? `${name}, root cause: open the incident` : name}</title>
      <rect class="box" x={left} y={top} width={width} height={height} rx={isQueue ? 19 : 8} />
      <text>
        {lines.map((line, index) => (
          <tspan key={`${index} ${line}`} x={x} y={y + (index - (lines.length - 1) / 2) * LINE_HEIGHT}>
            {line}
          </tspan>
        ))}
      </text>
      {isCause && (
        <text class="caption" x={x} y={top + height + 11}>
          root cause
        </text>
      )}
    </>
  );
}

export function ServiceMap({ edges, firing, selected }: Props) {
  const [frame, frameWidth] = useWidth();
  const [pointedAt, pointAt] = useState('');
  // Layout is slow and moves the nodes, so it runs only when an edge comes, goes, or joins or leaves a storm.
  const shape = edges.map((edge) => edgeKey(edge) + (edge.state === 'storm')).sort();
  const layout = useMemo(
    () => (frameWidth > 0 ? layOut(edges, frameWidth / SMALLEST_SCALE) : undefined),
    [shape.join(), frameWidth],
  );
  const scale = layout ? Math.max(SMALLEST_SCALE, Math.min(1, frameWidth / layout.width)) : 1;
  const queues = queuesOf(edges);
  const inStorm = new Set(servicesOf(edges.filter(({ state }) => state === 'storm')));

  // A map that overflows scrolls to the selected service or the root cause, and again only when that changes.
  const causes = new Map(firing.toReversed().map((incident) => [incident.rootCause, incident]));
  const centre = [selected, edges[0]?.incident?.rootCause, edges[0]?.caller]
    .map((wanted) => layout?.nodes.find(({ name }) => name === wanted))
    .find(Boolean);
  useLayoutEffect(() => {
    const box = frame.current;
    if (!centre || !box) return;
    box.scrollTo(centre.x * scale - box.clientWidth / 2, centre.y * scale - box.clientHeight / 2);
  }, [centre?.name, frameWidth]);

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
              <marker key={state} id={`arrow-${state}`} class={state} {...ARROWHEAD}>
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
          {layout.nodes.map((node) => {
            const { name } = node;
            const incident = causes.get(name);
            const role = incident ? 'root' : inStorm.has(name) ? 'storm' : '';
            return (
              <a
                key={name}
                class={`node ${role}${queues.has(name) ? ' queue' : ''}${name === selected ? ' selected' : ''}`}
                href={incident ? href('incidents', incident.id) : href('services', name)}
                onPointerEnter={() => pointAt(name)}
                onPointerLeave={() => pointAt('')}
              >
                <Box node={node} isQueue={queues.has(name)} isCause={incident !== undefined} />
              </a>
            );
          })}
        </svg>
      )}
    </div>
  );
}
