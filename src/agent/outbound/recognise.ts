// Is this request a new call, or the next try of one that failed? In doubt it is new, and so is let through.
import { type Frame, scopeOf } from '../frame.js';
import type { Scope } from '../scope.js';
import type { Call } from './call.js';
import type { Dependency } from './dependencies.js';
import { type FailedCall, unscopedFailures } from './failed-calls.js';
import type { OutboundRequest } from './request.js';

/** Whether a request with this identity could be a retry, so that its variant is worth waiting for. */
export function mayBeRepeat(identity: string | undefined, frame: Frame): boolean {
  return scopeOf(frame)?.failures.all.some((entry) => entry.identity === identity) ?? false;
}

export function recognise(
  request: OutboundRequest,
  dependency: Dependency,
  scope: Scope | undefined,
  nowMs: number,
): { call: Call; expiresAtMs?: number } {
  const { route, markedAttempt = 1 } = request;
  const failed = findFailed(request, scope, nowMs);
  if (failed) return failed;
  if (markedAttempt === 1) dependency.tally.calls++;
  const attempts = markedAttempt - 1;
  return {
    call: {
      dependency,
      route,
      startedAtMs: nowMs,
      attempts,
      previous: undefined,
      isOutOfTime: false,
      denial: undefined,
    },
  };
}

function findFailed(
  request: OutboundRequest,
  scope: Scope | undefined,
  nowMs: number,
): FailedCall | undefined {
  const { identity, markedAttempt = 1 } = request;
  const isMarked = markedAttempt > 1;
  const memory = scope?.failures ?? (isMarked ? unscopedFailures : undefined);
  if (!memory || memory.all.length === 0) return undefined;
  memory.expire(nowMs);
  if (!memory.all.some((entry) => entry.identity === identity)) return undefined;
  const variant = request.variant();
  const isCandidate = (entry: FailedCall) =>
    entry.identity === identity && (isMarked || entry.call.previous !== 'rejected');
  const same = memory.take(
    (entry) => isCandidate(entry) && variant !== undefined && entry.variant === variant,
  );
  return same ?? (isMarked ? memory.take(isCandidate) : undefined);
}
