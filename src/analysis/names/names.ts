import type { Span } from '../../traces/span.js';
import type { LimitHits } from '../results.js';
import { Peer } from './peer.js';
import { type Endpoint, OTHER, Service, type SiteIndex, UNTRACED } from './service.js';
import { type Shape, Site } from './site.js';

/** For each service and kind of span, so that a flood of names crowds out nothing else. */
const MAX_SITES_PER_KIND = 1000;
const MAX_SITES = 100_000;
const NO_PEER = new Peer('');
const OTHER_PEER = new Peer(OTHER);

/** Keeps one copy of each service, operation and peer that spans name, within limits. */
export class Names {
  readonly untraced = new Service(UNTRACED, false);
  private readonly other = new Service(OTHER, false);
  private readonly services = new Map<string, Service>();
  private readonly peers = new Map<string, Peer>();
  private readonly sites: (Site | null)[] = [];
  private readonly freeIds: number[] = [];
  tracedServices = 0;

  constructor(
    private readonly maxServices: number,
    private readonly limitHits: LimitHits,
  ) {}

  site(id: number): Site {
    return this.sites[id] as Site;
  }

  siteOf(span: Span, nowMs: number): Site {
    const service = this.tracedService(span.resource.service || 'unknown_service');
    let index = service.sites.get(span.kind);
    if (!index) {
      index = { count: 0, byOperation: new Map() };
      service.sites.set(span.kind, index);
    }
    // A server's peer is its client, of which there are any number.
    const peer = span.kind === 'server' || span.kind === 'consumer' ? '' : span.peer;
    const site =
      findSite(index, span.operation, peer, span.peerService, span) ?? this.admit(service, index, peer, span);
    site.usedAtMs = nowMs;
    return site;
  }

  /** The callee of an attempt that has no server span: whoever has answered there before, or else its address. */
  calleeOf(site: Site, nowMs: number): Endpoint {
    const endpoint = site.answers.endpoint(nowMs);
    if (endpoint) return endpoint;
    const service =
      this.answererOf(site, nowMs) ??
      this.namedService(
        statedCallee(site) ||
          site.peer.address ||
          (site.protocol === 'other' ? '(unknown)' : `(unknown ${site.protocol})`),
      );
    return service.endpoint(service.endpoints.size < MAX_SITES_PER_KIND * 2 ? site.operation : OTHER);
  }

  answererOf(site: Site, nowMs: number): Service | null {
    return site.answers.service(nowMs) ?? site.peer.answers.service(nowMs);
  }

  noteAnswer(site: Site, endpoint: Endpoint, nowMs: number): void {
    if (site.peer === OTHER_PEER) return;
    site.answers.note(endpoint, nowMs);
    if (site.peer !== NO_PEER) site.peer.answers.note(endpoint, nowMs);
  }

  /** Forgets what was last used before this time. No held span may be that old. */
  expire(beforeMs: number): void {
    this.peers.clear();
    for (const site of this.sites) {
      if (!site) continue;
      if (site.usedAtMs < beforeMs) this.removeSite(site);
      else {
        site.keep();
        this.peers.set(site.peer.address, site.peer);
      }
    }
    for (const service of this.services.values()) {
      for (const endpoint of service.endpoints.values())
        if (endpoint.usedAtMs < beforeMs) service.endpoints.delete(endpoint.operation);
      if (service.endpoints.size > 0 || service.sites.size > 0) continue;
      this.services.delete(service.name);
      if (service.traced) this.tracedServices--;
    }
  }

  private tracedService(name: string): Service {
    const known = this.services.get(name);
    if (known?.traced) return known;
    if (this.tracedServices >= this.maxServices) return this.overflow();
    const service = known ?? new Service(name, true);
    service.traced = true;
    this.services.set(name, service);
    this.tracedServices++;
    return service;
  }

  private namedService(name: string): Service {
    if (name === OTHER) return this.other;
    const known = this.services.get(name);
    if (known) return known;
    if (this.services.size - this.tracedServices >= this.maxServices) return this.overflow();
    const service = new Service(name, false);
    this.services.set(name, service);
    return service;
  }

  private overflow(): Service {
    this.limitHits.services++;
    return this.other;
  }

  /** Past the limit a span loses its operation's name, and past twice the limit its peer's too. */
  private admit(service: Service, index: SiteIndex, peer: string, span: Span): Site {
    const fullness = Math.max(
      index.count / MAX_SITES_PER_KIND,
      (this.sites.length - this.freeIds.length) / MAX_SITES,
    );
    if (fullness < 1) return this.addSite(service, index, span.operation, peer, span.peerService, span);
    this.limitHits.operations++;
    const unnamed = findSite(index, OTHER, peer, span.peerService, span);
    if (unnamed) return unnamed;
    if (fullness < 2) return this.addSite(service, index, OTHER, peer, span.peerService, span);
    const method = span.method === 'GET' ? 'GET' : '';
    const shape = { kind: span.kind, protocol: span.protocol, method, queryHidden: span.queryHidden };
    const anyPeer = peer && OTHER;
    return (
      findSite(index, OTHER, anyPeer, '', shape) ?? this.addSite(service, index, OTHER, anyPeer, '', shape)
    );
  }

  private addSite(
    service: Service,
    index: SiteIndex,
    operation: string,
    peer: string,
    peerService: string,
    shape: Shape,
  ): Site {
    const id = this.freeIds.pop() ?? this.sites.length;
    const site = new Site(id, service, operation, this.peerAt(peer), peerService, shape);
    const byPeer = index.byOperation.get(operation) ?? new Map<string, Site[]>();
    index.byOperation.set(operation, byPeer.set(peer, [...(byPeer.get(peer) ?? []), site]));
    index.count++;
    this.sites[id] = site;
    return site;
  }

  private removeSite(site: Site): void {
    const index = site.service.sites.get(site.kind) as SiteIndex;
    const byPeer = index.byOperation.get(site.operation) as Map<string, Site[]>;
    const rest = byPeer.get(site.peer.address)?.filter((other) => other !== site) ?? [];
    if (rest.length > 0) byPeer.set(site.peer.address, rest);
    else byPeer.delete(site.peer.address);
    if (byPeer.size === 0) index.byOperation.delete(site.operation);
    if (--index.count === 0) site.service.sites.delete(site.kind);
    this.sites[site.id] = null;
    this.freeIds.push(site.id);
  }

  private peerAt(address: string): Peer {
    if (address === '') return NO_PEER;
    if (address === OTHER) return OTHER_PEER;
    const peer = this.peers.get(address) ?? new Peer(address);
    this.peers.set(address, peer);
    return peer;
  }
}

/** A database often bears the name of the service that owns it. */
function statedCallee({ peerService, protocol, service }: Site): string {
  return protocol === 'db' && peerService === service.name ? `${peerService} (db)` : peerService;
}

function findSite(
  index: SiteIndex,
  operation: string,
  peer: string,
  peerService: string,
  shape: Shape,
): Site | null {
  const sites = index.byOperation.get(operation)?.get(peer);
  if (sites)
    for (const site of sites)
      if (
        site.protocol === shape.protocol &&
        site.method === shape.method &&
        site.queryHidden === shape.queryHidden &&
        site.peerService === peerService
      )
        return site;
  return null;
}
