/**
 * A count of attempts bounds one call; only a budget bounds all of them together. Every kind here is
 * one bucket of tokens, and they differ in what fills it.
 */
import type { Failure } from './outcome.js';

export type BudgetSettings =
  | { type: 'off' }
  /** Success pays for retries: the bucket grows while they work, and drains when they do not. */
  | { type: 'adaptive'; tokens: number }
  /** Retries stay within a share of calls or of successes, after a reserve of `tokens`. */
  | { type: 'ratio'; ratio: number; of: 'calls' | 'successes'; tokens: number }
  | { type: 'token-bucket'; tokens: number; refillPerSecond: number };

/** A successful retry earns double its cost, so retries go on for as long as half of them work. */
const RETRY_SUCCESS_EARNS = 2;
const FIRST_SUCCESS_EARNS = 0.1;
/** The attempt that timed out is probably still using the dependency. */
const RETRY_AFTER_TIMEOUT_COSTS = 5;
/** Working retries may overfill the bucket, since a busy caller has many of them in flight. */
const OVERFILL = 5;
/** Ten deposits of 0.1 must buy a retry, whatever the rounding. */
const EPSILON = 1e-9;

export class Budget {
  private readonly size: number;
  private balance: number;
  private refilledAtMs: number;

  constructor(
    private readonly settings: BudgetSettings,
    nowMs: number,
  ) {
    this.size = settings.type === 'off' ? Number.POSITIVE_INFINITY : settings.tokens;
    this.balance = this.size;
    this.refilledAtMs = nowMs;
  }

  tokens(nowMs: number): number {
    if (this.settings.type === 'token-bucket') {
      this.deposit(((nowMs - this.refilledAtMs) / 1000) * this.settings.refillPerSecond, this.size);
      this.refilledAtMs = nowMs;
    }
    return this.balance;
  }

  /** Under half full: retries have been failing, or outrunning what pays for them. */
  isLow(nowMs: number): boolean {
    return this.tokens(nowMs) < this.size / 2;
  }

  affords(previous: Failure | undefined, nowMs: number): boolean {
    return this.tokens(nowMs) + EPSILON >= this.costAfter(previous);
  }

  withdraw(previous: Failure | undefined): void {
    this.balance = Math.max(0, this.balance - this.costAfter(previous));
  }

  onCall(): void {
    const { settings } = this;
    if (settings.type === 'ratio' && settings.of === 'calls') this.deposit(settings.ratio, this.size);
  }

  onSuccess(isRetry: boolean): void {
    const { settings, size } = this;
    if (settings.type === 'ratio' && settings.of === 'successes') this.deposit(settings.ratio, size);
    if (settings.type !== 'adaptive') return;
    if (isRetry) this.deposit(RETRY_SUCCESS_EARNS, size * OVERFILL);
    else this.deposit(FIRST_SUCCESS_EARNS, size);
  }

  private costAfter(previous: Failure | undefined): number {
    const isDear = this.settings.type === 'adaptive' && previous?.kind === 'timeout';
    return isDear ? Math.max(1, Math.min(RETRY_AFTER_TIMEOUT_COSTS, this.size)) : 1;
  }

  private deposit(tokens: number, ceiling: number): void {
    if (this.balance < ceiling) this.balance = Math.min(ceiling, this.balance + tokens);
  }
}
