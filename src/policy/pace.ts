/** How quickly one dependency answers, and how long its callers wait: what probes and releases are paced by. */

/** Averages follow about this many of the latest samples. */
const SAMPLES = 30;
const FORGET_MS = 60_000;
/** Sooner than this, giving up is a change of mind. */
const SHORTEST_TIMEOUT_MS = 20;

export class Pace {
  usualMs = 0;
  usualConcurrency = 0;
  private samples = 0;
  private timeoutMs = Infinity;
  private timedOutAtMs = -Infinity;

  /** How long an attempt may be silent before it is taken to hang. */
  get hangsAfterMs(): number {
    return 4 * this.usualMs;
  }

  /** How long the application waits for a try. Infinite until one has timed out. */
  patienceMs(nowMs: number): number {
    return nowMs - this.timedOutAtMs < FORGET_MS ? this.timeoutMs : Infinity;
  }

  /** The longest gap between probes that leaves a waiting try the time to go too. */
  probeGapMs(nowMs: number): number {
    return this.patienceMs(nowMs) / 2;
  }

  /** From a success in calm times. */
  succeeded(latencyMs: number, concurrency: number): void {
    const weight = 1 / Math.min(++this.samples, SAMPLES);
    // An overload that creeps up must not become usual.
    const cappedMs = this.samples > SAMPLES / 3 ? Math.min(latencyMs, 3 * this.usualMs + 5) : latencyMs;
    this.usualMs += (cappedMs - this.usualMs) * weight;
    this.usualConcurrency += (concurrency - this.usualConcurrency) * weight;
  }

  /** An application's timeout cannot be read from its signal, only seen when it fires. */
  timedOut(afterMs: number, nowMs: number): void {
    if (afterMs < SHORTEST_TIMEOUT_MS) return;
    const isKnown = nowMs - this.timedOutAtMs < FORGET_MS;
    this.timeoutMs = isKnown ? this.timeoutMs + (afterMs - this.timeoutMs) / 4 : afterMs;
    this.timedOutAtMs = nowMs;
  }
}
