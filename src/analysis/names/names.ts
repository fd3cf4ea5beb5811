import type { MessageQueue, Resource, Span } from '../../traces/span.js';
import type { CallerAddress, LimitHits, ServiceRoute } from '../results.js';
import { Peer } from './peer.js';
import { type Endpoint, OTHER, type Service } from './service.js';
import { Services } from './services.js';
import { Site, type SiteKey } from './site.js';

/** For each service and kind of span, so that a flood of names crowds out nothing else. */
const MAX_SITES_PER_KIND = 1000;
const MAX_SITES = 100_000;
/** A queue is modelled with this single operation, so in the graph every publisher leads to every consumer. */
const QUEUE_OPERATION = 'messages';

/** The sites of one service and one kind of span, by operation and then by peer. */
interface SiteIndex {
  count: number;
  readonly byOperation: Map<string, Map<string, Site[]>>;
}

/** Keeps one copy of each service, operation and peer that spans name, within limits. */
export class Names {
  readonly services: Services;
  private readonly indexes = new Map<Service, Map<string, SiteIndex>>();
  private readonly peers = new Map<string, Peer>();
  private readonly sites: (Site | null)[] = [];
  private readonly freeIds: number[] = [];
  /** Spans come in runs from one process, mostly from the site of its last inbound span or of its last other span. */
  private latest: { resource: Resource; service: Service; sites: (Site | null)[] } | null = null;

  constructor(
    maxServices: number,
    private readonly limitHits: LimitHits,
  ) {
    this.services = new Services(maxServices, limitHits);
  }

  get hasLooseClients(): boolean {
    return this.sites.some((site) => site?.kind === 'client' && site.loose !== null);
  }

  site(id: number): Site {
    return this.sites[id] as Site;
  }

  siteOf(span: Span, nowMs: number): Site {
    const { resource, kind } = span;
    if (this.latest?.resource !== resource)
      this.latest = { resource, service: this.services.traced(resource), sites: [null, null] };
    const { service, sites } = this.latest;
    // A server's peer is its client, of which there are any number.
    const isInbound = kind === 'server' || kind === 'consumer';
    const peer = isInbound ? '' : span.peer;
    let site = sites[isInbound ? 0 : 1];
    if (
      site?.kind !== kind ||
      site.operation !== span.operation ||
      site.peer.address !== peer ||
      !site.matches(span)
    ) {
      site = this.findOrAdmit(service, peer, span);
      sites[isInbound ? 0 : 1] = site;
    }
    site.usedAtMs = nowMs;
    return site;
  }

  /** The callee of a site at which no server has been seen to answer. */
  statedCalleeOf(site: Site): Endpoint {
    const service = this.services.named(site.statedCallee, site.service.scope);
    return service.endpoint(service.hasRoom ? site.operation : OTHER);
  }

  /** The name under which a site's attempts are counted when they have no server span. It creates no service. */
  calleeName(site: Site, nowMs: number): string {
    const service = site.answerer(nowMs) ?? this.services.find(site.statedCallee, site.service.scope);
    return service?.name ?? site.statedCallee;
  }

  addressesOf(dependency: string, nowMs: number): CallerAddress[] {
    const found = new Map<string, CallerAddress>();
    for (const site of this.sites) {
      if (site?.kind !== 'client' || !site.peer.isKnown) continue;
      if (this.calleeName(site, nowMs) !== dependency) continue;
      const { service, peer } = site;
      const entry = { caller: service.name, service: service.plainName, address: peer.address };
      found.set(`${service.id} ${peer.address}`, entry);
    }
    return [...found.values()];
  }

  routes(): ServiceRoute[] {
    const services = this.services.all().filter((service) => service.queueSystem === null);
    return services.flatMap(({ name, endpoints }) =>
      [...endpoints.keys()].flatMap((route) => (route && route !== OTHER ? [{ service: name, route }] : [])),
    );
  }

  /** Forgets what was last used before this time. No buffered span may be that old. */
  expire(beforeMs: number): void {
    this.latest = null;
    const idle = this.sites.filter((site) => site && site.usedAtMs < beforeMs) as Site[];
    for (const { id } of idle) {
      this.sites[id] = null;
      this.freeIds.push(id);
    }
    if (idle.length > 0) {
      this.peers.clear();
      this.indexes.clear();
      for (const site of this.sites) if (site) this.register(site);
    }
    for (const site of this.sites) site?.keep();
    this.services.expire(beforeMs, (service) => this.indexes.has(service));
  }

  /** Past the limit on sites, a new site's operation becomes `OTHER`, and past twice the limit its peer does too. */
  private findOrAdmit(service: Service, peer: string, key: SiteKey): Site {
    const index = this.indexOf(service, key.kind);
    const known = findSite(index, peer, key);
    if (known) return known;
    const fullness = Math.max(
      index.count / MAX_SITES_PER_KIND,
      (this.sites.length - this.freeIds.length) / MAX_SITES,
    );
    if (fullness < 1) return this.addSite(service, peer, key);
    this.limitHits.operations++;
    const unnamed = { ...key, operation: OTHER };
    const site = findSite(index, peer, unnamed);
    if (site || fullness < 2) return site ?? this.addSite(service, peer, unnamed);
    const bare = {
      ...unnamed,
      method: key.method === 'GET' ? 'GET' : '',
      system: '',
      peerService: '',
      configuredName: '',
      queue: null,
    };
    const anyPeer = peer && OTHER;
    return findSite(index, anyPeer, bare) ?? this.addSite(service, anyPeer, bare);
  }

  private indexOf(service: Service, kind: string): SiteIndex {
    const known = this.indexes.get(service)?.get(kind);
    if (known) return known;
    const index = { count: 0, byOperation: new Map() };
    this.indexes.set(service, (this.indexes.get(service) ?? new Map()).set(kind, index));
    return index;
  }

  private addSite(service: Service, address: string, key: SiteKey): Site {
    const id = this.freeIds.pop() ?? this.sites.length;
    const peer = this.peers.get(peerKey(service, address)) ?? new Peer(address);
    const site = new Site(id, service, peer, key.queue ? this.queueOf(key.queue, service) : null, key);
    this.sites[id] = site;
    this.register(site);
    return site;
  }

  private register(site: Site): void {
    const { address } = site.peer;
    this.peers.set(peerKey(site.service, address), site.peer);
    const index = this.indexOf(site.service, site.kind);
    const byPeer = index.byOperation.get(site.operation) ?? new Map<string, Site[]>();
    index.byOperation.set(site.operation, byPeer.set(address, [...(byPeer.get(address) ?? []), site]));
    index.count++;
  }

  private queueOf({ name, system }: MessageQueue, user: Service): Endpoint {
    const queue = this.services.named(`${name} (queue)`, user.scope);
    if (queue !== this.services.other) queue.queueSystem ||= system;
    return queue.endpoint(QUEUE_OPERATION);
  }
}

/** One address means different things in staging and in production. */
function peerKey(caller: Service, address: string): string {
  return `${caller.scope.environment}\n${address}`;
}

function findSite(index: SiteIndex, peer: string, key: SiteKey): Site | null {
  const sites = index.byOperation.get(key.operation)?.get(peer);
  if (sites) for (const site of sites) if (site.matches(key)) return site;
  return null;
}
