// Where a defence, such as load shedding, may refuse an inbound request before the application sees it.
import type { RefusalReason } from '../../conventions/reasons.js';
import type { HeaderReader } from '../../policy/classification.js';
import type { Outcome } from '../../policy/outcome.js';
import type { Scope } from '../scope.js';

export interface InboundRequest {
  readonly method: string;
  /** With its query. */
  readonly path: string;
  readonly header: HeaderReader;
  /** The caller's address. */
  readonly peer: () => string | undefined;
  /** A deadline that the protocol itself carries. */
  readonly timeoutMs?: number | undefined;
}

export interface Refusal {
  readonly reason: RefusalReason;
  readonly status: number;
  readonly headers?: Readonly<Record<string, string>>;
}

/** Held by a request that a gate let in. It is released once. */
export interface Pass {
  release(outcome: Outcome): void;
}

/** A refusal is counted in every mode, and carried out only when `enforced`. */
export type Gate = (request: InboundRequest, scope: Scope, enforced: boolean) => Refusal | Pass | undefined;

/** Asked in order, until one refuses. */
export const GATES: Gate[] = [];

export const refusals = new Map<RefusalReason, { enforced: number; shadow: number }>();

export function countRefusal(reason: RefusalReason, enforced: boolean): void {
  const counts = refusals.get(reason) ?? { enforced: 0, shadow: 0 };
  counts[enforced ? 'enforced' : 'shadow']++;
  refusals.set(reason, counts);
}
