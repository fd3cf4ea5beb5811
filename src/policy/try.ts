/** What the parts of a guard are told of a try, and what they answer. */
import type { DenialReason } from '../conventions/reasons.js';
import type { Traits } from './failure-profile.js';
import type { Failure } from './outcome.js';

/** A call, at the moment when it asks to be sent. */
export interface Try {
  readonly request: { readonly route: string; readonly traits?: (() => Traits) | undefined };
  /** The request or job that it is made for, if that is known. */
  readonly caller?: object | undefined;
  /** Those already made. */
  readonly attempts: number;
  readonly previous: Failure | undefined;
  readonly backoffMs: number;
  readonly isHeld: boolean;
  /** It is a retry, or is made for one further up. */
  readonly isExtra: boolean;
}

export interface Obstacle {
  readonly reason: DenialReason;
  /** Until when waiting is worth it. In the past once the trouble has outlasted the hold. */
  readonly waitUntilMs: number;
}
