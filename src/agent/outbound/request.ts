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
  /** It changes something, so no deadline or hang-up from above stops its first attempt. */
  readonly write: boolean;
  /** The attempt that the client itself says this is, from 1. */
  readonly markedAttempt?: number | undefined;
  /** It is counted, but never denied or timed out: a rollback, a stream. */
  readonly exempt?: boolean | undefined;
  /** Though exempt, its outcome moves the breaker: a statement inside a transaction. */
  readonly isEvidence?: boolean | undefined;
}
