/**
 * What is known of one dependency, and what that puts in a try's way: the fleet's verdict, the breakers, the
 * pace of a release, and the budget. A `Call` decides what to do about it.
 */
import type { BreakerState, DenialReason } from '../conventions/reasons.js';
import type { Breaker } from './breaker.js';
import { Budget } from './budget.js';
import type { Clock, Random } from './clock.js';
import { FailureProfile, type Traits } from './failure-profile.js';
import { Fallbacks } from './fallbacks.js';
import { HoldQueue, type Waiter } from './hold-queue.js';
import { type Failure, isFailure, type Outcome } from './outcome.js';
import { ReleaseWindow } from './release-window.js';
import { type BreakerPermit, RouteBreakers } from './route-breakers.js';
import { Saturation } from './saturation.js';
import type { PolicySettings } from './settings.js';

/** A call, at the moment when it asks to be sent. */
export interface Try {
  readonly request: { readonly route: string; readonly traits?: (() => Traits) | undefined };
  /** Those already made. */
  readonly attempts: number;
  readonly previous: Failure | undefined;
  readonly backoffMs: number;
  readonly isHeld: boolean;
}

export interface Obstacle {
  readonly reason: DenialReason;
  /** Until when waiting is worth it. In the past once the trouble has outlasted the hold. */
  readonly waitUntilMs: number;
}

export interface Permit {
  readonly isRetry: boolean;
  readonly isProbe: boolean;
  readonly isTimed: boolean;
  readonly isBystander: boolean;
  /** It has a place in the release window. */
  readonly isPaced: boolean;
  /** The budget that paid for it, if any did. */
  readonly paidBy: Budget | undefined;
  readonly breakers: BreakerPermit | undefined;
}

/** What the collector has told this process. */
export interface Override {
  readonly stopRetries?: boolean | undefined;
  /** Until then the fleet has found the dependency down, so first attempts are probes enough. */
  readonly downUntilMs?: number | undefined;
}

export interface GuardOptions {
  /** Wakes the tries that wait. */
  clock: Clock;
  random: Random;
  /** When the process started, for the breaker's grace period. */
  startedAtMs: number;
  /** A budget across all dependencies, which a retry must also fit. */
  overallBudget?: Budget | undefined;
}

/** Above this share of timeouts among failures, the dependency is taken to be overloaded. */
const OVERLOADED_FROM = 0.4;
/** With no token, a waiting retry goes as a probe when nothing else has been sent for a time in this range. */
const PROBE_GAP_MS = { least: 100, most: 500 };
const OWN_SUCCESS_OUTWEIGHS_FLEET_MS = 5000;
/** A shorter outage may be a brownout's run of bad luck, which must not refill the budget. */
const SHORTEST_OUTAGE_MS = 1000;
const TIME_ONE_IN = 16;

export class Guard {
  readonly random: Random;
  readonly fallbacks = new Fallbacks();
  stopsRetries = false;
  private readonly holdMs: number;
  private readonly budget: Budget;
  /** A 429 is about its caller, so retries after one do not spend what others need. */
  private readonly throttledBudget: Budget;
  private readonly overallBudget: Budget | undefined;
  private readonly breakers: RouteBreakers | undefined;
  private readonly profile: FailureProfile | undefined;
  private readonly saturation: Saturation | undefined;
  private readonly queue: HoldQueue;
  private readonly window = new ReleaseWindow();
  private down = { sinceMs: 0, untilMs: -Infinity };
  /** The breaker that has just closed after an overload. Its new calls queue behind the release window too. */
  private recovering: Breaker | undefined;
  private timeoutShare = 0;
  private inFlight = 0;
  private attempts = 0;
  private sentAtMs = -Infinity;
  succeededAtMs = -Infinity;
  private failedAtMs = -Infinity;

  constructor(
    readonly settings: PolicySettings,
    { clock, random, startedAtMs, overallBudget }: GuardOptions,
  ) {
    const { budget, breaker, hold } = settings;
    this.random = random;
    this.holdMs = hold === 'off' ? 0 : hold.maxMs;
    this.queue = new HoldQueue(clock, hold === 'off' ? 0 : hold.calls);
    this.budget = new Budget(budget, startedAtMs);
    this.throttledBudget = this.budget.isAdaptive ? new Budget(budget, startedAtMs) : this.budget;
    this.overallBudget = overallBudget;
    this.breakers = breaker === 'off' ? undefined : new RouteBreakers(breaker, startedAtMs, this.holdMs);
    this.profile = breaker === 'off' || breaker.perRoute ? new FailureProfile() : undefined;
    this.saturation = this.budget.isAdaptive && hold !== 'off' ? new Saturation() : undefined;
  }

