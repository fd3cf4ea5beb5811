/** Believes the attempt numbers that clients and proxies put on their spans. */
import { CLOCK_GRAIN_MS, isFailure, type SeenAttempt } from './reading.js';
import { sameCallee } from './repeats.js';

const LOOK_BACK = 32;
const CHALLENGES = new Set([401, 407]);

/** `attempts` are those of one inbound request, by start. */
export function followMarkers(attempts: readonly SeenAttempt[]): void {
  for (const [index, attempt] of attempts.entries()) {
    const { marker, markedAttempt } = attempt.marks;
    if (markedAttempt < 2) continue;
    const previous = sendBefore(attempts, index);
    // The resend count also rises for a redirect or a challenge, which is a call of its own.
    const isDetour = previous && (previous.result === 'redirect' || CHALLENGES.has(previous.status));
    if (marker === 'resend-count' && isDetour) continue;
    if (previous) {
      const waitMs = attempt.span.startMs - previous.span.endMs;
      if (marker === 'agent' || marker === 'sdk') proveFailure(previous, attempt, waitMs);
      attempt.follow(previous, 'marker', waitMs > -CLOCK_GRAIN_MS ? Math.max(0, waitMs) : Number.NaN);
      if (marker !== 'resend-count') attempt.number = markedAttempt;
    } else {
      attempt.number = markedAttempt;
      attempt.retry = { basis: 'marker', afterResult: 'ok', afterStatus: -1, waitMs: Number.NaN };
    }
  }
}

/**
 * A client that knows the protocol has retried, so the attempt before failed whatever its status says. DynamoDB, for one,
 * throttles with a 400. The retry has failed too if it got the same answer, and that was a 4xx or its user failed.
 */
function proveFailure(previous: SeenAttempt, retry: SeenAttempt, waitMs: number): void {
  if (previous.result === 'ok' || previous.result === 'rejected')
    previous.endedAs(
      previous.status === 400 ? 'throttled' : waitMs < -CLOCK_GRAIN_MS ? 'abandoned' : 'error',
    );
  if (retry.failed || isFailure(previous.span.result) || retry.status !== previous.status) return;
  const hasUserFailed = retry.inbound?.role === 'entry' && isFailure(retry.inbound.span.result);
  if (retry.result === 'rejected' || hasUserFailed) retry.endedAs(previous.result);
}

/**
 * Finds the attempt that a marked one follows: the same request, numbered one lower. In order of preference, that is a
 * failure at the same address, a failure at another, a redirect, and last a success.
 */
function sendBefore(attempts: readonly SeenAttempt[], index: number): SeenAttempt | null {
  const attempt = attempts[index] as SeenAttempt;
  const { marks, span, site } = attempt;
  let elsewhere: SeenAttempt | null = null;
  let redirect: SeenAttempt | null = null;
  let success: SeenAttempt | null = null;
  for (let i = index - 1; i >= Math.max(0, index - LOOK_BACK); i--) {
    const earlier = attempts[i] as SeenAttempt;
    if (earlier.next) continue;
    if (marks.marker === 'agent' && isAtOtherNode(earlier, attempt)) return earlier;
    if (Math.max(1, earlier.marks.markedAttempt) !== marks.markedAttempt - 1) continue;
    if (earlier.result === 'redirect') redirect ??= earlier;
    else if (earlier.span.requestHash !== span.requestHash) continue;
    else if (earlier.site.configuredName !== site.configuredName) continue;
    else if (earlier.result === 'ok') success ??= earlier;
    else if (earlier.span.peerHash === span.peerHash) return earlier;
    else elsewhere ??= earlier;
  }
  return elsewhere ?? (marks.marker === 'resend-count' ? redirect : null) ?? success;
}

/**
 * Whether `earlier` is the same request, failed at another node of the cluster. The agent numbers attempts for each
 * address separately, so the numbers cannot link these two.
 */
function isAtOtherNode(earlier: SeenAttempt, attempt: SeenAttempt): boolean {
  const [first, second] = [earlier.span, attempt.span];
  if (first.peerHash === second.peerHash || first.requestHash !== second.requestHash) return false;
  return earlier.failed && first.endMs < second.startMs + CLOCK_GRAIN_MS && sameCallee(earlier, attempt);
}
