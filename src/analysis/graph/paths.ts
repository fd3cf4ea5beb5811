/**
 * Finds the paths worth showing. A graph can hold exponentially many, so it gives the one with the most
 * attempts through each flow, which takes time in proportion to the flows.
 */
import { groupBy } from '../lists.js';
import type { Endpoint } from '../names/service.js';
import { compareText, type GraphFlow } from './graph.js';

/** A path is followed this far above a flow, and as far below it. */
const MAX_HOPS = 16;

/** The path with the largest product of attempts from an endpoint, in one direction. `flow` is its first step. */
interface Way {
  product: number;
  hops: number;
  flow: GraphFlow | null;
}

const DEAD_END: Way = { product: 1, hops: 0, flow: null };

/** The paths with the largest product of attempts come first. Each is built only when it is asked for. */
export function* heaviestPaths(allFlows: GraphFlow[]): Generator<GraphFlow[]> {
  const { ordered, closing } = orderTopDown(allFlows.toSorted(byName));
  const above = new Map<Endpoint, Way>();
  const below = new Map<Endpoint, Way>();
  for (const flow of ordered) extend(above, flow.from, flow.to, flow);
  for (const flow of ordered.toReversed()) extend(below, flow.to, flow.from, flow);

  const weighed = [...ordered, ...closing].map((flow) => {
    // A flow that closes a cycle ends its path.
    const onward = closing.has(flow) ? 1 : (below.get(flow.to)?.product ?? 1);
    const product = (above.get(flow.from)?.product ?? 1) * flow.maxAttempts.value * onward;
    return { flow, product: Math.min(product, Number.MAX_VALUE) };
  });
  const covered = new Set<GraphFlow>();
  for (const { flow } of weighed.sort((a, b) => b.product - a.product)) {
    if (covered.has(flow)) continue;
    const path = [
      ...walk(above, flow, 'from').reverse(),
      flow,
      ...(closing.has(flow) ? [] : walk(below, flow, 'to')),
    ];
    for (const step of path) covered.add(step);
    yield path;
  }
}

function extend(ways: Map<Endpoint, Way>, known: Endpoint, next: Endpoint, flow: GraphFlow): void {
  const way = ways.get(known) ?? DEAD_END;
  const product = way.product * flow.maxAttempts.value;
  const best = ways.get(next) ?? DEAD_END;
  if (product > best.product || (product === best.product && way.hops >= best.hops))
    ways.set(next, { product, hops: way.hops + 1, flow });
}

function walk(ways: Map<Endpoint, Way>, start: GraphFlow, end: 'from' | 'to'): GraphFlow[] {
  const flows: GraphFlow[] = [];
  const after = (flow: GraphFlow) => ways.get(flow[end])?.flow;
  for (let flow = after(start); flow && flows.length < MAX_HOPS; flow = after(flow)) flows.push(flow);
  return flows;
}

/** Puts each flow after all that lead to it, by a depth-first search that sets aside those which close a cycle. */
function orderTopDown(flows: GraphFlow[]): { ordered: GraphFlow[]; closing: Set<GraphFlow> } {
  const outbound = groupBy(flows, (flow) => flow.from);
  const called = new Set(flows.map((flow) => flow.to));
  const starts = [...outbound.keys()].sort((a, b) => Number(called.has(a)) - Number(called.has(b)));
  const state = new Map<Endpoint, 'open' | 'done'>();
  const bottomUp: GraphFlow[] = [];
  const closing = new Set<GraphFlow>();
  for (const start of starts) {
    if (state.has(start)) continue;
    state.set(start, 'open');
    const stack = [{ endpoint: start, next: 0 }];
    for (let top = stack.at(-1); top; top = stack.at(-1)) {
      const leaving = outbound.get(top.endpoint) ?? [];
      const flow = leaving[top.next++];
      if (!flow) {
        state.set(top.endpoint, 'done');
        for (const left of leaving) if (!closing.has(left)) bottomUp.push(left);
        stack.pop();
      } else if (state.get(flow.to) === 'open') closing.add(flow);
      else if (!state.has(flow.to)) {
        state.set(flow.to, 'open');
        stack.push({ endpoint: flow.to, next: 0 });
      }
    }
  }
  return { ordered: bottomUp.reverse(), closing };
}

function byName(a: GraphFlow, b: GraphFlow): number {
  return (
    compareText(a.edge.caller, b.edge.caller) ||
    compareText(a.from.operation, b.from.operation) ||
    compareText(a.edge.callee, b.edge.callee) ||
    compareText(a.to.operation, b.to.operation)
  );
}
