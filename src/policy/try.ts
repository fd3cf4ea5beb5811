/** What a guard is told of a try, and what it answers. */
import type { DenialReason } from '../conventions/reasons.js';
import type { Caller } from './caller.js';
import type { HashedTraits, Traits } from './tenants.js';

export interface CallRequest {
  /** From `routeOf`, or empty when the dependency has no routes. */
  readonly route: string;
  /** False only for what is surely a read. */
  readonly write: boolean;
  /** A read that later commands on its connection would overtake. Like a write, it is sent at once or not at all. */
  readonly ordered?: boolean | undefined;
  /** What may tell this request's tenant from another's. It is asked for only when calls are failing. */
  readonly traits?: (() => Traits) | undefined;
  /** The memory that it keeps while it waits. */
  readonly bytes?: (() => number) | undefined;
}

/** A call, at the moment when it asks to be sent. */
export interface TryFacts {
  readonly request: CallRequest;
  readonly caller: Caller | undefined;
  readonly traits: HashedTraits;
  readonly askedAtMs: number;
  /** The application's own wait between the last try and this one. */
  readonly backoffMs: number;
  /** The attempts that have been sent. */
  readonly attempts: number;
  /** An earlier try of this call failed or was denied. */
  readonly isRetry: boolean;
  /** It is a retry, or is made for one further up. */
  readonly isExtra: boolean;
  readonly isHeld: boolean;
  /** False where waiting would keep a lock or a pooled connection, or overfill the queue. */
  readonly mayWait: boolean;
}

export type Verdict =
  | { readonly action: 'send' }
  | { readonly action: 'hold'; readonly reason: DenialReason }
  /** `isForFailure`: the denial stands for the dependency's own failure, and not for a stated limit. */
  | { readonly action: 'deny'; readonly reason: DenialReason; readonly isForFailure?: true };

export const SEND: Verdict = { action: 'send' };
