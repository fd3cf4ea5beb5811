import type { Retrier } from '../conventions/retriers.js';

/**
 * The one record that every wire and file format becomes. It is flat, and its ids are 32-bit words,
 * because the collector makes a hundred thousand of these a second. Nothing in it holds a query
 * value, a credential or an SQL literal.
 *
 * It is a class because V8 starts to allocate an object literal in the old generation once a few batches of it have
 * outlived a collection. Each span would then stay in memory until a full collection.
 */
export class Span {
  /** The trace id's four big-endian words, each as a signed 32-bit integer. */
  trace0: number;
  trace1: number;
  trace2: number;
  trace3: number;
  idHigh: number;
  idLow: number;
  /** Both are 0 on a root span. */
  parentHigh: number;
  parentLow: number;
  resource: Resource;
  kind: SpanKind;
  protocol: Protocol = 'other';
  /** The kind of database or RPC in lower case, such as `postgresql` or `grpc`, or empty. */
  system = '';
  /** Since the epoch, with a fraction. */
  startMs: number;
  endMs: number;
  /** Safe to show, and of low cardinality where the span allows: `GET /orders/:id`, `pkg.Stock/Get`, `SELECT`. */
  operation = '';
  /** The HTTP method in upper case, or empty. */
  method = '';
  /** `host:port` of the other side, or the nearest thing that the span gives, or empty. A server span has no port. */
  peer = '';
  /** The callee's name when the span states it, or empty. */
  peerService = '';
  /**
   * The callee's name in the agent's configuration file, or empty. It is never used as the callee's name in the graph.
   */
  configuredName = '';
  /** Hash of what was asked, without the host: method, path and query, or RPC method, or statement. */
  requestHash = 0;
  /** The query was redacted or not recorded, so equal hashes do not prove equal requests. */
  queryHidden = false;
  /** Set on a span that publishes to a queue or handles one of its messages. */
  queue: MessageQueue | null = null;
  /**
   * Hash of the application's own attributes, which may be all that tells a retry from a loop's next item.
   * With a `queue`, hash of the message's identity instead. 0 if none.
   */
  detailHash = 0;
  result: Result = 'ok';
  /** Why the connection failed, where the span says. */
  cause: 'none' | 'refused' | 'dns' | 'reset' = 'none';
  /** The HTTP status or gRPC code, or -1. */
  status = -1;
  /** The attempt or delivery number that a marker claims, from 1, or 0 with no marker. */
  markedAttempt = 0;
  marker: Marker = 'none';
  /** The code that an agent saw making this repeat. */
  retrier: Retrier | null = null;
  /** Retries that an SDK says it made within this span. */
  innerRetries = 0;
  /** How long an agent made the try wait. The request left at `startMs + heldMs`. */
  heldMs = 0;
  /** The wait that the response asked for, or 0. */
  retryAfterMs = 0;
  /** How many spans this one stands for under probability sampling. 1 if unknown. */
  weight = 1;
  /** Whether a write carried an idempotency key. Only our agent can say `absent`. */
  idempotencyKey: 'present' | 'absent' | 'unknown' = 'unknown';
  /** What an agent did to this try or inbound request, or would have done under `protect`. */
  intervention: 'none' | 'denied' | 'would-deny' | 'would-hold' | 'refused' | 'would-refuse' = 'none';
  /** The agent's reason for that, or empty. */
  reason = '';
  /** The mode of the agent that made the span, or `none` without our agent. */
  mode: 'none' | 'observe' | 'protect' = 'none';

  /** `ids` are the eight words of the trace id, the span id and the parent's id. */
  constructor(ids: Int32Array, resource: Resource, kind: SpanKind, startMs: number, endMs: number) {
    this.trace0 = ids[0] as number;
    this.trace1 = ids[1] as number;
    this.trace2 = ids[2] as number;
    this.trace3 = ids[3] as number;
    this.idHigh = ids[4] as number;
    this.idLow = ids[5] as number;
    this.parentHigh = ids[6] as number;
    this.parentLow = ids[7] as number;
    this.resource = resource;
    this.kind = kind;
    this.startMs = startMs;
    this.endMs = Math.max(startMs, endMs);
  }
}

/** Shared by all the spans of one process in a batch. Unknown fields are empty, and the service is then `unknown_service`. */
export interface Resource {
  readonly service: string;
  readonly namespace: string;
  readonly environment: string;
  readonly version: string;
  readonly instance: string;
}

export interface MessageQueue {
  /** `messaging.system` in lower case, such as `kafka`, or empty. */
  readonly system: string;
  readonly name: string;
}

export type SpanKind = 'internal' | 'server' | 'client' | 'producer' | 'consumer';

export type Protocol = 'http' | 'rpc' | 'db' | 'other';

export type Result =
  | 'ok'
  | 'redirect'
  /** The callee is well and the request is wrong: a 4xx other than 408 and 429, or its gRPC kin. */
  | 'rejected'
  | 'throttled'
  /** A 5xx, or any error that is not told apart below. */
  | 'error'
  /** No connection was made. */
  | 'unreachable'
  /** The caller timed out or gave up, including an HTTP client span with neither status nor error. */
  | 'abandoned';

/** Where `markedAttempt` came from. Redirects and authentication challenges raise `resend-count` too. */
export type Marker = 'none' | 'agent' | 'resend-count' | 'envoy' | 'grpc' | 'sdk' | 'delivery-count';
