/** Paces the requests to one receiver: it keeps to the rate limit, and backs off while the receiver is down. */
import { type BackoffSettings, backoffMs } from '../../policy/backoff.js';
import type { PostResult } from './post.js';
import type { RateLimit } from './receiver.js';

const MAX_IN_FLIGHT = 256;
/** Updates and resolutions may use this share of each limit. The rest is kept for new and escalated alerts. */
const ROUTINE_SHARE = 0.8;
const BACKOFF: BackoffSettings = { baseMs: 250, maxMs: 5000, jitter: 'equal' };

export function waitAfterMs(failures: number): number {
  return backoffMs(BACKOFF, failures, 0, Math.random);
}

export class Pacing {
  /** The receiver may count a request at any time until it answers, so the rate window starts from the answer. */
  private answeredAtMs: number[] = [];
  private inFlight = 0;
  private pausedUntilMs = 0;
  /** Failures since the receiver last answered. While there are any, retries are spaced out by a backoff. */
  private failures = 0;
  private nextRetryAtMs = 0;

  constructor(private readonly rateLimit: RateLimit = { requests: Infinity, perMs: 0 }) {}

  /** Null if the request has to wait. Otherwise, the function to give its answer to. */
  begin(
    { urgent, isRetry }: { urgent: boolean; isRetry: boolean },
    nowMs: number,
  ): ((answer: PostResult, nowMs: number) => void) | null {
    const { requests, perMs } = this.rateLimit;
    const share = urgent ? 1 : ROUTINE_SHARE;
    this.answeredAtMs = this.answeredAtMs.filter((atMs) => nowMs - atMs < perMs);
    if (nowMs < this.pausedUntilMs || this.inFlight >= MAX_IN_FLIGHT * share) return null;
    if (this.inFlight + this.answeredAtMs.length >= requests * share) return null;
    if (isRetry && this.failures > 0) {
      if (nowMs < this.nextRetryAtMs) return null;
      this.nextRetryAtMs = nowMs + waitAfterMs(this.failures);
    }
    this.inFlight++;
    return (answer, answeredAtMs) => this.finish(answer, answeredAtMs);
  }

  private finish(answer: PostResult, nowMs: number): void {
    this.inFlight--;
    this.answeredAtMs.push(nowMs);
    this.failures = answer.result === 'failed' ? this.failures + 1 : 0;
    if (answer.result === 'failed' && answer.retryAfterMs) this.pausedUntilMs = nowMs + answer.retryAfterMs;
  }
}
