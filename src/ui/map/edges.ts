// Which edges matter most. The order rests on tiers and names, never on rates, so that nothing jumps about.
import type { ListedIncident, LiveEdge } from '../../collector/api-types.js';

const AMPLIFIED = 1.5;
const FAILING_SHARE = 0.2;
/** What can be read at a glance. */
const GLANCE = { services: 30, edges: 45 };

export const byName = new Intl.Collator('en', { numeric: true }).compare;

interface Ends {
  caller: string;
  callee: string;
}

type EdgeState = 'storm' | 'troubled' | 'healthy' | 'idle';

export interface MapEdge extends LiveEdge {
  state: EdgeState;
}

export function edgeKey({ caller, callee }: Ends): string {
  return JSON.stringify([caller, callee]);
}

export function servicesOf(edges: Ends[]): string[] {
  return [...new Set(edges.flatMap(({ caller, callee }) => [caller, callee]))];
}

export function isAmplified({ recent }: LiveEdge): boolean {
  return recent.extraAttemptsPerSecond > 0 && (recent.amplification ?? Number.POSITIVE_INFINITY) >= AMPLIFIED;
}

export function failingShare({ recent }: LiveEdge): number {
  return recent.attemptsPerSecond > 0 ? recent.failuresPerSecond / recent.attemptsPerSecond : 0;
}

function stateOf(edge: LiveEdge, stormKeys: Set<string>): EdgeState {
  if (stormKeys.has(edgeKey(edge))) return 'storm';
  if (isAmplified(edge) || failingShare(edge) >= FAILING_SHARE) return 'troubled';
  return edge.recent.attemptsPerSecond > 0 ? 'healthy' : 'idle';
}

/** Storms from the users down, then other trouble, then the rest by name. */
export function rankEdges(edges: LiveEdge[], firing: ListedIncident[]): MapEdge[] {
  const stormKeys = new Set(firing.flatMap(({ hops, edges }) => [...hops, ...edges].map(edgeKey)));
  const stormOrder = new Map([...stormKeys].map((key, index) => [key, index]));
  return edges
    .map((edge) => {
      const key = edgeKey(edge);
      const state = stateOf(edge, stormKeys);
      return {
        edge: { ...edge, state },
        key,
        rank: stormOrder.get(key) ?? stormKeys.size + (state === 'troubled' ? 0 : 1),
      };
    })
    .sort((a, b) => a.rank - b.rank || byName(a.key, b.key))
    .map(({ edge }) => edge);
}

/** All of a small system. Of a large one, only as much of its trouble as can be read. */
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
