import { Graph, layout, type Point } from '@dagrejs/dagre';
import { edgeKey, type MapEdge, servicesOf } from './edges.js';

export const NODE_HEIGHT = 38;
const LONGEST_LABEL = 26;

export interface Layout {
  width: number;
  height: number;
  nodes: (Point & { name: string; label: string; width: number })[];
  /** Each edge's line and the place of its label, by key. */
  routes: Map<string, Point & { path: string }>;
}

const ruler = document.createElement('canvas').getContext('2d');

/** Long names tend to differ at either end, so the middle goes. */
function shorten(name: string): string {
  const letters = [...name];
  if (letters.length <= LONGEST_LABEL) return name;
  return `${letters.slice(0, LONGEST_LABEL - 10).join('')}…${letters.slice(-9).join('')}`;
}

/** A smooth line through every point, level with the flow at each. */
function curve(points: Point[], direction: 'LR' | 'TB'): string {
  return points
    .map(({ x, y }, index) => {
      const from = points[index - 1];
      if (!from) return `M${x},${y}`;
      const [midX, midY] = [(from.x + x) / 2, (from.y + y) / 2];
      return direction === 'LR'
        ? `C${midX},${from.y} ${midX},${y} ${x},${y}`
        : `C${from.x},${midY} ${x},${midY} ${x},${y}`;
    })
    .join('');
}

export function layOut(edges: MapEdge[], direction: 'LR' | 'TB'): Layout {
  const sorted = edges.toSorted((a, b) => (edgeKey(a) < edgeKey(b) ? 1 : -1));
  const names = servicesOf(sorted);
  // The graph keeps nodes in plain objects, where a service named __proto__ would not survive.
  const ids = new Map(names.map((name, index) => [name, `n${index}`]));
  const id = (name: string) => ids.get(name) ?? '';
  const graph = new Graph();
  graph.setGraph({
    rankdir: direction,
    nodesep: 22,
    edgesep: 8,
    ranksep: direction === 'LR' ? 84 : 56,
    marginx: 12,
    marginy: 26,
  });
  if (ruler) ruler.font = '600 14px Inter, system-ui, sans-serif';
  for (const name of names) {
    const label = shorten(name);
    const width = Math.max(84, (ruler?.measureText(label).width ?? 200) + 28);
    graph.setNode(id(name), { label, width, height: NODE_HEIGHT });
  }
  for (const { caller, callee, state } of sorted) {
    // Weight keeps the storm's path short and uncrossed.
    graph.setEdge(id(caller), id(callee), {
      width: 44,
      height: 20,
      labelpos: 'c',
      weight: state === 'storm' ? 8 : 1,
    });
  }
  layout(graph);

  /** The middle of the side of a node that faces a point. */
  const port = (name: string, toward: Point): Point => {
    const { x, y, width } = graph.node(id(name));
    return direction === 'LR'
      ? { x: x + (Math.sign(toward.x - x) * width) / 2, y }
      : { x, y: y + (Math.sign(toward.y - y) * NODE_HEIGHT) / 2 };
  };
  const route = ({ caller, callee }: MapEdge) => {
    const { x, y, points } = graph.edge(id(caller), id(callee));
    if (caller === callee) {
      const node = graph.node(id(caller));
      const [left, bottom] = [node.x - 14, node.y + NODE_HEIGHT / 2];
      return direction === 'LR'
        ? { x: node.x, y: bottom + 28, path: `M${left},${bottom}c-20,38 48,38 28,0` }
        : {
            x: node.x + node.width / 2 + 38,
            y: node.y,
            path: `M${node.x + node.width / 2},${node.y - 10}c50,-16 50,36 0,20`,
          };
    }
    const bends: Point[] = points.slice(1, -1);
    const ends = [port(caller, bends[0] ?? { x, y }), port(callee, bends.at(-1) ?? { x, y })];
    return { x, y, path: curve(ends.toSpliced(1, 0, ...bends), direction) };
  };
  return {
    width: graph.graph().width,
    height: graph.graph().height,
    nodes: names.map((name) => ({ name, ...graph.node(id(name)) })),
    routes: new Map(sorted.map((edge) => [edgeKey(edge), route(edge)])),
  };
}
