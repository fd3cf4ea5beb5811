/**
 * Every decision about one dependency, in one order: retriable, deadline, breaker, budget, backoff.
 * It runs nothing and waits for nothing, so the library, the agent and the simulator all share it.
 */
import type { BreakerState, DenialReason } from '../conventions/reasons.js';
import { backoffMs } from './backoff.js';
import { Budget } from './budget.js';
import { isRetriable } from './classification.js';
import type { Random } from './clock.js';
import type { Failure, Outcome } from './outcome.js';
import { type Passage, RouteBreakers } from './route-breakers.js';
import type { PolicySettings } from './settings.js';

/** A wish to reach for the network. */
export interface Try {
  /** From `routeOf`, or empty when the dependency has no routes. */
  readonly route: string;
  /** The attempt that this would be, from 1. Denied tries do not count. */
  readonly attempt: number;
  /** How the call's last attempt failed, when that is known. */
  readonly previous?: Failure | undefined;
  /** The time left for the call. Infinite when it has no deadline. */
  readonly remainingMs: number;
  /** The work is itself for a retry, further up the chain. */
  readonly insideRetry?: boolean;
  readonly callerLeft?: boolean;
  /** The request changes something, so that its first attempt outlives its caller: the card may be charged already. */
  readonly write?: boolean;
}

export interface Permit {
  readonly allowed: true;
  readonly isRetry: boolean;
  readonly passage: Passage | undefined;
}

export interface Denial {
  readonly allowed: false;
  readonly reason: DenialReason;
}

export type StopReason = DenialReason | 'not-retriable' | 'attempts-used' | 'retry-after-too-long';
export type RetryPlan =
  { readonly retry: true; readonly waitMs: number } | { readonly retry: false; readonly reason: StopReason };

export interface GuardOptions {
  random: Random;
  /** When the process started, for the breaker's grace period. */
  startedAtMs: number;
  /** A budget across all dependencies, which a retry must also fit. */
  overallBudget?: Budget | undefined;
}

export class Guard {
  private readonly budget: Budget;
  private readonly overallBudget: Budget | undefined;
  private readonly breakers: RouteBreakers | undefined;
  private readonly random: Random;

  constructor(
    readonly settings: PolicySettings,
    { random, startedAtMs, overallBudget }: GuardOptions,
  ) {
    this.budget = new Budget(settings.budget, startedAtMs);
    this.overallBudget = overallBudget;
    this.breakers = settings.breaker === 'off' ? undefined : new RouteBreakers(settings.breaker, startedAtMs);
    this.random = random;
  }

  /** Decides a try, whoever makes it. Every permit must be settled, once. */
  admit(attempt: Try, nowMs: number): Permit | Denial {
    const reason = this.objection(attempt, nowMs);
    if (reason) return { allowed: false, reason };
    const isRetry = attempt.attempt > 1;
    if (isRetry) {
      this.budget.withdraw(attempt.previous);
      this.overallBudget?.withdraw(attempt.previous);
    } else {
      this.budget.onCall();
      this.overallBudget?.onCall();
    }
    return { allowed: true, isRetry, passage: this.breakers?.enter(attempt.route, nowMs) };
  }

  settle(permit: Permit, outcome: Outcome, nowMs: number): void {
    if (permit.passage) this.breakers?.record(permit.passage, outcome, nowMs);
    if (outcome.kind !== 'success' && outcome.kind !== 'rejected') return;
    this.budget.onSuccess(permit.isRetry);
    this.overallBudget?.onSuccess(permit.isRetry);
  }

  /** Decides whether the engine itself should make `next`, and after what wait. It spends nothing: `admit` follows the wait. */
  planRetry(
    next: Try & { previous: Failure },
    idempotent: boolean,
    lastWaitMs: number,
    nowMs: number,
  ): RetryPlan {
    const { retry, backoff } = this.settings;
    const { retryAfterMs = 0 } = next.previous;
    if (!isRetriable(next.previous, idempotent)) return { retry: false, reason: 'not-retriable' };
    if (next.attempt > retry.attempts) return { retry: false, reason: 'attempts-used' };
    const reason = this.objection(next, nowMs);
    if (reason) return { retry: false, reason };
    if (retryAfterMs > backoff.maxMs) return { retry: false, reason: 'retry-after-too-long' };
    // Jitter goes on top of Retry-After, or all who were told the same would return together.
    const waitMs = retryAfterMs + backoffMs(backoff, next.attempt - 1, lastWaitMs, this.random);
    return waitMs < next.remainingMs ? { retry: true, waitMs } : { retry: false, reason: 'deadline' };
  }

  /** Whether callers further up should be told not to retry a failure on this route. */
  retriesAreFailing(route: string, nowMs: number): boolean {
    return this.budget.isLow(nowMs) || this.breakerState(nowMs, route) !== 'closed';
  }

  /** What is left of an inherited deadline once this hop has kept back its share. */
  usableMs(inheritedMs: number): number {
    return inheritedMs * (1 - this.settings.reserve);
  }

  /** The state that a route meets, or with no route the worst of them all. */
  breakerState(nowMs: number, route?: string): BreakerState {
    return this.breakers?.state(nowMs, route) ?? 'closed';
  }

  /** Infinite when the budget is off. */
  budgetTokens(nowMs: number): number {
    return this.budget.tokens(nowMs);
  }

  private objection(attempt: Try, nowMs: number): DenialReason | undefined {
    const { previous } = attempt;
    const isRetry = attempt.attempt > 1;
    if (isRetry) {
      if (previous?.final) return 'told-not-to-retry';
      if (attempt.insideRetry) return 'inside-retry';
      if (attempt.attempt > this.settings.retry.limit) return 'retry-limit';
    }
    if (isRetry || !attempt.write) {
      if (attempt.remainingMs <= 0) return 'deadline';
      if (attempt.callerLeft) return 'caller-left';
    }
    if (this.breakers?.allows(attempt.route, nowMs) === false) return 'breaker-open';
    if (
      isRetry &&
      (!this.budget.affords(previous, nowMs) || this.overallBudget?.affords(previous, nowMs) === false)
    )
      return 'budget-exhausted';
    return undefined;
  }
}
