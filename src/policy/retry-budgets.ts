/** The budgets that one dependency's retries must fit, and which of them pays for which retry. */
import { Budget, type BudgetSettings } from './budget.js';
import { isFailure, type Outcome } from './outcome.js';
import type { Pace } from './pace.js';
import { Saturation } from './saturation.js';
import type { Obstacle, Try } from './try.js';

/** With no token, a waiting retry goes as a probe when nothing else has been sent for a time in this range. */
const PROBE_GAP_MS = { least: 100, most: 500 };
const SILENT_AFTER_TIMEOUTS = 3;
const FORGET_MS = 10_000;
const SATURATION_TEST: Obstacle = { reason: 'budget-exhausted', waitUntilMs: Infinity };

export class RetryBudgets {
  readonly main: Budget;
  /** A 429 is about its caller, so retries after one do not spend what others need. */
  private readonly throttled: Budget;
  private readonly saturation: Saturation | undefined;
  private timeoutsInARow = 0;
  private silentSinceMs = 0;
  private timedOutAtMs = 0;
  private sentAtMs = -Infinity;
  private succeededAtMs = -Infinity;

  constructor(
    settings: BudgetSettings,
    private readonly overall: Budget | undefined,
    private readonly holdMs: number,
    private readonly pace: Pace,
    nowMs: number,
  ) {
    this.main = new Budget(settings, nowMs);
    this.throttled = this.main.isAdaptive ? new Budget(settings, nowMs) : this.main;
    this.saturation = this.main.isAdaptive && holdMs > 0 ? new Saturation(pace) : undefined;
  }

  /** Undefined for a try that is free: a first attempt, or a retry that has waited as long as a 429 asked. */
  payerOf({ attempts, previous, backoffMs }: Try): Budget | undefined {
    if (attempts === 0) return undefined;
    if (previous?.kind !== 'throttled') return this.main;
    const { retryAfterMs = 0 } = previous;
    const isInvited = this.main.isAdaptive && retryAfterMs > 0 && backoffMs >= 0.9 * retryAfterMs;
    return isInvited ? undefined : this.throttled;
  }

  /** `isProbe`: a breaker is letting this try through to test the dependency. */
  obstacle(attempt: Try, isProbe: boolean, nowMs: number): Obstacle | undefined {
    // Extra attempts only lengthen the queue of a dependency that has stopped answering in time.
    const isSilent = this.timeoutsInARow >= SILENT_AFTER_TIMEOUTS && this.main.isAdaptive && this.holdMs > 0;
    if (
      isSilent &&
      nowMs - this.timedOutAtMs < FORGET_MS &&
      attempt.isExtra &&
      !isProbe &&
      !this.isProbeDue(nowMs)
    )
      return { reason: 'budget-exhausted', waitUntilMs: this.silentSinceMs + this.holdMs };
    const payer = this.payerOf(attempt);
    if (!payer) return undefined;
    const short = [payer, this.overall].find((budget) => budget?.affordsRetry(nowMs) === false);
    if (!short)
      return payer === this.main && this.saturation?.holdsRetries(nowMs) ? SATURATION_TEST : undefined;
    // A budget that someone chose is a hard limit. The adaptive one lives on successes, so it must look for them.
    if (short.isAdaptive && this.holdMs > 0 && (isProbe || this.isProbeDue(nowMs))) return undefined;
    // "Do not retry" came from a hop that has already waited.
    const waitUntilMs = attempt.previous?.final ? -Infinity : short.shortSinceMs + this.holdMs;
    return { reason: 'budget-exhausted', waitUntilMs };
  }

  /** Since when retries have been going unpaid. Infinite while they are paid. */
  shortSinceMs(nowMs: number): number {
    return this.main.tokens(nowMs) < 2 ? this.main.shortSinceMs : Infinity;
  }

  onSent(isRetry: boolean, payer: Budget | undefined, nowMs: number): void {
    this.sentAtMs = nowMs;
    if (payer) {
      payer.withdraw(nowMs);
      this.overall?.withdraw(nowMs);
    } else if (!isRetry) {
      this.main.onCall();
      this.overall?.onCall();
    }
  }

  onEnded(
    isRetry: boolean,
    payer: Budget | undefined,
    outcome: Outcome,
    elapsedMs: number,
    nowMs: number,
  ): void {
    const { main, throttled, saturation } = this;
    const hasFailed = isFailure(outcome);
    if (outcome.kind === 'timeout') {
      payer?.onRetryTimedOut(nowMs);
      if (nowMs - this.timedOutAtMs > FORGET_MS) this.timeoutsInARow = 0;
      this.timedOutAtMs = nowMs;
      if (++this.timeoutsInARow === SILENT_AFTER_TIMEOUTS) this.silentSinceMs = nowMs;
    } else this.timeoutsInARow = 0;
    if (!hasFailed) {
      const isSaturated = saturation?.isSaturated === true;
      this.succeededAtMs = nowMs;
      main.onSuccess(payer === main, isSaturated);
      // A limiter lets through what it can serve, however much it is offered, so any success pays in full.
      if (throttled !== main) throttled.onSuccess(true, false);
      this.overall?.onSuccess(payer !== undefined, false);
    }
    // A retry that was free, or follows a 429, is not load that the dependency minds.
    if (!isRetry || payer === main) saturation?.record(isRetry, !hasFailed, nowMs - elapsedMs, nowMs);
  }

  /** A test for saturation is not worth a single try of the application's. */
  onAbandoned(nowMs: number): void {
    this.saturation?.endTest(nowMs);
  }

  private isProbeDue(nowMs: number): boolean {
    const { least, most } = PROBE_GAP_MS;
    return (
      nowMs - this.sentAtMs >=
      Math.min(Math.max(nowMs - this.succeededAtMs, least), most, this.pace.probeGapMs(nowMs))
    );
  }
}
