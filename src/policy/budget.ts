/**
 * A budget that is configured. A count of attempts bounds one call; only a budget bounds all of them together.
 * Every kind is one bucket of tokens, from which a retry takes one. They differ in what fills it.
 */

export type BudgetSettings =
  | { type: 'off' }
  /** For one dependency, `credit.ts` stands in for this bucket. As an overall budget, any success refills it. */
  | { type: 'adaptive'; tokens: number }
  /** Retries stay within a share of calls or of successes, after a reserve of `tokens`. */
  | { type: 'ratio'; ratio: number; of: 'calls' | 'successes'; tokens: number }
  | { type: 'token-bucket'; tokens: number; refillPerSecond: number };

/** Ten deposits of 0.1 must buy a retry, whatever the rounding. */
const EPSILON = 1e-9;

export class Budget {
  private readonly size: number;
  private balance: number;

  constructor(
    private readonly settings: BudgetSettings,
    private refilledAtMs: number,
  ) {
    this.size = settings.type === 'off' ? Infinity : settings.tokens;
    this.balance = this.size;
  }

  tokens(nowMs: number): number {
    if (this.settings.type === 'token-bucket' && nowMs > this.refilledAtMs) {
      this.deposit(((nowMs - this.refilledAtMs) * this.settings.refillPerSecond) / 1000);
      this.refilledAtMs = nowMs;
    }
    return this.balance;
  }

  affordsRetry(nowMs: number): boolean {
    return this.tokens(nowMs) + EPSILON >= 1;
  }

  sent(isRetry: boolean, nowMs: number): void {
    const { settings } = this;
    if (isRetry) this.balance = Math.max(0, this.tokens(nowMs) - 1);
    else if (settings.type === 'ratio' && settings.of === 'calls') this.deposit(settings.ratio);
  }

  succeeded(): void {
    const { settings } = this;
    if (settings.type === 'adaptive') this.deposit(this.size);
    else if (settings.type === 'ratio' && settings.of === 'successes') this.deposit(settings.ratio);
  }

  private deposit(tokens: number): void {
    this.balance = Math.min(this.size, this.balance + tokens);
  }
}