  setOverride({ stopRetries = false, downUntilMs = -Infinity }: Override, nowMs: number): void {
    this.stopsRetries = stopRetries;
    this.down = { sinceMs: nowMs < this.down.untilMs ? this.down.sinceMs : nowMs, untilMs: downUntilMs };
  }

  /** What keeps a try from being sent now, if anything. */
  obstacle(attempt: Try, nowMs: number): Obstacle | undefined {
    const obstacle = this.fleetObstacle(attempt, nowMs) ?? this.ownObstacle(attempt, nowMs);
    if (!obstacle) return undefined;
    const holdMs = this.fallbacks.holdMs(attempt.request.route, this.holdMs, nowMs);
    return holdMs === this.holdMs
      ? obstacle
      : { ...obstacle, waitUntilMs: obstacle.waitUntilMs - this.holdMs + holdMs };
  }

  /** Lets a try through, and takes its price. Every permit must be settled, once. */
  enter(attempt: Try, nowMs: number): Permit {
    const isRetry = attempt.attempts > 0;
    const isBystander = this.sharedObstacle(attempt, nowMs) !== undefined && this.isBystander(attempt, nowMs);
    const paidBy = isBystander ? undefined : this.budgetOf(attempt);
    if (paidBy) {
      paidBy.withdraw(nowMs);
      this.overallBudget?.withdraw(nowMs);
    } else if (!isRetry) {
      this.budget.onCall();
      this.overallBudget?.onCall();
    }
    const isPaced = !isBystander && (attempt.isHeld || this.isRecovering(attempt));
    return this.permit(attempt, nowMs, paidBy, isBystander, isPaced);
  }

  /** For a try that is sent without asking: it costs nothing, but its outcome counts. */
  watch(attempt: Try, nowMs: number): Permit {
    return this.permit(attempt, nowMs, undefined, false, false);
  }

  settle(attempt: Try, permit: Permit, outcome: Outcome, elapsedMs: number, nowMs: number): void {
    if (permit.isPaced) this.window.leave(permit, outcome, elapsedMs);
    if (permit.breakers) this.tellBreakers(permit.breakers, permit, outcome, nowMs);
    if (isFailure(outcome)) this.failed(attempt, permit, outcome, nowMs);
    else if (outcome.kind !== 'cancelled') this.succeeded(attempt, permit, elapsedMs, nowMs);
    // A retry that honours a 429 is not load that the dependency minds.
    if (outcome.kind !== 'cancelled' && (!permit.isRetry || permit.paidBy))
      this.saturation?.record(permit.isRetry, !isFailure(outcome), nowMs - elapsedMs, nowMs);
    this.inFlight--;
    if (this.queue.size > 0) this.queue.review(nowMs);
    if (this.queue.size === 0) this.recovering = undefined;
  }

  hold(waiter: Waiter, nowMs: number): void {
    this.queue.add(waiter, nowMs);
  }

  forget(waiter: Waiter): void {
    this.queue.remove(waiter);
  }

  abandon(waiter: Waiter, nowMs: number): void {
    this.queue.remove(waiter);
    this.saturation?.endTest(nowMs);
  }

  /** Whether waiting has stopped being worth it on this route. */
  hasOutlastedHold(route: string, nowMs: number): boolean {
    const sinceMs = (breaker: Breaker | undefined) =>
      !breaker ? Infinity : nowMs < breaker.run.retryAtMs ? breaker.run.sinceMs : breaker.openSinceMs;
    this.budget.tokens(nowMs);
    const troubleSinceMs = Math.min(
      sinceMs(this.breakers?.shared),
      sinceMs(this.breakers?.of(route)),
      this.budget.shortSinceMs,
      this.isDown(nowMs) ? this.down.sinceMs : Infinity,
    );
    return nowMs >= troubleSinceMs + this.holdMs;
  }

