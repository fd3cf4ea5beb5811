/** How an attempt ended, in terms that hold for any protocol. */
export type Outcome = Neutral | Failure;

interface Neutral {
  /**
   * `rejected`: the dependency is well and the request is wrong, as with a 404.
   * `cancelled`: the attempt was cut short for the caller's own reasons, and says nothing about the dependency.
   */
  readonly kind: 'success' | 'rejected' | 'cancelled';
}

export interface Failure {
  /**
   * `unreachable` and `throttled` (429) mean that the request was not processed. After any other it
   * may have been: a proxy answers `unavailable` (503) for a connection that broke halfway.
   * `error` is any other 5xx.
   */
  readonly kind: 'unreachable' | 'throttled' | 'unavailable' | 'timeout' | 'reset' | 'error';
  readonly retryAfterMs?: number | undefined;
  /** The callee said not to retry: the failure belongs to a hop further down. */
  readonly final?: boolean;
}

export const SUCCESS: Outcome = { kind: 'success' };
export const REJECTED: Outcome = { kind: 'rejected' };
export const CANCELLED: Outcome = { kind: 'cancelled' };

export function isFailure(outcome: Outcome): outcome is Failure {
  return outcome.kind !== 'success' && outcome.kind !== 'rejected' && outcome.kind !== 'cancelled';
}
