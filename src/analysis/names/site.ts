import type { Retrier } from '../../conventions/retriers.js';
import { hashText } from '../../traces/hash.js';
import type { Protocol, Span, SpanKind } from '../../traces/span.js';
import { ClientProfile } from '../clients/client-profile.js';
import type { LooseRequests } from '../clients/loose-requests.js';
import { type Peer, SeenCallee } from './peer.js';
import type { Endpoint, Service } from './service.js';

/** The methods whose requests may differ only in their bodies. An unknown method may be one. */
const BODY_MATTERS = new Set(['', 'POST', 'PATCH', 'QUERY']);
/**
 * The most retriers that a site remembers: a buffered span has 7 bits for the index. Each deploy can move a line and so
 * add one, and the oldest is then overwritten.
 */
export const MAX_RETRIERS = 127;
const MAX_PROFILES = 64;

/** What tells two sites of one service and peer apart. */
export type SiteKey = Pick<
  Span,
  | 'operation'
  | 'kind'
  | 'protocol'
  | 'system'
  | 'method'
  | 'queryHidden'
  | 'peerService'
  | 'configuredName'
  | 'queue'
>;

/** A call site: all the text that the spans from one place in the code share. A buffered span stores only its id. */
export class Site {
  readonly operation: string;
  readonly kind: SpanKind;
  readonly protocol: Protocol;
  readonly system: string;
  readonly method: string;
  readonly queryHidden: boolean;
  readonly peerService: string;
  readonly configuredName: string;
  /** Two different requests can look the same, because they differ in a body or in parameters that no span records. */
  readonly opaque: boolean;
  /** Ignores digits, so that `attempt 1` and `attempt 2` agree. */
  readonly nameHash: number;
  readonly answers = new SeenCallee();
  /** For matching retries across traces. Null until the site makes a request that belongs to no inbound request. */
  loose: LooseRequests | null = null;
  /** The code that agents have seen retrying here. */
  readonly retriers: Retrier[] = [];
  usedAtMs = -Infinity;
  private readonly profiles: ClientProfile[] = [];
  private retriersAdded = 0;
  private readonly queueName: string | undefined;
  private ownEndpoint: Endpoint | null = null;

  constructor(
    readonly id: number,
    readonly service: Service,
    readonly peer: Peer,
    /** The queue that it publishes to or consumes from. */
    readonly queue: Endpoint | null,
    key: SiteKey,
  ) {
    this.operation = key.operation;
    this.kind = key.kind;
    this.protocol = key.protocol;
    this.system = key.system;
    this.method = key.method;
    this.queryHidden = key.queryHidden;
    this.peerService = key.peerService;
    this.configuredName = key.configuredName;
    this.queueName = key.queue?.name;
    this.opaque = key.protocol !== 'http' || key.queryHidden || BODY_MATTERS.has(key.method);
    this.nameHash = hashText(key.operation.replace(/\d+/g, ''));
  }

  /** For a site of inbound requests or jobs: its service and operation, as one end of a flow in the graph. */
  get endpoint(): Endpoint {
    this.ownEndpoint ??= this.service.endpoint(this.operation);
    return this.ownEndpoint;
  }

  /** Compares all of the key but its operation and kind, by which the site was found. */
  matches(key: SiteKey): boolean {
    return (
      this.protocol === key.protocol &&
      this.system === key.system &&
      this.method === key.method &&
      this.queryHidden === key.queryHidden &&
      this.peerService === key.peerService &&
      this.configuredName === key.configuredName &&
      this.queueName === key.queue?.name
    );
  }

  /** A database's site is a verb, such as `SELECT`, so its statements are spread over several profiles. */
  profileOf(requestHash: number): ClientProfile {
    const slot = this.protocol === 'db' ? (requestHash >>> 0) % MAX_PROFILES : 0;
    this.profiles[slot] ??= new ClientProfile();
    return this.profiles[slot];
  }

  /** Its place in `retriers`, to which it is added if it is new. */
  indexOf(retrier: Retrier): number {
    const { location, library } = retrier;
    const known = this.retriers.findIndex((each) => each.location === location && each.library === library);
    if (known >= 0) return known;
    const index = this.retriersAdded++ % MAX_RETRIERS;
    this.retriers[index] = retrier;
    return index;
  }

  /** The one service that has answered this site's requests, or else other sites' requests to the same address. */
  answerer(nowMs: number): Service | null {
    return this.answers.service(nowMs) ?? this.peer.answers.service(nowMs);
  }

  /** The name of its callee when none has answered. */
  get statedCallee(): string {
    const { peerService, protocol } = this;
    // A database often bears the name of the service that owns it.
    if (protocol === 'db' && peerService === this.service.plainName) return `${peerService} (db)`;
    return peerService || this.peer.address || (protocol === 'other' ? '(unknown)' : `(unknown ${protocol})`);
  }

  /** Marks the endpoints that this site refers to as in use, so that they do not expire before it. */
  keep(): void {
    for (const endpoint of [this.ownEndpoint, this.queue])
      if (endpoint) endpoint.usedAtMs = Math.max(endpoint.usedAtMs, this.usedAtMs);
    this.answers.keep(this.usedAtMs);
    this.peer.answers.keep(this.usedAtMs);
  }
}
