// Ranks the edges for the map and its table. The order depends on states and names, never on rates, so that rows do
// not jump about at each poll.
import type { BriefIncident, LiveEdge } from '../../collector/api-types.js';
import { formatTimes } from '../../conventions/format.js';

const AMPLIFIED = 1.5;
const FAILING_SHARE = 0.2;
/** The most that the map draws. More cannot be read at a glance. */
const GLANCE = { services: 30, edges: 45 };

export const byName = new Intl.Collator('en', { numeric: true }).compare;

export interface Ends {
  caller: string;
  callee: string;
}

type EdgeState = 'storm' | 'troubled' | 'healthy' | 'idle';

export interface MapEdge extends LiveEdge {
  state: EdgeState;
  /** The most urgent open incident that it is part of. */
  incident?: BriefIncident;
}

export function edgeKey({ caller, callee }: Ends): string {
  return JSON.stringify([caller, callee]);
}

export function servicesOf(edges: Ends[]): string[] {
  return [...new Set(edges.flatMap(({ caller, callee }) => [caller, callee]))];
}

export function queuesOf(edges: (Ends & Pick<LiveEdge, 'kind'>)[]): Set<string> {
  return new Set(
    edges.flatMap(({ kind, caller, callee }) => ({ call: [], publish: [callee], delivery: [caller] })[kind]),
  );
}

export function isAmplified({ recent }: LiveEdge): boolean {
  return recent.extraAttemptsPerSecond > 0 && (recent.amplification ?? Number.POSITIVE_INFINITY) >= AMPLIFIED;
}

export function failingShare({ recent }: LiveEdge): number {
  return recent.attemptsPerSecond > 0 ? recent.failuresPerSecond / recent.attemptsPerSecond : 0;
}

export function amplificationNow(edge: LiveEdge): string {
  const { amplification } = edge.recent;
  return amplification === null && isAmplified(edge) ? 'all extra' : formatTimes(amplification);
}

function stateOf(edge: LiveEdge, incident: BriefIncident | undefined): EdgeState {
  if (incident) return incident.kind === 'contained' ? 'troubled' : 'storm';
  if (isAmplified(edge) || failingShare(edge) >= FAILING_SHARE) return 'troubled';
  return edge.recent.attemptsPerSecond > 0 ? 'healthy' : 'idle';
}

/**
 * First the edges of each incident, from the entry to the root cause. Then other edges in trouble, then the rest
 * by name.
 */
export function rankEdges(edges: LiveEdge[], firing: BriefIncident[]): MapEdge[] {
  const inIncident = new Map<string, { incident: BriefIncident; rank: number }>();
  for (const incident of firing) {
    for (const key of [...incident.hops, ...incident.edges].map(edgeKey))
      if (!inIncident.has(key)) inIncident.set(key, { incident, rank: inIncident.size });
  }
  return edges
    .map((edge) => {
      const { incident, rank } = inIncident.get(edgeKey(edge)) ?? {};
      const state = stateOf(edge, incident);
      return { ...edge, state, incident, rank: rank ?? inIncident.size + (state === 'troubled' ? 0 : 1) };
    })
    .sort((a, b) => a.rank - b.rank || byName(a.caller, b.caller) || byName(a.callee, b.callee));
}

/** The edges to draw: all of a small system, and of a large one the first edges in trouble that fit `GLANCE`. */
export function atAGlance(ranked: MapEdge[]): MapEdge[] {
  if (ranked.length <= GLANCE.edges && servicesOf(ranked).length <= GLANCE.services) return ranked;
  const trouble = ranked.filter(({ state }) => state === 'storm' || state === 'troubled');
  const services = new Set<string>();
  const chosen: MapEdge[] = [];
  for (const edge of trouble) {
    const added = servicesOf([edge]).filter((name) => !services.has(name));
    if (services.size + added.length > GLANCE.services || chosen.length === GLANCE.edges) continue;
    for (const name of added) services.add(name);
    chosen.push(edge);
  }
  return chosen;
}

/** Every service: those in a storm, then those in other trouble, then the rest by name. */
export function troubleFirst(edges: MapEdge[], services: string[]) {
  const having = (wanted: EdgeState) => new Set(servicesOf(edges.filter(({ state }) => state === wanted)));
  const [storm, troubled] = [having('storm'), having('troubled')];
  return {
    services: [...new Set([...storm, ...troubled, ...services.toSorted(byName)])],
    toneOf: (name: string) => (storm.has(name) ? 'critical' : troubled.has(name) ? 'warning' : undefined),
  };
}
