import { UNTRACED } from '../names/service.js';
import type { Chain, ChainHop } from '../results.js';
import { compareText, type Graph, type GraphEdge, type GraphFlow } from './graph.js';
import { heaviestPaths } from './paths.js';
import { type HopPolicy, worstCase } from './worst-case.js';

/** A chain, with the flows behind its hops. */
export interface RankedChain {
  chain: Chain;
  flows: GraphFlow[];
}

const MAX_CHAINS = 500;

/** One for each sequence of services, ranked by worst case. */
export function rankChains(graph: Graph): RankedChain[] {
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
    // A path that starts at an unknown operation (its inbound span is missing) is skipped if it only repeats edges that
    // a longer chain shows.
    if (flows[0]?.from.operation === '' && flows.every((flow) => shown.has(flow.edge))) return [];
    for (const flow of flows) shown.add(flow.edge);
    return [{ chain: chainOf(flows), flows }];
  });
}

function policyOf(flow: GraphFlow): HopPolicy {
  return { maxAttempts: flow.maxAttempts.value, cooperates: flow.cooperates };
}

function namesOf(flows: GraphFlow[]): string[] {
  return flows.flatMap(({ edge }, index) => (index === 0 ? [edge.caller, edge.callee] : [edge.callee]));
}

function chainOf(flows: GraphFlow[]): Chain {
  const policies = flows.map(policyOf);
  const hops = flows.map(({ edge, maxAttempts, cooperates }) => ({
    caller: edge.caller,
    callee: edge.callee,
    kind: edge.kind,
    maxAttempts: maxAttempts.value,
    amplification: edge.amplification,
    // The agent never stops a redelivery.
    protected: cooperates && edge.kind !== 'delivery',
  }));
  return {
    path: namesOf(flows),
    hops,
    amplification: hops.at(-1)?.amplification ?? null,
    worstCase: worstCase(policies),
    bestCut: bestCutOf(hops, policies),
  };
}

/**
 * The hop whose retries, if removed, lower the worst case most; of equals, the first. Null with fewer than two retrying
 * hops, since nothing multiplies then. Protected hops are not candidates.
 */
function bestCutOf(hops: ChainHop[], policies: HopPolicy[]): Chain['bestCut'] {
  if (hops.filter((hop) => hop.maxAttempts > 1).length < 2) return null;
  const cuts = hops.flatMap(({ caller, callee, maxAttempts, protected: isProtected }, index) =>
    maxAttempts > 1 && !isProtected ? [{ caller, callee, worstCase: worstCase(policies, index) }] : [],
  );
  return cuts.sort((a, b) => a.worstCase - b.worstCase)[0] ?? null;
}
