import type { FailureKind, NeutralKind } from '../conventions/outcomes.js';

/** How an attempt ended, in terms that hold for any protocol. */
export type Outcome = { readonly kind: NeutralKind } | Failure;

export interface Failure {
  readonly kind: FailureKind;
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