  /** The state that a route meets, or with no route the worst of them all. */
  breakerState(nowMs: number, route?: string): BreakerState {
    return this.breakers?.state(nowMs, route) ?? 'closed';
  }

  /** Infinite when the budget is off. */
  budgetTokens(nowMs: number): number {
    return this.budget.tokens(nowMs);
  }

  private isDown(nowMs: number): boolean {
    if (nowMs >= this.down.untilMs) return false;
    return (
      this.failedAtMs > this.succeededAtMs || nowMs - this.succeededAtMs > OWN_SUCCESS_OUTWEIGHS_FLEET_MS
    );
  }

  private fleetObstacle({ attempts }: Try, nowMs: number): Obstacle | undefined {
    const isWell =
      nowMs - this.succeededAtMs < OWN_SUCCESS_OUTWEIGHS_FLEET_MS && this.succeededAtMs > this.down.sinceMs;
    if (attempts === 0 || isWell || !this.isDown(nowMs)) return undefined;
    return { reason: 'breaker-open', waitUntilMs: this.down.sinceMs + this.holdMs };
  }

  private ownObstacle(attempt: Try, nowMs: number): Obstacle | undefined {
    const shared = this.sharedObstacle(attempt, nowMs);
    if (shared) return this.isBystander(attempt, nowMs) ? undefined : shared;
    if (attempt.attempts > 0 && this.budgetOf(attempt) && this.saturation?.holdsRetries(nowMs))
      return { reason: 'budget-exhausted', waitUntilMs: Infinity };
    const isPaced = attempt.isHeld || this.isRecovering(attempt);
    if (!isPaced || this.isProbe(attempt, nowMs) || this.window.hasRoom(nowMs)) return undefined;
    return {
      reason: attempt.attempts > 0 && !this.recovering ? 'budget-exhausted' : 'breaker-open',
      waitUntilMs: Infinity,
    };
  }

  /** What other calls' failures have put in the way. */
  private sharedObstacle(attempt: Try, nowMs: number): Obstacle | undefined {
    const { breakers } = this;
    const obstacle =
      breakers &&
      (this.breakerObstacle(breakers.shared, attempt, nowMs) ??
        this.breakerObstacle(breakers.of(attempt.request.route), attempt, nowMs));
    return obstacle ?? (attempt.attempts > 0 ? this.budgetObstacle(attempt, nowMs) : undefined);
  }

  private breakerObstacle(breaker: Breaker | undefined, attempt: Try, nowMs: number): Obstacle | undefined {
    if (!breaker) return undefined;
    if (!breaker.allows(nowMs))
      return {
        reason: 'breaker-open',
        waitUntilMs: Math.max(breaker.openSinceMs + this.holdMs, breaker.recheckUntilMs),
      };
    const isFutile = attempt.attempts > 0 && nowMs < breaker.run.retryAtMs;
    return isFutile ? { reason: 'breaker-open', waitUntilMs: -Infinity } : undefined;
  }

  private budgetObstacle(attempt: Try, nowMs: number): Obstacle | undefined {
    const budget = this.budgetOf(attempt);
    const { overallBudget, holdMs } = this;
    if (!budget) return undefined;
    const short = !budget.affordsRetry(nowMs)
      ? budget
      : overallBudget?.affordsRetry(nowMs) === false
        ? overallBudget
        : undefined;
    if (!short) return undefined;
    // "Do not retry" came from a hop that has already waited.
    const waitUntilMs = attempt.previous?.final ? -Infinity : short.shortSinceMs + holdMs;
    // A budget that someone chose is a hard limit. The adaptive one lives on successes, so it must look for them.
    if (short.isAdaptive && holdMs > 0) {
      const { least, most } = PROBE_GAP_MS;
      const gapMs = Math.min(Math.max(nowMs - this.succeededAtMs, least), most);
      if (this.isProbe(attempt, nowMs) || nowMs - this.sentAtMs >= gapMs) return undefined;
    }
    return { reason: 'budget-exhausted', waitUntilMs };
  }

  /** Undefined for a try that is free: a first attempt, or a retry that has waited as long as a 429 asked. */
  private budgetOf({ attempts, previous, backoffMs }: Try): Budget | undefined {
    if (attempts === 0) return undefined;
    if (previous?.kind !== 'throttled') return this.budget;
    const { retryAfterMs = 0 } = previous;
    const isInvited = this.budget.isAdaptive && retryAfterMs > 0 && backoffMs >= 0.9 * retryAfterMs;
    return isInvited ? undefined : this.throttledBudget;
  }

