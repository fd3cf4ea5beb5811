/** The edges by which a fault spreads, who retries on each, and how much. */
import { worstCase } from '../../graph/worst-case.js';
import type { Incident, IncidentHop } from '../../incident.js';
import { groupBy } from '../../lists.js';
import { UNTRACED } from '../../names/service.js';
import { type FlowFailures, totalOf } from '../../recent/failures.js';
import type { FaultWindow } from '../detect/window.js';
import { causeOf } from './wording.js';

/** A caller is named if it makes this share of the retries that the largest makes. */
const NOTABLE_SHARE = 0.005;
const MAX_EDGES = 200;
const MAX_CALLERS = 50;

type Ends = Incident['edges'][number];

/** Here `amplification` is that of the edge's own retries, without those above it. */
type FailingEdge = IncidentHop & { amplification: number; counts: FlowFailures };

export const isSameEdge = (a: Ends, b: Ends) => a.caller === b.caller && a.callee === b.callee;

export const rounded = (factor: number) => Math.round(factor * 10) / 10;

/** Adds what a window shows to an incident's path, callers and edges. */
export function noteEdges(incident: Incident, window: FaultWindow): void {
  const cause = causeOf(incident);
  const edges = failingEdges(window, cause);
  const retrying = edges
    .filter(({ counts }) => counts.retries > 0)
    .sort((a, b) => b.counts.retries - a.counts.retries);
  const least = NOTABLE_SHARE * (retrying[0]?.counts.retries ?? 0);
  const notable = retrying.filter(
    ({ counts }) => counts.retries >= least || counts.traces >= window.tally.failing / 10,
  );
  const current = notable.map((edge) => withPeaks(edge, incident.callers));
  const callers = distinct([...current, ...incident.callers]);
  // A callee's newest spans seem to have an untraced caller until the caller's own spans arrive. Such edges are
  // dropped.
  const isReal = (edge: Ends) =>
    edge.caller !== UNTRACED ||
    callers.some((other) => isSameEdge(other, edge) && other.retrier?.by === 'outside') ||
    !callers.some(({ caller, callee }) => callee === edge.callee && caller !== UNTRACED);
  const path = busiestPath(edges.filter(isReal), cause).map((hop) => withPeaks(hop, incident.hops));
  // A path that is only a part of the known one does not replace it. The upper hops' spans arrive last, and those hops
  // drop out of the window when their retries are stopped.
  const isPart =
    path.length < incident.hops.length &&
    path.every((hop) => incident.hops.some((old) => isSameEdge(old, hop)));
  if (incident.path.length === 0 || (!isPart && (window.root.extra > 0 || incident.callers.length === 0))) {
    incident.hops = path;
    incident.path = [path[0]?.caller ?? cause, ...path.map(({ callee }) => callee)];
  }
  incident.callers = callers.filter(isReal).slice(0, MAX_CALLERS);
  const touched = edges.map(({ caller, callee }) => ({ caller, callee }));
  incident.edges = distinct([...incident.edges, ...touched])
    .filter(isReal)
    .slice(0, MAX_EDGES);
}

/** All the nodes of the root cause go by one name, `cause`. */
function failingEdges(window: FaultWindow, cause: string): FailingEdge[] {
  const { roots, hops } = window.failures;
  const flows = [...roots, ...hops]
    .filter(([, { traces }]) => traces > 0)
    .map(([flow, counts]) => ({ flow, counts, callee: roots.has(flow) ? cause : flow.edge.callee }))
    .sort((a, b) => b.counts.retries - a.counts.retries);
  return [...groupBy(flows, ({ flow, callee }) => `${flow.from.service.id} ${callee}`).values()].map(
    (same) => {
      const { flow, callee } = same[0] as (typeof flows)[number];
      const { caller, kind, queueSystem } = flow.edge;
      const counts = totalOf(same.map((each) => each.counts));
      const { retries, denied, maxAttempts, retrier } = counts;
      const calls = window.triesOn([...new Set(same.map((each) => each.flow))]) - retries - denied;
      const amplification = Math.min(maxAttempts, 1 + retries / Math.max(1, calls));
      const hop = { caller, callee, kind, queueSystem, maxAttempts, amplification };
      return { ...hop, ...(retrier && { retrier }), counts };
    },
  );
}

/** The path from an entry to the root cause that adds most load. Each hop's amplification includes those above it. */
function busiestPath(edges: FailingEdge[], cause: string): FailingEdge[] {
  const into = groupBy(edges, ({ callee }) => callee);
  const path: FailingEdge[] = [];
  const passed = new Set([cause]);
  const byLoad = ({ counts: a }: FailingEdge, { counts: b }: FailingEdge) =>
    b.extra - a.extra || b.failures + b.denied - a.failures - a.denied;
  for (let callee = cause; ; ) {
    const [busiest] = (into.get(callee) ?? []).filter(({ caller }) => !passed.has(caller)).sort(byLoad);
    if (!busiest) break;
    path.unshift(busiest);
    callee = busiest.caller;
    passed.add(callee);
  }
  let product = 1;
  return path.map((hop) => {
    product *= hop.amplification;
    return { ...hop, amplification: product };
  });
}

function withPeaks({ counts: _counts, ...hop }: FailingEdge, earlier: IncidentHop[]): IncidentHop {
  const before = earlier.find((old) => isSameEdge(old, hop));
  return {
    ...before,
    ...hop,
    maxAttempts: Math.max(hop.maxAttempts, before?.maxAttempts ?? 0),
    amplification: Math.max(rounded(hop.amplification), before?.amplification ?? 0),
  };
}

function distinct<Edge extends Ends>(edges: Edge[]): Edge[] {
  return edges.filter((edge, index) => edges.findIndex((other) => isSameEdge(other, edge)) === index);
}

/**
 * Raises the amplification of the upper hops, which is measured too low: their spans end last, and some of their
 * timeouts are blamed elsewhere. On a path with no other callers, a hop's amplification is at least the next hop's,
 * divided by that next hop's attempts.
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

/** The hop whose retries, if removed, leave the lowest worst case. Of equals, the one furthest from the root cause. */
export function bestCut({ hops, callers }: Incident): Incident['cutFirst'] {
  const cuts = hops.flatMap((hop, index) =>
    hop.maxAttempts > 1 ? [{ hop, left: worstCase(hops, index) }] : [],
  );
  const best = cuts.sort((a, b) => a.left - b.left)[0]?.hop ?? callers[0];
  return best ? { caller: best.caller, callee: best.callee } : null;
}

/** The largest product of attempts on any path down to the root cause, which bounds its amplification. */
export function ceilingOf(window: FaultWindow): number {
  const cause = window.fault.root.name;
  const into = groupBy(failingEdges(window, cause), ({ callee }) => callee);
  const known = new Map<string, number>();
  const above = (callee: string): number => {
    if (known.has(callee)) return known.get(callee) as number;
    known.set(callee, 1);
    const products = (into.get(callee) ?? []).map(({ caller, maxAttempts }) => maxAttempts * above(caller));
    known.set(callee, Math.max(1, ...products));
    return known.get(callee) as number;
  };
  return above(cause);
}
