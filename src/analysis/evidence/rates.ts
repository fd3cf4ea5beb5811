import type { SeenAttempt } from '../reading/reading.js';
import { Latencies } from './latencies.js';

/** An edge's ordinary rates and latencies. Counts are weighted by sampling. */
export class Rates {
  calls = 0;
  attempts = 0;
  failures = 0;
  /** Inbound requests of the caller that made a call. */
  requests = 0;
  firstStartMs = Infinity;
  lastStartMs = -Infinity;
  readonly successLatencies = new Latencies();
  readonly failureLatencies = new Latencies();
  /** Part of the last inbound request's span id. A request's calls are observed in a row, so this counts it once. */
  private lastRequest = 0;

  observe(attempt: SeenAttempt): void {
    const { span, failed, unseenRetries } = attempt;
    const { weight, startMs } = span;
    this.attempts += weight * (1 + unseenRetries);
    this.failures += weight * (Number(failed) + unseenRetries);
    if (unseenRetries === 0) (failed ? this.failureLatencies : this.successLatencies).add(span.durationMs);
    if (attempt.retry) return;
    this.calls += weight;
    if (startMs > 0 && startMs < this.firstStartMs) this.firstStartMs = startMs;
    if (startMs > this.lastStartMs) this.lastStartMs = startMs;
    const request = (attempt.inbound ?? attempt.node).span.idLow;
    if (request !== this.lastRequest) this.requests += weight;
    this.lastRequest = request;
  }
}
