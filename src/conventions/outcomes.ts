/**
 * How an attempt can end, and the statuses, codes and markers that say so. The agent reads them from a live
 * request and the collector from a span, and the two must agree on what failed and what was a retry.
 */

/**
 * `rejected`: the dependency is well and the request is wrong, as with a 404.
 * `cancelled`: the attempt was cut short for the caller's own reasons, and says nothing about the dependency.
 */
export type NeutralKind = 'success' | 'rejected' | 'cancelled';

/**
 * `unreachable` and `throttled` (429) mean that the request was not processed. After any other it may have
 * been: a proxy answers `unavailable` (503) for a connection that broke halfway. `error` is any other 5xx.
 */
export type FailureKind = 'unreachable' | 'throttled' | 'unavailable' | 'timeout' | 'reset' | 'error';

export type OutcomeKind = NeutralKind | FailureKind;

export function outcomeOfHttpStatus(status: number): OutcomeKind {
  if (status < 400) return 'success';
  if (status === 429) return 'throttled';
  // nginx's word for a client that hung up.
  if (status === 499) return 'cancelled';
  if (status === 503) return 'unavailable';
  return status < 500 && status !== 408 ? 'rejected' : 'error';
}

/** By code. */
export const GRPC_STATUSES: readonly (readonly [name: string, kind: OutcomeKind])[] = [
  ['OK', 'success'],
  ['CANCELLED', 'cancelled'],
  ['UNKNOWN', 'error'],
  ['INVALID_ARGUMENT', 'rejected'],
  ['DEADLINE_EXCEEDED', 'timeout'],
  ['NOT_FOUND', 'rejected'],
  ['ALREADY_EXISTS', 'rejected'],
  ['PERMISSION_DENIED', 'rejected'],
  ['RESOURCE_EXHAUSTED', 'throttled'],
  ['FAILED_PRECONDITION', 'rejected'],
  ['ABORTED', 'rejected'],
  ['OUT_OF_RANGE', 'rejected'],
  ['UNIMPLEMENTED', 'rejected'],
  ['INTERNAL', 'error'],
  ['UNAVAILABLE', 'unavailable'],
  ['DATA_LOSS', 'error'],
  ['UNAUTHENTICATED', 'rejected'],
];

/** The codes of Node's and undici's network errors. */
export const ERROR_CODES: ReadonlyMap<unknown, FailureKind> = new Map([
  ['ECONNREFUSED', 'unreachable'],
  ['ENOTFOUND', 'unreachable'],
  ['EAI_AGAIN', 'unreachable'],
  ['EHOSTUNREACH', 'unreachable'],
  ['ENETUNREACH', 'unreachable'],
  ['UND_ERR_CONNECT_TIMEOUT', 'unreachable'],
  ['ETIMEDOUT', 'timeout'],
  ['ECONNABORTED', 'timeout'],
  ['UND_ERR_HEADERS_TIMEOUT', 'timeout'],
  ['UND_ERR_BODY_TIMEOUT', 'timeout'],
  ['ECONNRESET', 'reset'],
  ['EPIPE', 'reset'],
  ['UND_ERR_SOCKET', 'reset'],
]);

/** The errors that AWS answers with a 400, though they ask the caller to slow down. */
export const AWS_THROTTLING = /Throttl|ThroughputExceeded|RequestLimitExceeded/;

interface RetryMarker {
  readonly header: string;
  /** An SDK marks the requests that it makes. A proxy or gRPC marks them below the application. */
  readonly source: 'sdk' | 'envoy' | 'grpc';
  /** The attempt that the header's value stands for, from 1. NaN if it cannot be read. */
  attemptOf(value: string): number;
}

/** The request headers in which clients number their attempts. */
export const RETRY_MARKERS = {
  aws: {
    header: 'amz-sdk-request',
    source: 'sdk',
    attemptOf: (value) => Number(/\battempt=(\d{1,6})/.exec(value)?.[1]),
  },
  stainless: { header: 'x-stainless-retry-count', source: 'sdk', attemptOf: (value) => Number(value) + 1 },
  envoy: { header: 'x-envoy-attempt-count', source: 'envoy', attemptOf: Number },
  grpc: { header: 'grpc-previous-rpc-attempts', source: 'grpc', attemptOf: (value) => Number(value) + 1 },
} as const satisfies Record<string, RetryMarker>;
