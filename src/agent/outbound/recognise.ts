// Is this request a new call, or the next try of one that failed? In doubt it is new, and so is let through.
import { systemClock } from '../../policy/clock.js';
import { type Frame, scopeOf } from '../frame.js';
import type { Scope } from '../scope.js';
import { type FailedCall, unscopedFailures } from './failed-calls.js';
import type { OutboundRequest } from './request.js';

/** Whether a request with this identity could be a retry, so that its variant is worth waiting for. */
export function mayBeRepeat(identity: string | undefined, frame: Frame): boolean {
  const scope = scopeOf(frame);
  if ((scope ? scope.failures : unscopedFailures)?.has(identity)) return true;
  return Boolean(scope?.tries?.racedWith(identity, systemClock.nowMs())?.length);
}

/** Takes the failed call that this request repeats out of the memory. */
export function recognise(
  request: OutboundRequest,
  scope: Scope | undefined,
  nowMs: number,
): FailedCall | undefined {
  const { identity, markedAttempt = 1 } = request;
  const isMarked = markedAttempt > 1;
  scope?.tries?.timeOutRepeated(request, nowMs);
  const memory = scope ? scope.failures : isMarked ? unscopedFailures : undefined;
  if (identity === undefined || !memory?.has(identity)) return undefined;
  return memory.take(identity, request.variant(), isMarked, nowMs);
}
