// One search over everything that has a name.
import type { BriefIncident, LiveEdge, ProtectionRow } from '../../collector/api-types.js';
import { formatList } from '../../conventions/format.js';
import { matches } from '../filters.js';
import { stateOf, titleOf } from '../incident/wording.js';
import { byName, queuesOf, servicesOf } from '../map/edges.js';
import { href, queryOf } from '../routes.js';
import { dateAndClock } from '../time.js';

/** Of equally good matches, the kind that is listed first wins: a service's name opens the service. */
const KINDS = ['Service', 'Queue', 'Dependency', 'Open incident', 'Route', 'Past incident'] as const;

export interface SearchResult {
  kind: (typeof KINDS)[number];
  title: string;
  detail?: string;
  link: string;
  /** What the query is ranked against, if that is not the title. */
  name?: string;
  /** Other names that find it. */
  aliases?: string[];
}

interface Searchable {
  edges: LiveEdge[];
  /** The services that send spans, with or without an edge. */
  senders: string[];
  routes: { service: string; route: string }[];
  incidents: BriefIncident[];
  evidence: ProtectionRow[];
}

/** The names that agents' files give to dependencies. They are not on the map, so they link to the Protection view. */
function namedDependencies(evidence: ProtectionRow[]): SearchResult[] {
  const named = evidence.flatMap(({ dependency, callees }) =>
    dependency === null || callees.includes(dependency) ? [] : [[dependency, callees] as const],
  );
  return [...new Map(named)].map(([name, callees]) => ({
    kind: 'Dependency',
    title: name,
    detail: formatList(callees),
    link: `#/protection${queryOf({ service: name })}`,
    aliases: callees,
  }));
}

const ofIncident = (incident: BriefIncident): SearchResult => ({
  kind: incident.status === 'firing' ? 'Open incident' : 'Past incident',
  title: titleOf(incident),
  detail: `${stateOf(incident).word}, ${dateAndClock(incident.startedAtMs)}`,
  link: href('incidents', incident.id),
  name: incident.rootCause,
  aliases: [incident.id, ...incident.path, ...servicesOf(incident.edges)],
});

function ofRoute({ service, route }: Searchable['routes'][number]): SearchResult {
  return {
    kind: 'Route',
    title: route,
    detail: service,
    link: href('services', service),
    aliases: [service],
  };
}

function everythingIn({ edges, senders, routes, incidents, evidence }: Searchable): SearchResult[] {
  const services = new Set([...senders, ...edges.map(({ caller }) => caller)]);
  const queues = queuesOf(edges);
  const names = [...new Set([...servicesOf(edges), ...senders])].sort(byName);
  const ofName = (name: string): SearchResult => ({
    kind: queues.has(name) ? 'Queue' : services.has(name) ? 'Service' : 'Dependency',
    title: name,
    link: href('services', name),
  });
  return [
    ...incidents.map(ofIncident),
    ...names.map(ofName),
    ...namedDependencies(evidence),
    ...routes.map(ofRoute),
  ];
}

/** Whole names first, then names that begin with the query, then names that hold it, then the rest. */
export function search(query: string, estate: Searchable): SearchResult[] {
  const sought = query.trim().toLowerCase();
  if (!sought) return [];
  const rank = (result: SearchResult) => {
    const name = (result.name ?? result.title).toLowerCase();
    const fit = [name === sought, name.startsWith(sought), name.includes(sought), true].indexOf(true);
    return fit * KINDS.length + KINDS.indexOf(result.kind);
  };
  return everythingIn(estate)
    .filter(({ title, aliases = [] }) => matches(sought, title, ...aliases))
    .sort((a, b) => rank(a) - rank(b));
}
