/** Believes the attempt numbers that clients and proxies put on their spans. */
import { type Attempt, CLOCK_GRAIN_MS } from './reading.js';

const LOOK_BACK = 32;
const CHALLENGES = new Set([401, 407]);

export function isMarkedResend(attempt: Attempt): boolean {
  return attempt.marks.markedAttempt > 1;
}

/** `attempts` are those of one inbound request, by start. */
export function followMarkers(attempts: readonly Attempt[]): void {
  for (const [index, attempt] of attempts.entries()) {
    if (!isMarkedResend(attempt)) continue;
    const { marker, markedAttempt } = attempt.marks;
    const previous = sendBefore(attempts, index);
    // The resend count also rises for a redirect or a challenge, which is a call of its own.
    if (marker === 'resend-count' && previous && isDetour(previous)) continue;
    if (previous) {
      const waitMs = attempt.span.startMs - previous.span.endMs;
      attempt.follow(previous, 'marker', waitMs > -CLOCK_GRAIN_MS ? Math.max(0, waitMs) : Number.NaN);
      if (marker !== 'resend-count') attempt.number = markedAttempt;
    } else {
      attempt.number = markedAttempt;
      attempt.retry = { basis: 'marker', afterResult: 'ok', afterStatus: -1, waitMs: Number.NaN };
    }
  }
}

/** The send whose number is one lower: the same request, at best to the same address, or else the redirect that led here. */
function sendBefore(attempts: readonly Attempt[], index: number): Attempt | null {
  const { marks, span, site } = attempts[index] as Attempt;
  let elsewhere: Attempt | null = null;
  let redirect: Attempt | null = null;
  let success: Attempt | null = null;
  for (let i = index - 1; i >= Math.max(0, index - LOOK_BACK); i--) {
    const earlier = attempts[i] as Attempt;
    if (earlier.next || Math.max(1, earlier.marks.markedAttempt) !== marks.markedAttempt - 1) continue;
    if (earlier.result === 'redirect') redirect ??= earlier;
    else if (earlier.span.requestHash !== span.requestHash) continue;
    else if (earlier.site.configuredName !== site.configuredName) continue;
    else if (earlier.result === 'ok') success ??= earlier;
    else if (earlier.span.peerHash === span.peerHash) return earlier;
    else elsewhere ??= earlier;
  }
  return elsewhere ?? (marks.marker === 'resend-count' ? redirect : null) ?? success;
}

function isDetour(attempt: Attempt): boolean {
  return attempt.result === 'redirect' || CHALLENGES.has(attempt.status);
}
