/** The edges by which a fault spreads, and how much each of them retries. */
import type { GraphEdge } from '../graph/graph.js';
import type { Incident, IncidentHop } from '../incident.js';
import { groupBy } from '../lists.js';
import { type FlowFailures, totalOf } from '../recent/failures.js';
import type { Evidence } from './evidence.js';

/** A caller is named if it makes this share of the retries that the largest makes. */
const NOTABLE_SHARE = 0.005;

interface FailingEdge {
  edge: GraphEdge;
  counts: FlowFailures;
  /** Of its own retries. */
  amplification: number;
}

export function failingEdges(evidence: Evidence): FailingEdge[] {
  const { roots, hops } = evidence.failures;
  const flows = [...roots, ...hops].filter(([, { traces }]) => traces > 0);
  return [...groupBy(flows, ([flow]) => flow.edge)].map(([edge, same]) => {
    const counts = totalOf(same.map(([, each]) => each));
    const calls = evidence.triesOn([...new Set(same.map(([flow]) => flow))]) - counts.retries;
    const amplification = Math.min(
      counts.maxAttempts,
      1 + counts.retries / Math.max(1, calls - counts.denied),
    );
    return { edge, counts, amplification };
  });
}

/** The one with the most retries first. */
export function retryingEdges(evidence: Evidence): IncidentHop[] {
  const edges = failingEdges(evidence)
    .filter(({ counts }) => counts.retries > 0)
    .sort((a, b) => b.counts.retries - a.counts.retries || b.amplification - a.amplification);
  const least = NOTABLE_SHARE * (edges[0]?.counts.retries ?? 0);
  return edges
    .filter(({ counts }) => counts.retries >= least || counts.traces >= evidence.failures.traces.failing / 10)
    .map((failing) => hopOf(failing, failing.amplification));
}

/** The busiest way from an entry down to the root cause. A hop's amplification includes that of the hops above. */
export function mainHops(evidence: Evidence): IncidentHop[] {
  const into = groupBy(failingEdges(evidence), ({ edge }) => edge.callee);
  const way: FailingEdge[] = [];
  const passed = new Set([evidence.group.root.name]);
  const load = ({ counts }: FailingEdge) => counts.failures + counts.denied;
  for (let callee = evidence.group.root.name; ; ) {
    const choices = (into.get(callee) ?? []).filter(({ edge }) => !passed.has(edge.caller));
    if (choices.length === 0) break;
    const busiest = choices.reduce((most, choice) => (load(choice) > load(most) ? choice : most));
    way.unshift(busiest);
    callee = busiest.edge.caller;
    passed.add(callee);
  }
  let product = 1;
  return way.map((failing) => {
    product *= failing.amplification;
    return hopOf(failing, product);
  });
}

/**
 * The spans of the upper hops end last, and some of their timeouts are blamed elsewhere, so their own counts fall
 * short. On a way with no other callers, each hop carries at least the next one's load over that one's attempts.
 */
export function reconcileHops({ hops, edges, amplification }: Incident): void {
  let least = amplification ?? 0;
  for (const hop of hops.toReversed()) {
    if (edges.filter(({ callee }) => callee === hop.callee).length > 1) return;
    const isLast = hop === hops.at(-1) && amplification !== null;
    const carried = isLast ? least : Math.max(hop.amplification ?? 0, least);
    hop.amplification = rounded(carried);
    least = carried / hop.maxAttempts;
  }
}

function hopOf({ edge, counts: { maxAttempts } }: FailingEdge, amplification: number): IncidentHop {
  const { caller, callee, kind, queueSystem } = edge;
  return { caller, callee, kind, queueSystem, maxAttempts, amplification: rounded(amplification) };
}

/** The most that any way down to the root cause can multiply its load. */
export function ceilingOf(evidence: Evidence): number {
  const into = groupBy(failingEdges(evidence), ({ edge }) => edge.callee);
  const known = new Map<string, number>();
  const above = (callee: string): number => {
    if (known.has(callee)) return known.get(callee) as number;
    known.set(callee, 1);
    const ways = (into.get(callee) ?? []).map(({ edge, counts }) => counts.maxAttempts * above(edge.caller));
    known.set(callee, Math.max(1, ...ways));
    return known.get(callee) as number;
  };
  return above(evidence.group.root.name);
}

export function rounded(factor: number): number {
  return Math.round(factor * 10) / 10;
}
