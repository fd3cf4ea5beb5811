/**
 * What is known of one dependency, and what that puts in a try's way: the fleet's verdict, the breakers, the
 * pace of a release, and the budget. A `Call` decides what to do about it.
 */
import type { BreakerState } from '../conventions/reasons.js';
import type { Breaker } from './breaker.js';
import type { Budget } from './budget.js';
import type { Clock, Random } from './clock.js';
import { FailureProfile, type Traits } from './failure-profile.js';
import { Fallbacks } from './fallbacks.js';
import { FanOuts } from './fan-out.js';
import { HoldQueue, type Waiter } from './hold-queue.js';
import { type Failure, isFailure, type Outcome } from './outcome.js';
import { Pace } from './pace.js';
import { ReleaseWindow } from './release-window.js';
import { RetryBudgets } from './retry-budgets.js';
import { type BreakerPermit, RouteBreakers } from './route-breakers.js';
import type { PolicySettings } from './settings.js';
import type { Obstacle, Try } from './try.js';

export interface Permit {
  readonly isRetry: boolean;
  readonly isProbe: boolean;
  /** Its latency is wanted for the usual one. */
  readonly isSampled: boolean;
  readonly isBystander: boolean;
  /** It has a place in the release window. */
  readonly isPaced: boolean;
  /** The budget that paid for it, if any did. */
  readonly payer: Budget | undefined;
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
const OWN_SUCCESS_OUTWEIGHS_FLEET_MS = 5000;
/** A shorter outage may be a brownout's run of bad luck, which must not refill the budget. */
const SHORTEST_OUTAGE_MS = 1000;
/** An empty hold is not the end of a backlog: more of it is in backoff, or held by callers further up. */
const BACKLOG_GONE_AFTER_MS = 2000;
const FRAGILE_FOR_MS = 10_000;
const SAMPLE_ONE_IN = 16;

export class Guard {
  readonly random: Random;
  readonly fallbacks = new Fallbacks();
  readonly pace = new Pace();
  readonly queue: HoldQueue;
  stopsRetries = false;
  succeededAtMs = -Infinity;
  private readonly holdMs: number;
  private readonly budgets: RetryBudgets;
  private readonly breakers: RouteBreakers | undefined;
  private readonly profile: FailureProfile | undefined;
  private readonly fanOuts = new FanOuts();
  private readonly window = new ReleaseWindow(this.pace);
  /** The fleet's verdict. */
  private down = { sinceMs: 0, untilMs: -Infinity };
  /** The breaker that has just closed after an overload. Its new calls queue behind the release window too. */
  private recovering: Breaker | undefined;
  private overloadedAtMs = -Infinity;
  private backlogAtMs = 0;
  private timeoutShare = 0;
  private inFlight = 0;
  private attempts = 0;
  private failedAtMs = -Infinity;

  constructor(
    readonly settings: PolicySettings,
    { clock, random, startedAtMs, overallBudget }: GuardOptions,
  ) {
    const { budget, breaker, hold } = settings;
    this.random = random;
    this.holdMs = hold === 'off' ? 0 : hold.maxMs;
    this.queue = new HoldQueue(clock, hold === 'off' ? 0 : hold.calls);
    this.budgets = new RetryBudgets(budget, overallBudget, this.holdMs, this.pace, startedAtMs);
    this.breakers =
      breaker === 'off' ? undefined : new RouteBreakers(breaker, startedAtMs, this.holdMs, this.pace);
    this.profile = breaker === 'off' || breaker.perRoute ? new FailureProfile() : undefined;
  }

  setOverride({ stopRetries = false, downUntilMs = -Infinity }: Override, nowMs: number): void {
    this.stopsRetries = stopRetries;
    this.down = { sinceMs: nowMs < this.down.untilMs ? this.down.sinceMs : nowMs, untilMs: downUntilMs };
  }

  /** What keeps a try from being sent now, if anything. */
  obstacle(attempt: Try, nowMs: number): Obstacle | undefined {
    if (this.isCalmFor(attempt)) return undefined;
    const obstacle = this.fleetObstacle(attempt, nowMs) ?? this.ownObstacle(attempt, nowMs);
    if (!obstacle) return undefined;
    const shorterByMs = this.holdMs - this.fallbacks.holdMs(attempt.request.route, this.holdMs, nowMs);
    return shorterByMs > 0 ? { ...obstacle, waitUntilMs: obstacle.waitUntilMs - shorterByMs } : obstacle;
  }

