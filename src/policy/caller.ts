/** The request or job on whose behalf a call is made, and when it stops wanting retries. */
import type { DenialReason } from '../conventions/reasons.js';

export interface Caller {
  readonly startedAtMs: number;
  /** These three are infinite when there is none. */
  readonly deadlineAtMs: number;
  readonly leftAtMs: number;
  /** No hold lasts beyond this, as when a job's lock runs out. */
  readonly holdUntilMs: number;
  /** The work is itself for a retry, further up the chain. */
  readonly insideRetry: boolean;
  /** Failing fast would only use up a job's deliveries, so its tries are held and then sent. */
  readonly patient: boolean;
  /** A hold would keep its locks. */
  readonly inTransaction: boolean;
  hasWritten: boolean;
  /**
   * Whether others may be waiting for this caller's calls, as in a single-flight cache or a shared queue.
   * Nothing shows that for sure. A dependency in trouble is spared unless it `isLikely`.
   */
  mayBeShared(isLikely: boolean): boolean;
}

/** A call that begins this long after its caller has gone is a poller's, or other work that outlives the request. */
const OUTLIVES_AFTER_MS = 1000;

/** A hop keeps back `reserve` of its caller's whole wait. Taken from what is left, it would never run out. */
export function usableDeadlineAtMs({ startedAtMs, deadlineAtMs }: Caller, reserve: number): number {
  return startedAtMs + (deadlineAtMs - startedAtMs) * (1 - reserve);
}

/** What the next hop is told. A deadline that no longer binds this hop must not stop that one. */
export function statedTimeoutMs(caller: Caller | undefined, ownMs: number, inheritedMs: number): number {
  return inheritedMs > 0 && !caller?.hasWritten ? Math.min(ownMs, inheritedMs) : ownMs;
}

/** Why nobody wants a call retried, if that is so. Work that has written must not be left half done. */
export function goneReason(
  caller: Caller,
  reserve: number,
  callStartedAtMs: number,
  isInTrouble: boolean,
  nowMs: number,
): DenialReason | undefined {
  const goneAtMs = Math.min(caller.leftAtMs, usableDeadlineAtMs(caller, reserve));
  if (nowMs < goneAtMs || callStartedAtMs > goneAtMs + OUTLIVES_AFTER_MS) return undefined;
  if (caller.hasWritten || caller.mayBeShared(isInTrouble)) return undefined;
  return goneAtMs === caller.leftAtMs ? 'caller-left' : 'deadline';
}
