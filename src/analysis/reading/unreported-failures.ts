/**
 * Finds failures that no status reports: an error inside a 200, or an answer that came after the application had
 * stopped waiting, as with a timeout made by `Promise.race`.
 *
 * A repeated "success" is taken for a failure when its inbound request then failed, and the route seldom repeats that
 * request when it succeeds. A poll, a hedge or paging repeats it in both cases.
 */
import { gapBetween, isStaggered } from './gaps.js';
import { CLOCK_GRAIN_MS, isFailure, type SeenAttempt, type SpanNode } from './reading.js';

/** A repeat after 202 Accepted is a poll, and no retry. */
const ACCEPTED = 202;
/** A request that fails after waiting this long may have timed out. A quicker one was not waiting for anything. */
export const LONG_WAIT_MS = 250;

/** Whether the inbound request that made these equal requests succeeded. Undefined until its span has arrived. */
export function wasUserServed(alike: readonly SeenAttempt[]): boolean | undefined {
  const { inbound, span } = alike[0] as SeenAttempt;
  if (inbound?.role !== 'entry') return undefined;
  // The inbound request ended before the first attempt did, so its user got a fallback or hung up.
  const gaveUp = span.startMs < inbound.span.endMs && span.endMs > inbound.span.endMs + CLOCK_GRAIN_MS;
  return !gaveUp && !isFailure(inbound.span.result);
}

/** `alike` are equal requests by start. `failedOtherwise` if another call of that inbound request explains its failure. */
export function inferFailures(
  alike: readonly SeenAttempt[],
  failedOtherwise: (inbound: SpanNode) => boolean,
): void {
  const first = alike[0] as SeenAttempt;
  const { site, inbound } = first;
  if (first.result !== 'ok' || first.seenAtCallee || !inbound || wasUserServed(alike) !== false) return;
  const profile = site.profileOf(first.span.requestHash);
  if (!profile.repeatsWhenUserFails(inbound.site.nameHash, allTimedOut(alike, inbound))) return;
  const isSeries = alike.every((attempt, i) => i === 0 || mayRetry(alike[i - 1] as SeenAttempt, attempt));
  if (!isSeries || (alike.every(({ failed }) => !failed) && failedOtherwise(inbound))) return;
  for (const [i, attempt] of alike.entries()) {
    const waitedUntilMs = alike[i + 1]?.span.startMs ?? inbound.span.endMs;
    if (attempt.result === 'ok')
      attempt.endedAs(attempt.span.endMs > waitedUntilMs + CLOCK_GRAIN_MS ? 'abandoned' : 'error');
    const before = alike[i - 1];
    if (before && !before.next && !attempt.previous)
      attempt.follow(before, 'repeat', gapBetween(before, attempt) ?? Number.NaN);
  }
}

/**
 * Whether the spans show a timeout on every attempt. Each was still running when the next was sent, and each either
 * ended before the last was sent or was still running when the inbound request failed.
 */
function allTimedOut(alike: readonly SeenAttempt[], inbound: SpanNode): boolean {
  const lastSentMs = (alike.at(-1) as SeenAttempt).span.startMs;
  return alike.every((attempt, i) => {
    const next = alike[i + 1];
    if (next && gapBetween(attempt, next) !== null) return false;
    return outlasts(attempt, inbound) ? alike.length > 1 : attempt.span.endMs < lastSentMs;
  });
}

/** The call was still running as its request failed, as after a timeout that aborts nothing. */
export function outlasts({ span }: SeenAttempt, server: SpanNode): boolean {
  const { endMs, result } = server.span;
  return isFailure(result) && span.startMs <= endMs - LONG_WAIT_MS && span.endMs > endMs + CLOCK_GRAIN_MS;
}

function mayRetry(before: SeenAttempt, attempt: SeenAttempt): boolean {
  if (before.span.peerHash !== attempt.span.peerHash || before.status === ACCEPTED) return false;
  // A database reports its errors, so only an answer that came too late can hide a failure there.
  return gapBetween(before, attempt) === null ? isStaggered(before, attempt) : before.site.protocol !== 'db';
}
