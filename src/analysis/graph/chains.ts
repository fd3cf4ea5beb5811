import { UNTRACED } from '../names/service.js';
import type { Chain } from '../results.js';
import { compareText, type Graph, type GraphEdge, type GraphFlow } from './graph.js';
import { heaviestPaths } from './paths.js';
import { bestCut, type HopPolicy, worstCase } from './worst-case.js';

/** A chain, with the flows behind its hops. */
export interface Route {
  chain: Chain;
  flows: GraphFlow[];
}

/** One for each sequence of services, ranked by worst case. */
export function rankRoutes(graph: Graph): Route[] {
  const flows = [...graph.flows.values()].filter(
    (flow) => flow.settled && (flow.edge.caller !== UNTRACED || flow.maxAttempts.value > 1),
  );
  const ranked = heaviestPaths(flows)
    .map((path) => ({ chain: chainOf(path), flows: path, key: JSON.stringify(namesOf(path)) }))
    .sort(
      (a, b) =>
        b.chain.worstCase - a.chain.worstCase || b.flows.length - a.flows.length || compareText(a.key, b.key),
    );
  const keys = new Set<string>();
  const edges = new Set<GraphEdge>();
  return ranked.filter(({ key, flows }) => {
    // Spans whose inbound request is missing would otherwise repeat the tail of a chain.
    const fragment = flows[0]?.from.operation === '' && flows.every((flow) => edges.has(flow.edge));
    if (fragment || keys.has(key)) return false;
    keys.add(key);
    for (const flow of flows) edges.add(flow.edge);
    return true;
  });
}

export function policyOf(flow: GraphFlow): HopPolicy {
  return { maxAttempts: flow.maxAttempts.value, cooperates: flow.ungovernedAtMs === -Infinity };
}

function namesOf(flows: GraphFlow[]): string[] {
  return flows.flatMap(({ edge }, index) => (index === 0 ? [edge.caller, edge.callee] : [edge.callee]));
}

function chainOf(flows: GraphFlow[]): Chain {
  const policies = flows.map(policyOf);
  const hops = flows.map(({ edge, maxAttempts }) => ({
    caller: edge.caller,
    callee: edge.callee,
    maxAttempts: maxAttempts.value,
    amplification: edge.amplification,
  }));
  const cut = bestCut(policies);
  const hop = cut && hops[cut.index];
  return {
    path: namesOf(flows),
    hops,
    amplification: hops.at(-1)?.amplification ?? null,
    worstCase: worstCase(policies),
    bestCut: hop ? { caller: hop.caller, callee: hop.callee, worstCase: cut.worstCase } : null,
  };
}
