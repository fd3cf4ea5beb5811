const BUCKETS = 10;
/** After a silence this long, `stretch` ignores earlier attempts, so that an hourly job starts afresh. */
const FORGET_MS = 60_000;

export interface WindowSettings {
  windowMs: number;
  minimumAttempts: number;
  /** When the window holds too few attempts, judge the last `minimumAttempts` as long as calls keep coming. */
  stretch: boolean;
}

/**
 * The recent failure rate. A short window that stretches reacts within a few attempts at low traffic,
 * and at high traffic holds too many for a run of bad luck to fill it.
 */
export class FailureWindow {
  private readonly bucketMs: number;
  private readonly attempts = new Uint32Array(BUCKETS);
  private readonly failures = new Uint32Array(BUCKETS);
  private bucket = 0;
  private bucketEndsAtMs = Number.NEGATIVE_INFINITY;
  private readonly latest: Uint8Array;
  private latestNext = 0;
  private latestIsFull = false;

  constructor(private readonly settings: WindowSettings) {
    this.bucketMs = settings.windowMs / BUCKETS;
    this.latest = new Uint8Array(settings.minimumAttempts);
  }

  record(failed: boolean, nowMs: number): void {
    if (nowMs >= this.bucketEndsAtMs) this.roll(nowMs);
    const { bucket, attempts, failures } = this;
    attempts[bucket] = (attempts[bucket] ?? 0) + 1;
    if (failed) failures[bucket] = (failures[bucket] ?? 0) + 1;
    this.latest[this.latestNext++] = failed ? 1 : 0;
    if (this.latestNext === this.latest.length) {
      this.latestNext = 0;
      this.latestIsFull = true;
    }
  }

  /** As of the last record, and 0 with too few attempts to judge. */
  failureRate(): number {
    const attempts = sum(this.attempts);
    if (attempts >= this.settings.minimumAttempts) return sum(this.failures) / attempts;
    return this.settings.stretch && this.latestIsFull ? sum(this.latest) / this.latest.length : 0;
  }

  private roll(nowMs: number): void {
    if (nowMs - this.bucketEndsAtMs > FORGET_MS) {
      this.latestNext = 0;
      this.latestIsFull = false;
    }
    const steps = Math.floor((nowMs - this.bucketEndsAtMs) / this.bucketMs) + 1;
    for (let step = 0; step < Math.min(steps, BUCKETS); step++) {
      this.bucket = (this.bucket + 1) % BUCKETS;
      this.attempts[this.bucket] = 0;
      this.failures[this.bucket] = 0;
    }
    this.bucketEndsAtMs =
      steps > BUCKETS ? nowMs + this.bucketMs : this.bucketEndsAtMs + steps * this.bucketMs;
  }
}

function sum(counts: Iterable<number>): number {
  let total = 0;
  for (const count of counts) total += count;
  return total;
}