  /** Lets a try through, and takes its price. Every permit must be settled, once. */
  enter(attempt: Try, nowMs: number): Permit {
    if (this.isCalmFor(attempt)) return this.watch(attempt, nowMs);
    if (this.sharedObstacle(attempt, nowMs) && this.isBystander(attempt, nowMs))
      return this.permit(attempt, nowMs, undefined, true, false);
    return this.permit(attempt, nowMs, this.budgets.payerOf(attempt), false, this.isPaced(attempt));
  }

  /** For a try that is sent without asking: it costs nothing, but its outcome counts. */
  watch(attempt: Try, nowMs: number): Permit {
    return this.permit(attempt, nowMs, undefined, false, false);
  }

  settle(attempt: Try, permit: Permit, outcome: Outcome, elapsedMs: number, nowMs: number): void {
    const { breakers, isRetry, payer } = permit;
    if (permit.isPaced) this.window.leave(permit, outcome, elapsedMs, this.fanOuts.includes(attempt), nowMs);
    if (breakers && permit.isProbe) this.settleProbe(breakers, outcome, isRetry, elapsedMs, nowMs);
    else if (breakers) this.breakers?.record(breakers, outcome, isRetry, nowMs);
    if (outcome.kind !== 'cancelled') {
      this.budgets.onEnded(isRetry, payer, outcome, elapsedMs, nowMs);
      if (permit.isBystander) this.profile?.bystanderEnded(isFailure(outcome), nowMs);
      if (isFailure(outcome)) this.failed(attempt, outcome, nowMs);
      else this.succeeded(attempt, permit, elapsedMs, nowMs);
    }
    this.inFlight--;
    if (this.queue.size > 0) {
      this.backlogAtMs = nowMs;
      this.queue.review(nowMs);
    } else if (this.recovering && nowMs - this.backlogAtMs > BACKLOG_GONE_AFTER_MS)
      this.recovering = undefined;
  }

  abandon(waiter: Waiter, nowMs: number): void {
    this.queue.remove(waiter);
    this.budgets.onAbandoned(nowMs);
  }

  /** Whether its breaker is open, or it has lately been overloaded and may be again. */
  isFragile({ request }: Try, nowMs: number): boolean {
    return this.breakers?.isClosed(request.route) === false || nowMs - this.overloadedAtMs < FRAGILE_FOR_MS;
  }

  /** Whether waiting has stopped being worth it for this call. */
  hasOutlastedHold(attempt: Try, nowMs: number): boolean {
    const troubleSinceMs = Math.min(
      this.breakers?.troubleSinceMs(attempt.request.route, nowMs) ?? Infinity,
      this.budgets.shortSinceMs(nowMs),
      this.isDown(nowMs) ? this.down.sinceMs : Infinity,
    );
    return nowMs >= troubleSinceMs + this.holdMs && !this.isBystander(attempt, nowMs);
  }

  /** The state that a route meets, or with no route the worst of them all. */
  breakerState(nowMs: number, route?: string): BreakerState {
    return this.breakers?.state(nowMs, route) ?? 'closed';
  }

  /** Infinite when the budget is off. */
  budgetTokens(nowMs: number): number {
    return this.budgets.main.tokens(nowMs);
  }

  /** Nearly every try is a first attempt behind closed breakers, which nothing else concerns. */
  private isCalmFor({ isExtra, isHeld, request }: Try): boolean {
    return !isExtra && !isHeld && !this.recovering && this.breakers?.isClosed(request.route) !== false;
  }

  /** An instance whose own calls succeed ignores the fleet. */
  private isDown(nowMs: number): boolean {
    const { succeededAtMs, down } = this;
    if (nowMs >= down.untilMs) return false;
    const isLatest = succeededAtMs > Math.min(this.failedAtMs, down.sinceMs);
    return !isLatest || nowMs - succeededAtMs > OWN_SUCCESS_OUTWEIGHS_FLEET_MS;
  }

  private fleetObstacle({ attempts }: Try, nowMs: number): Obstacle | undefined {
    if (attempts === 0 || !this.isDown(nowMs)) return undefined;
    return { reason: 'breaker-open', waitUntilMs: this.down.sinceMs + this.holdMs };
  }

