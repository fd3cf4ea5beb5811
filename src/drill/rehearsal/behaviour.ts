/** What the attempts at the proxy reveal about their callers' retry policy. Pure. */

import { groupBy } from '../../analysis/lists.js';
import type { ProxyAttempt } from '../proxy/attempt.js';
import { percentile, type Second } from '../score.js';

export interface Wait {
  /** The number of the attempt that follows this wait: 2 for the first retry. */
  beforeAttempt: number;
  count: number;
  p10Ms: number;
  p50Ms: number;
  p90Ms: number;
  /** Waits that were shorter than the Retry-After that came before them. */
  ignoredRetryAfter: number;
}

const MAX_ATTEMPT_SHOWN = 8;
/** A hang-up can reach the proxy this long after the retry that followed it. */
const LATE_HANG_UP_MS = 50;

/** False if over a tenth of healthy requests share an identity, since a repeat then need not be a retry. */
export function canTellCallsApart(healthy: ProxyAttempt[]): boolean {
  const answered = healthy.filter(({ outcome }) => outcome === 'answered');
  return (
    answered.length > 1 && new Set(answered.map(({ identity }) => identity)).size >= 0.9 * answered.length
  );
}

/**
 * A wait runs from an attempt's failure to the next attempt of the same call. Once a call's attempts overlap, several
 * retry loops are at work on it, so a gap between two attempts is no single loop's wait and is left out.
 */
export function waitsBetween(
  attempts: ProxyAttempt[],
  callOf = (attempt: ProxyAttempt) => attempt.identity,
): Wait[] {
  const latest = new Map<string, { attempt: ProxyAttempt; number: number }>();
  const all: { number: number; waitMs: number; early: boolean }[] = [];
  const overlapping = new Set<string>();
  for (const attempt of attempts) {
    const previous = latest.get(callOf(attempt));
    const gapMs = previous ? attempt.startMs - (previous.attempt.endMs ?? Infinity) : 0;
    if (gapMs < -LATE_HANG_UP_MS) overlapping.add(callOf(attempt));
    if (overlapping.has(callOf(attempt))) continue;
    const isRetry = previous?.attempt.outcome === 'failed' || previous?.attempt.outcome === 'abandoned';
    const number = isRetry ? previous.number + 1 : 1;
    latest.set(callOf(attempt), { attempt, number });
    if (!isRetry || number > MAX_ATTEMPT_SHOWN) continue;
    const waitMs = Math.max(0, gapMs);
    all.push({ number, waitMs, early: waitMs < 0.95 * (previous.attempt.retryAfterMs ?? 0) });
  }
  return [...groupBy(all, ({ number }) => number)].map(([beforeAttempt, waits]) => {
    const waitsMs = waits.map(({ waitMs }) => waitMs);
    const at = (share: number) => percentile(waitsMs, share) ?? 0;
    const ignoredRetryAfter = waits.filter(({ early }) => early).length;
    const count = waits.length;
    return { beforeAttempt, count, p10Ms: at(0.1), p50Ms: at(0.5), p90Ms: at(0.9), ignoredRetryAfter };
  });
}

export interface Backoff {
  /** Requests a second at the dependency, at the worst. */
  peakPerSecond: number;
  /** From the fault's start until the load had fallen for good. Null if it never did. */
  afterMs: number | null;
  /** The mean load after backing off or, if it never did, in the fault's last two seconds. */
  finalPerSecond: number;
}

/**
 * The load has backed off once it stays at half its peak, or half its healthy rate if that was higher,
 * for at least two seconds and until a fault ends. A later fall comes from the fault ending, not from the callers.
 */
export function findBackoff(fault: Second[], healthyPerSecond: number, faultEndsMs: number[]): Backoff {
  const rates = fault.map(({ arrivals }) => arrivals);
  const peakPerSecond = Math.max(0, ...rates);
  const peakAt = peakPerSecond > healthyPerSecond ? rates.indexOf(peakPerSecond) : 0;
  const end = Math.min(
    rates.length,
    ...faultEndsMs.map((ms) => Math.round(ms / 1000)).filter((at) => at > peakAt),
  );
  const limit = Math.max(peakPerSecond, healthyPerSecond) / 2;
  const meanFrom = (from: number) =>
    rates.slice(from, end).reduce((sum, rate) => sum + rate, 0) / Math.max(1, end - from);
  for (let at = peakAt; at <= end - 2; at++)
    if ((rates[at] ?? 0) <= limit && meanFrom(at) <= limit)
      return { peakPerSecond, afterMs: at * 1000, finalPerSecond: meanFrom(at) };
  return { peakPerSecond, afterMs: null, finalPerSecond: meanFrom(Math.max(0, end - 2)) };
}

export interface Timeouts {
  /** The attempts whose caller hung up. `typicalMs` is the median time after which it did. */
  timedOut: number;
  typicalMs: number | null;
  /**
   * Attempts whose caller seems to have no timeout: it waited longer than `users.timeout`, and longer than any caller
   * that did hang up.
   */
  neverTimedOut: number;
  longestMs: number | null;
}

export function findTimeouts(attempts: ProxyAttempt[], userTimeoutMs: number, endMs: number): Timeouts {
  const waitedMs = (attempt: ProxyAttempt) => (attempt.endMs ?? endMs) - attempt.startMs;
  const leftAfterMs = attempts.filter(({ outcome }) => outcome === 'abandoned').map(waitedMs);
  const longestTimeoutMs = Math.max(userTimeoutMs, percentile(leftAfterMs, 1) ?? 0);
  const stuckMs = attempts.map(waitedMs).filter((ms) => ms > longestTimeoutMs);
  return {
    timedOut: leftAfterMs.length,
    typicalMs: percentile(leftAfterMs, 0.5),
    neverTimedOut: stuckMs.length,
    longestMs: percentile(stuckMs, 1),
  };
}