  private isProbe({ request }: Try, nowMs: number): boolean {
    return this.breakerState(nowMs, request.route) !== 'closed';
  }

  private isRecovering({ request }: Try): boolean {
    const { recovering, breakers } = this;
    return (
      recovering !== undefined &&
      (recovering === breakers?.shared || recovering === breakers?.of(request.route))
    );
  }

  private isBystander(attempt: Try, nowMs: number): boolean {
    const isLimitChosen = !this.budget.isAdaptive && attempt.attempts > 0;
    return !isLimitChosen && this.profile?.isBystander(attempt, () => traitsOf(attempt), nowMs) === true;
  }

  private permit(
    attempt: Try,
    nowMs: number,
    paidBy: Budget | undefined,
    isBystander: boolean,
    mayBePaced: boolean,
  ): Permit {
    const isRetry = attempt.attempts > 0;
    const breakers = isBystander
      ? undefined
      : this.breakers?.enter(attempt.request.route, nowMs, this.window.patienceMs);
    const isProbe =
      breakers !== undefined &&
      (breakers.sharedPhase.state !== 'closed' || (breakers.routePhase?.state ?? 'closed') !== 'closed');
    const isPaced = mayBePaced && !isProbe;
    const isSampled = this.attempts++ < TIME_ONE_IN || this.attempts % TIME_ONE_IN === 0;
    const isTimed = isSampled || isRetry || isProbe || isPaced || this.queue.size > 0;
    const permit = { isRetry, isProbe, isTimed, isBystander, isPaced, paidBy, breakers };
    if (isPaced) this.window.enter(permit, nowMs);
    this.inFlight++;
    this.sentAtMs = nowMs;
    return permit;
  }

  private tellBreakers(
    entered: BreakerPermit,
    { isRetry, isProbe }: Permit,
    outcome: Outcome,
    nowMs: number,
  ): void {
    const { breakers } = this;
    if (!breakers) return;
    const open = isProbe
      ? [breakers.shared, breakers.of(entered.route)].find((each) => each && each.openSinceMs < Infinity)
      : undefined;
    const openForMs = open ? nowMs - open.openSinceMs : 0;
    breakers.record(entered, outcome, isRetry, nowMs);
    if (open?.state(nowMs) !== 'closed') return;
    const isOverloaded = this.timeoutShare > OVERLOADED_FROM;
    this.window.restart(isOverloaded, nowMs);
    if (isOverloaded) this.recovering = open;
    if (openForMs >= SHORTEST_OUTAGE_MS) this.budget.onRecovery();
  }

  private failed(attempt: Try, permit: Permit, { kind }: Failure, nowMs: number): void {
    this.failedAtMs = nowMs;
    this.timeoutShare += ((kind === 'timeout' ? 1 : 0) - this.timeoutShare) / 8;
    if (kind === 'timeout') permit.paidBy?.onRetryTimedOut(nowMs);
    if (permit.isBystander) this.profile?.bystanderEnded(true, nowMs);
    if (kind === 'unreachable') this.profile?.clear();
    else this.profile?.failed(attempt, () => traitsOf(attempt), nowMs);
  }

  private succeeded(attempt: Try, permit: Permit, elapsedMs: number, nowMs: number): void {
    const { isRetry, paidBy } = permit;
    const isSaturated = this.saturation?.isSaturated === true;
    this.succeededAtMs = nowMs;
    if (isRetry) this.profile?.recovered(attempt);
    if (permit.isBystander) this.profile?.bystanderEnded(false, nowMs);
    else if (permit.isTimed && !isRetry && !permit.isProbe && this.queue.size === 0)
      this.window.learn(elapsedMs, this.inFlight);
    this.budget.onSuccess(paidBy === this.budget, isSaturated);
    if (this.throttledBudget !== this.budget)
      this.throttledBudget.onSuccess(paidBy === this.throttledBudget, isSaturated);
    this.overallBudget?.onSuccess(paidBy !== undefined, false);
  }
}

function traitsOf({ request }: Try): Traits {
  return { route: request.route, ...request.traits?.() };
}
