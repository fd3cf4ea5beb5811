/**
 * A count of attempts bounds one call; only a budget bounds all of them together. Every kind here is
 * one bucket of tokens, and they differ in what fills it.
 */

export type BudgetSettings =
  | { type: 'off' }
  /** Success pays for retries: the bucket grows while they work, and drains when they do not. */
  | { type: 'adaptive'; tokens: number }
  /** Retries stay within a share of calls or of successes, after a reserve of `tokens`. */
  | { type: 'ratio'; ratio: number; of: 'calls' | 'successes'; tokens: number }
  | { type: 'token-bucket'; tokens: number; refillPerSecond: number };

/** Retries go on for as long as one in seven works. At capacity nearly all must work. */
const EARNINGS = { usual: { retry: 7, first: 0.2 }, saturated: { retry: 1.2, first: 0.2 } };
/** An attempt that timed out is probably still using the dependency. */
const TIMEOUT_FINE = 1;
/** Working retries may overfill the bucket, to carry them through a run of bad luck. */
const OVERFILL = 5;
/** With no traffic at all, the adaptive bucket fills in this long. */
const FILLS_IN_MS = 40_000;
/** Ten deposits of 0.1 must buy a retry, whatever the rounding. */
const EPSILON = 1e-9;

export class Budget {
  /** Since when retries have been going unpaid. Infinite once the bucket is half full again. */
  shortSinceMs = Infinity;
  readonly isAdaptive: boolean;
  private readonly size: number;
  private readonly refillPerMs: number;
  private balance: number;
  private refilledAtMs: number;

  constructor(
    private readonly settings: BudgetSettings,
    nowMs: number,
  ) {
    this.isAdaptive = settings.type === 'adaptive';
    this.size = settings.type === 'off' ? Infinity : settings.tokens;
    this.refillPerMs =
      settings.type === 'token-bucket'
        ? settings.refillPerSecond / 1000
        : this.isAdaptive
          ? this.size / FILLS_IN_MS
          : 0;
    this.balance = this.size;
    this.refilledAtMs = nowMs;
  }

  tokens(nowMs: number): number {
    if (nowMs > this.refilledAtMs) {
      this.deposit((nowMs - this.refilledAtMs) * this.refillPerMs, this.size);
      this.refilledAtMs = nowMs;
    }
    return this.balance;
  }

  /** Notes a shortage when the answer is no. */
  affordsRetry(nowMs: number): boolean {
    if (this.tokens(nowMs) + EPSILON >= 1) return true;
    this.shortSinceMs = Math.min(this.shortSinceMs, nowMs);
    return false;
  }

  withdraw(nowMs: number, tokens = 1): void {
    this.balance = Math.max(0, this.tokens(nowMs) - tokens);
  }

  onCall(): void {
    const { settings } = this;
    if (settings.type === 'ratio' && settings.of === 'calls') this.deposit(settings.ratio, this.size);
  }

  onSuccess(isRetry: boolean, isSaturated: boolean): void {
    const { settings, size } = this;
    if (settings.type === 'ratio' && settings.of === 'successes') this.deposit(settings.ratio, size);
    if (!this.isAdaptive) return;
    if (isSaturated) {
      const { retry, first } = EARNINGS.saturated;
      this.balance = Math.min(this.balance + (isRetry ? retry : first), size);
      if (this.balance >= size) this.shortSinceMs = Infinity;
    } else if (isRetry) this.deposit(EARNINGS.usual.retry, size * OVERFILL);
    else this.deposit(EARNINGS.usual.first, size);
  }

  onRetryTimedOut(nowMs: number): void {
    if (this.isAdaptive) this.withdraw(nowMs, TIMEOUT_FINE);
  }

  /** An outage has ended. What it used up must not be missed in the next blip. */
  onRecovery(): void {
    if (this.isAdaptive) this.deposit(this.size / 2, this.size / 2);
  }

  private deposit(tokens: number, ceiling: number): void {
    if (this.balance < ceiling) this.balance = Math.min(ceiling, this.balance + tokens);
    if (this.balance >= Math.max(1, this.size / 2)) this.shortSinceMs = Infinity;
  }
}