  private ownObstacle(attempt: Try, nowMs: number): Obstacle | undefined {
    const shared = this.sharedObstacle(attempt, nowMs);
    if (shared) return this.isBystander(attempt, nowMs) ? undefined : shared;
    if (!this.isPaced(attempt) || this.isProbe(attempt, nowMs) || this.window.hasRoom(nowMs))
      return undefined;
    const reason = attempt.attempts > 0 && !this.recovering ? 'budget-exhausted' : 'breaker-open';
    return { reason, waitUntilMs: Infinity };
  }

  /** What other calls' failures have put in the way. */
  private sharedObstacle(attempt: Try, nowMs: number): Obstacle | undefined {
    return (
      this.breakers?.obstacle(attempt, nowMs) ??
      this.budgets.obstacle(attempt, this.isProbe(attempt, nowMs), nowMs)
    );
  }

  private isProbe({ request }: Try, nowMs: number): boolean {
    return this.breakerState(nowMs, request.route) !== 'closed';
  }

  private isPaced(attempt: Try): boolean {
    return attempt.isHeld || this.isRecovering(attempt);
  }

  private isRecovering({ request }: Try): boolean {
    const { recovering } = this;
    return recovering !== undefined && this.breakers?.along(request.route).includes(recovering) === true;
  }

  private isBystander(attempt: Try, nowMs: number): boolean {
    const isLimitChosen = !this.budgets.main.isAdaptive && attempt.attempts > 0;
    return !isLimitChosen && this.profile?.isBystander(attempt, () => traitsOf(attempt), nowMs) === true;
  }

  private permit(
    attempt: Try,
    nowMs: number,
    payer: Budget | undefined,
    isBystander: boolean,
    mayBePaced: boolean,
  ): Permit {
    const isRetry = attempt.attempts > 0;
    const { route } = attempt.request;
    const breakers = isBystander ? undefined : this.breakers?.enter(route, nowMs);
    const isProbe = breakers?.isProbe === true;
    const isPaced = mayBePaced && !isProbe;
    const isDue = this.attempts++ < SAMPLE_ONE_IN || this.attempts % SAMPLE_ONE_IN === 0;
    const isSampled = isDue && !isRetry && !isProbe && !isBystander;
    const permit = { isRetry, isProbe, isSampled, isBystander, isPaced, payer, breakers };
    this.budgets.onSent(isRetry, payer, nowMs);
    if (isPaced) this.window.enter(permit, nowMs);
    this.inFlight++;
    if (!isRetry && !isPaced) this.fanOuts.sent(attempt, this.inFlight, nowMs);
    return permit;
  }

  private settleProbe(
    entered: BreakerPermit,
    outcome: Outcome,
    isRetry: boolean,
    elapsedMs: number,
    nowMs: number,
  ): void {
    const probed = this.breakers?.along(entered.route).filter(({ isClosed }) => !isClosed) ?? [];
    const [open] = probed;
    const openForMs = open ? nowMs - open.openSinceMs : 0;
    this.breakers?.record(entered, outcome, isRetry, nowMs);
    if (!open?.isClosed) return;
    for (const breaker of probed) breaker.awaitSuccesses(elapsedMs, nowMs);
    const isOverloaded = this.timeoutShare > OVERLOADED_FROM;
    this.window.restart(isOverloaded, nowMs);
    this.backlogAtMs = nowMs;
    if (isOverloaded) this.recovering = open;
    if (openForMs >= SHORTEST_OUTAGE_MS) this.budgets.main.onRecovery();
  }

  private failed(attempt: Try, { kind }: Failure, nowMs: number): void {
    this.failedAtMs = nowMs;
    this.timeoutShare += ((kind === 'timeout' ? 1 : 0) - this.timeoutShare) / 8;
    if (kind === 'timeout' && this.timeoutShare > OVERLOADED_FROM) this.overloadedAtMs = nowMs;
    if (kind === 'unreachable') this.profile?.clear();
    else this.profile?.failed(attempt, () => traitsOf(attempt), nowMs);
  }

  private succeeded(attempt: Try, { isRetry, isSampled }: Permit, elapsedMs: number, nowMs: number): void {
    this.succeededAtMs = nowMs;
    if (isRetry) this.profile?.recovered(attempt);
    if (isSampled && this.queue.size === 0) this.pace.succeeded(elapsedMs, this.inFlight);
  }
}

function traitsOf({ request }: Try): Traits {
  return { route: request.route, ...request.traits?.() };
}
