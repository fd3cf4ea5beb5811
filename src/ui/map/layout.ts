import { Graph, layout, type Point } from '@dagrejs/dagre';
import { curveBumpX, curveBumpY, line } from 'd3-shape';
import { edgeKey, type MapEdge, servicesOf } from './edges.js';

export const LINE_HEIGHT = 17;
const MOST_LINES = 7;

interface Style {
  /** Left to right, or top to bottom. */
  direction: 'LR' | 'TB';
  /** Between one column or row of services and the next. */
  gap: number;
  lettersALine: number;
}

/** From the easiest to read to the one that needs the least room. */
const STYLES: Style[] = [
  { direction: 'LR', gap: 84, lettersALine: 24 },
  { direction: 'TB', gap: 56, lettersALine: 24 },
  { direction: 'LR', gap: 16, lettersALine: 12 },
];

export interface MapNode extends Point {
  name: string;
  lines: string[];
  width: number;
  height: number;
}

export interface Layout {
  width: number;
  height: number;
  /** In reading order, which is also the order of the Tab key. */
  nodes: MapNode[];
  /** Each edge's line and the place of its label, by key. */
  routes: Map<string, Point & { path: string }>;
}

const ruler = document.createElement('canvas').getContext('2d');

/** Breaks after a separator where it can. A very long name loses its middle; the service's own view has all of it. */
function wrap(name: string, letters: number): string[] {
  const oneLine = new RegExp(`.{1,${letters}}$|.{3,${letters - 1}}[-_./:\\s]|.{${letters}}`, 'gsu');
  const lines = name.match(oneLine) ?? [];
  return lines.length > MOST_LINES ? [...lines.slice(0, 3), '…', ...lines.slice(-3)] : lines;
}

/** The route of a service that calls itself: below its box, or to the right of it where the map runs downwards. */
function loopOn({ x, y, width, height }: MapNode, direction: Style['direction']) {
  const [right, bottom] = [x + width / 2, y + height / 2];
  return direction === 'LR'
    ? { x, y: bottom + 28, path: `M${x - 14},${bottom}c-20,38 48,38 28,0` }
    : { x: right + 38, y, path: `M${right},${y - 10}c50,-16 50,36 0,20` };
}

function layOutIn(edges: MapEdge[], { direction, gap, lettersALine }: Style): Layout {
  const sorted = edges.toSorted((a, b) => (edgeKey(a) < edgeKey(b) ? 1 : -1));
  const names = servicesOf(sorted);
  // The graph keeps nodes in plain objects, where a service named __proto__ would not survive.
  const ids = new Map(names.map((name, index) => [name, `n${index}`]));
  const id = (name: string) => ids.get(name) ?? '';
  const graph = new Graph();
  graph.setGraph({ rankdir: direction, nodesep: 26, edgesep: 8, ranksep: gap, marginx: 12, marginy: 26 });
  if (ruler) ruler.font = '600 14px Inter, system-ui, sans-serif';
  for (const name of names) {
    const lines = wrap(name, lettersALine);
    const width = Math.max(40, ...lines.map((text) => ruler?.measureText(text).width ?? 200)) + 28;
    graph.setNode(id(name), { lines, width, height: 21 + lines.length * LINE_HEIGHT });
  }
  for (const { caller, callee, state } of sorted) {
    // Weight keeps the storm's path short and uncrossed.
    const weight = state === 'storm' ? 8 : 1;
    graph.setEdge(id(caller), id(callee), { width: 44, height: 20, labelpos: 'c', weight });
  }
  layout(graph);

  /** The middle of the side of a node that faces a point. */
  const port = (name: string, toward: Point): Point => {
    const { x, y, width, height } = graph.node(id(name));
    return direction === 'LR'
      ? { x: x + (Math.sign(toward.x - x) * width) / 2, y }
      : { x, y: y + (Math.sign(toward.y - y) * height) / 2 };
  };
  const curve = line().curve(direction === 'LR' ? curveBumpX : curveBumpY);
  const route = ({ caller, callee }: MapEdge) => {
    const { x, y, points } = graph.edge(id(caller), id(callee));
    if (caller === callee) return loopOn(graph.node(id(caller)), direction);
    const bends: Point[] = points.slice(1, -1);
    const ends = [port(caller, bends[0] ?? { x, y }), port(callee, bends.at(-1) ?? { x, y })];
    return { x, y, path: curve(ends.toSpliced(1, 0, ...bends).map(({ x, y }) => [x, y])) ?? '' };
  };
  return {
    width: graph.graph().width,
    height: graph.graph().height,
    nodes: names
      .map((name) => ({ name, ...graph.node(id(name)) }))
      .sort((a, b) => (direction === 'LR' ? a.x - b.x || a.y - b.y : a.y - b.y || a.x - b.x)),
    routes: new Map(sorted.map((edge) => [edgeKey(edge), route(edge)])),
  };
}

/** In the first style that fits in `width`, or else the narrowest. */
export function layOut(edges: MapEdge[], width: number): Layout {
  const tried: Layout[] = [];
  for (const style of STYLES) {
    const layout = layOutIn(edges, style);
    if (layout.width <= width) return layout;
    tried.push(layout);
  }
  return tried.reduce((narrowest, layout) => (layout.width < narrowest.width ? layout : narrowest));
}
