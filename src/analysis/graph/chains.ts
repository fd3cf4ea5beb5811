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

const MAX_CHAINS = 500;

/** One for each sequence of services, ranked by worst case. */
export function rankRoutes(graph: Graph): Route[] {
  const flows = [...graph.flows.values()].filter(
    (flow) => flow.settled && (flow.edge.caller !== UNTRACED || flow.maxAttempts.value > 1),
  );
  const worst = new Map<string, { flows: GraphFlow[]; worstCase: number }>();
  for (const path of heaviestPaths(flows)) {
    const key = namesOf(path).join('\n');
    const candidate = { flows: path, worstCase: worstCase(path.map(policyOf)) };
    if (candidate.worstCase > (worst.get(key)?.worstCase ?? 0)) worst.set(key, candidate);
    if (worst.size === MAX_CHAINS) break;
  }
  const ranked = [...worst].sort(
    ([aKey, a], [bKey, b]) =>
      b.worstCase - a.worstCase || b.flows.length - a.flows.length || compareText(aKey, bKey),
  );
  const shown = new Set<GraphEdge>();
  return ranked.flatMap(([, { flows }]) => {
    // Spans whose inbound request is missing would otherwise repeat the tail of a chain.
    if (flows[0]?.from.operation === '' && flows.every((flow) => shown.has(flow.edge))) return [];
    for (const flow of flows) shown.add(flow.edge);
    return [{ chain: chainOf(flows), flows }];
  });
}

export function policyOf(flow: GraphFlow): HopPolicy {
  return { maxAttempts: flow.maxAttempts.value, cooperates: flow.ungovernedAtMs === -Infinity };
}

function namesOf(flows: GraphFlow[]): string[] {
  return flows.flatMap(({ edge }, index) => (index === 0 ? [edge.caller, edge.callee] : [edge.callee]));
}

function chainOf(flows: GraphFlow[]): Chain {
  const policies = flows.map((flow) => ({ ...policyOf(flow), edge: flow.edge }));
  const hops = flows.map(({ edge, maxAttempts }) => ({
    caller: edge.caller,
    callee: edge.callee,
    maxAttempts: maxAttempts.value,
    amplification: edge.amplification,
  }));
  const cut = bestCut(policies);
  return {
    path: namesOf(flows),
    hops,
    amplification: hops.at(-1)?.amplification ?? null,
    worstCase: worstCase(policies),
    bestCut: cut && { caller: cut.hop.edge.caller, callee: cut.hop.edge.callee, worstCase: cut.worstCase },
  };
}
