import type { Traits } from '../../policy/tenants.js';

/** What an adapter tells the core about a request, in terms that hold for any protocol. */
export interface OutboundRequest {
  /** A name, an address without brackets, or a socket's path. */
  readonly host: string;
  readonly port: number;
  /** For `match` prefixes. Empty where the protocol has none. */
  readonly path: string;
  /** Requests that share a fate: `routeOf(method, path)`, a gRPC method, or empty. */
  readonly route: string;
  /** Equal for a request and its repeat. Undefined if a repeat is never to be taken for a retry. */
  readonly identity: string | undefined;
  /**
   * The costly part of the identity, such as a digest of the body. It is asked for only after a failure.
   * Undefined as its answer means that there is no telling, and then the request is no retry.
   */
  readonly variant: () => string | undefined;
  /** False only for what is surely a read. A write is never held, and no hang-up stops the work that follows it. */
  readonly write: boolean;
  /** The size of its body or parameters, which stay in memory while it is held. Asked for only before a hold. */
  readonly bytes?: (() => number) | undefined;
  /**
   * What may name its tenant: path segments, headers, parameters. It is asked for only when calls are failing.
   * Where a protocol has several adapters, `$client` names this one. Like a tenant, a client is then not denied
   * until it has met the fault itself, and so has a failure of its own to repeat.
   */
  readonly traits?: (() => Traits) | undefined;
  /** The client's own timeout, which also ends a hold. */
  readonly timeoutMs?: number | undefined;
  /** A read that later commands on its connection would overtake. Like a write, it is sent at once or not at all. */
  readonly ordered?: boolean | undefined;
  /** The adapter has no way to keep it waiting, even for a denial. */
  readonly unholdable?: boolean | undefined;
  /** The attempt that the client itself says this is, from 1. */
  readonly markedAttempt?: number | undefined;
  /** It is counted, but never held, denied or timed out: a rollback, a stream. */
  readonly exempt?: boolean | undefined;
  /** Though exempt, its outcome counts: a statement inside a transaction. */
  readonly isEvidence?: boolean | undefined;
}
