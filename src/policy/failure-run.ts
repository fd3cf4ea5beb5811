/**
 * An outage as a small instance sees it. One that makes a call every ten seconds never has the failures that
 * open a breaker, and 2,000 of them storm as if they had none. So when nothing has worked for a long time
 * and a new call fails too, its retries wait, and the longer the run of failures, the longer they wait.
 */

/** Failures this far apart are separate troubles: an hourly job starts afresh. */
const FORGET_MS = 60_000;
const SHORTEST_OUTAGE_MS = 8000;
const LONGEST_WAIT_MS = 8000;
/** The run must be this unlikely at the usual share of failures, so that a brownout is not taken for an outage. */
const CHANCE = 0.002;
const LEAST_FAILURE_SHARE = 0.2;
const WEIGHT = 0.1;

export class FailureRun {
  /** Until then, retries are not worth sending. */
  retryAtMs = -Infinity;
  sinceMs = 0;
  private failures = 0;
  private failedAtMs = 0;
  private failureShare = 0;

  constructor(private readonly holdMs: number) {}

  failed(isRetry: boolean, nowMs: number): void {
    if (nowMs - this.failedAtMs > FORGET_MS) this.failures = 0;
    if (this.failures++ === 0) this.sinceMs = nowMs;
    this.failedAtMs = nowMs;
    const ageMs = nowMs - this.sinceMs;
    if (isRetry || ageMs < Math.max(SHORTEST_OUTAGE_MS, this.holdMs)) return;
    if (Math.max(LEAST_FAILURE_SHARE, this.failureShare) ** this.failures < CHANCE)
      this.retryAtMs = nowMs + Math.min(ageMs / 4, LONGEST_WAIT_MS);
  }

  succeeded(): void {
    // Only the start of a run counts, or one outage would pass for a habit of failing.
    for (let counted = Math.min(this.failures, 4); counted > 0; counted--)
      this.failureShare += (1 - this.failureShare) * WEIGHT;
    this.failureShare *= 1 - WEIGHT;
    this.failures = 0;
    this.retryAtMs = -Infinity;
  }
}
