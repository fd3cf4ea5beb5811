/**
 * Decides whether a try is sent to one dependency, waits or is denied. It knows only what attempts have shown.
 *
 *                 ┌ credit: is the route answering?
 *     a try ──▶ ──┼ limit:  is the dependency queueing?
 *                 └ queue:  who goes next?
 *
 * A breaker or a budget that someone wrote down is asked first, and needs no evidence.
 */
import type { BreakerState, DenialReason } from '../conventions/reasons.js';
import { Budget } from './budget.js';
import type { Clock, Random } from './clock.js';
import { Credit, PROBE_GAP_MS } from './credit.js';
import { CALM_MS, type Flight, Limit } from './limit.js';
import { type Failure, isFailure, type Outcome } from './outcome.js';
import { Queue, QueueRoom } from './queue.js';
import { type BreakerPermit, RouteBreakers } from './route-breakers.js';
import { DEFAULT_CREDIT, type PolicySettings } from './settings.js';
import { SEND, type Try, type Verdict } from './try.js';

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
  room?: QueueRoom | undefined;
}

export interface Permit {
  readonly flight: Flight;
  readonly breakers: BreakerPermit | undefined;
}

/** Further failing routes share one credit, or a dependency with a name in each path would have no end of them. */
const MOST_ROUTES = 32;
const OTHER_ROUTES = Symbol('other routes');
const FORGET_MS = 30_000;
/** A failure that takes less is repeated at once. */
const QUICK_MS = 50;
/** The application's own timer is given this long to end a wait, since only that makes the error that it expects. */
const TIMER_SLACK_MS = 50;
const LONGEST_SLOW_PROBE_GAP_MS = 500;
/** A try that cannot queue would be denied by the limit, which is too harsh for a brief overload. */
const LASTING_OVERLOAD_MS = 4000;
/** "Do not retry" costs a caller half a second of its patience, which only matters early in an outage. */
const LONG_OUTAGE_MS = 20_000;
const OWN_SUCCESS_OUTWEIGHS_FLEET_MS = 5000;

export class Guard {
  readonly random: Random;
  readonly limit = new Limit();
  readonly queue: Queue;
  stopsRetries = false;
  succeededAtMs = -Infinity;
  /** Only routes that have failed lately have one. */
  private readonly credits = new Map<string | symbol, Credit>();
  private readonly restingCredit: number;
  private readonly breakers: RouteBreakers | undefined;
  private readonly budget: Budget | undefined;
  private readonly budgets: Budget[];
  private fleetOutage = { sinceMs: 0, untilMs: -Infinity };
  private failedAtMs = -Infinity;

  constructor(
    readonly settings: PolicySettings,
    { clock, random, startedAtMs, overallBudget, room = new QueueRoom() }: GuardOptions,
  ) {
    const { budget, breaker, hold } = settings;
    this.random = random;
    this.queue = new Queue(clock, hold === 'off' ? 0 : hold.calls, room);
    this.restingCredit = budget.type === 'adaptive' ? budget.tokens : DEFAULT_CREDIT;
    this.breakers = typeof breaker === 'object' ? new RouteBreakers(breaker, startedAtMs) : undefined;
    this.budget =
      budget.type === 'adaptive' || budget.type === 'off' ? undefined : new Budget(budget, startedAtMs);
    this.budgets = [this.budget, overallBudget].filter((each) => each !== undefined);
  }

  setOverride({ stopRetries = false, downUntilMs = -Infinity }: Override, nowMs: number): void {
    const isNewOrder = stopRetries !== this.stopsRetries;
    const { sinceMs, untilMs } = this.fleetOutage;
    this.stopsRetries = stopRetries;
    this.fleetOutage = { sinceMs: nowMs < untilMs ? sinceMs : nowMs, untilMs: downUntilMs };
    if (isNewOrder) this.queue.releaseAll(nowMs);
  }

  decide(attempt: Try, nowMs: number): Verdict {
    const { request, caller, isExtra } = attempt;
    const credit = this.creditOf(request.route, nowMs);
    if (!isExtra && caller?.isJob) return SEND;
    const reason = this.statedLimit(attempt, credit, nowMs);
    if (reason) return { action: this.isInWrittenHold(attempt, credit, nowMs) ? 'hold' : 'deny', reason };
    if (!credit || (!isExtra && request.write)) return SEND;
    const verdict = this.decideByEvidence(attempt, credit, nowMs);
    if (verdict !== SEND && !attempt.isHeld) credit.refused(attempt);
    return verdict;
  }

  /**
   * Whether a write that has been refused should not be told so yet. It is never sent. But a loop of four timeouts
   * outlasts a fault that four instant denials would not, so the denial takes as long as the failure would have.
   */
  delaysDenial(attempt: Try, nowMs: number): boolean {
    const credit = this.creditOf(attempt.request.route, nowMs);
    return (
      credit?.isFailing === true && this.mayStillWait(attempt, credit, this.failureTakesMs(credit), nowMs)
    );
  }

  /** Lets a try through. Every permit must be settled, once. */
  enter({ request, attempts }: Try, nowMs: number): Permit {
    this.creditOf(request.route, nowMs)?.sent(nowMs);
    for (const budget of this.budgets) budget.sent(attempts > 0, nowMs);
    return { flight: this.limit.enter(nowMs), breakers: this.breakers?.enter(request.route, nowMs) };
  }

  /** `stalledMs`: how long this process stood still during the attempt, which is not the dependency's time. */
  settle(
    attempt: Try,
    { flight, breakers }: Permit,
    outcome: Outcome,
    stalledMs: number,
    nowMs: number,
  ): void {
    const latencyMs = Math.max(0, nowMs - flight.sentAtMs - stalledMs);
    const waitedMs = nowMs - attempt.askedAtMs;
    // A try that lost most of its time to a hold or a stall gave the dependency no fair chance.
    const isFair = outcome.kind !== 'timeout' || latencyMs >= waitedMs / 2;
    this.limit.leave(flight);
    if (breakers) this.breakers?.record(breakers, isFair ? outcome : { kind: 'cancelled' }, nowMs);
    if (isFailure(outcome)) {
      if (isFair && outcome.kind === 'timeout') this.limit.timedOut(flight, waitedMs, nowMs);
      if (isFair) this.failed(attempt, outcome, flight.sentAtMs, nowMs);
    } else if (outcome.kind !== 'cancelled') {
      this.succeededAtMs = nowMs;
      this.limit.answered(flight, latencyMs, nowMs);
      this.creditOf(attempt.request.route, nowMs)?.succeeded(attempt);
      for (const budget of this.budgets) budget.succeeded();
    }
    if (this.queue.size > 0) this.queue.review(nowMs);
  }

  failed(attempt: Try, { kind, final }: Failure, sentAtMs: number, nowMs: number): void {
    this.failedAtMs = nowMs;
    // "Do not retry" speaks of one request, or of a hop further down that has its own credit.
    if (final) return;
    const { route } = attempt.request;
    const credit = this.credits.has(route) ? this.creditOf(route, nowMs) : undefined;
    const spent = credit ?? this.addCredit(route, nowMs);
    spent.failed(attempt, kind, sentAtMs, nowMs);
    if (kind === 'timeout') spent.timedOutAtMs = nowMs;
  }

  /** A request has ended with a call to this route still failed. */
  givenUp(route: string, wasServed: boolean, nowMs: number): void {
    const credit = this.creditOf(route, nowMs);
    if (credit) credit.isOptional = wasServed;
  }

  /** Whether the route has been down for so long that callers further up should stop retrying. */
  isLongOutage(route: string, nowMs: number): boolean {
    const { hold } = this.settings;
    const ageMs = nowMs - (this.creditOf(route, nowMs)?.failingSinceMs ?? Infinity);
    const isLong = ageMs >= (hold === 'off' ? 0 : (hold.maxMs ?? LONG_OUTAGE_MS));
    return isLong && (this.credit(nowMs, route) === 0 || this.breakerState(nowMs, route) !== 'closed');
  }

  /** A route's credit, or with no route the lowest of them all. */
  credit(nowMs: number, route?: string): number {
    const tokens = this.creditsOf(route, nowMs).map((credit) => credit.tokens(this.limit.latestMs, nowMs));
    return tokens.length > 0 ? Math.min(...tokens) : this.restingCredit;
  }

  /** The default breaker is the credit: it is open while first attempts can be denied for want of any. */
  breakerState(nowMs: number, route?: string): BreakerState {
    if (this.breakers) return this.breakers.state(nowMs, route);
    if (this.settings.breaker === 'off' || this.credits.size === 0) return 'closed';
    const spent = this.creditsOf(route, nowMs).filter(
      (credit) => this.isSpent(credit, nowMs) && credit.last.kind !== 'throttled',
    );
    if (spent.length === 0) return 'closed';
    return spent.some((credit) => credit.isFresh(nowMs)) ? 'open' : 'half-open';
  }

  /** The adaptive budget is the credit too. Infinite when the budget is off. */
  budgetTokens(nowMs: number, route?: string): number {
    if (this.settings.budget.type === 'off') return Infinity;
    if (this.budget) return this.budget.tokens(nowMs);
    return this.credits.size === 0 ? this.restingCredit : this.credit(nowMs, route);
  }

  /** Whether the route has no credit, or has lately timed out. */
  isInTrouble(route: string, nowMs: number): boolean {
    const credit = this.creditOf(route, nowMs);
    return credit !== undefined && (nowMs - credit.timedOutAtMs < CALM_MS || this.isSpent(credit, nowMs));
  }

  private statedLimit(attempt: Try, credit: Credit | undefined, nowMs: number): DenialReason | undefined {
    const { request, attempts } = attempt;
    const { breakers } = this;
    if (breakers?.allows(request.route, nowMs) === false)
      if (!(breakers.settings.perRoute && credit?.isOtherTenant(attempt))) return 'breaker-open';
    if (attempts === 0) return undefined;
    if (this.budgets.some((budget) => !budget.affordsRetry(nowMs))) return 'budget-exhausted';
    const { sinceMs, untilMs } = this.fleetOutage;
    // An instance whose own calls succeed ignores the fleet.
    const isWellHere =
      this.succeededAtMs > Math.min(this.failedAtMs, sinceMs) &&
      nowMs - this.succeededAtMs <= OWN_SUCCESS_OUTWEIGHS_FLEET_MS;
    return nowMs < untilMs && !isWellHere ? 'fleet-outage' : undefined;
  }

  private decideByEvidence(attempt: Try, credit: Credit, nowMs: number): Verdict {
    const { limit } = this;
    const creditReason = this.creditReason(attempt, credit);
    if (!creditReason) return SEND;
    const isSpent = this.isSpent(credit, nowMs);
    const isFull = nowMs - credit.timedOutAtMs < CALM_MS && limit.isFull(nowMs);
    const reason = isSpent ? creditReason : 'concurrency-limit';
    const queuesForMs = limit.timeoutMs + TIMER_SLACK_MS;
    if (!isSpent && !isFull) {
      // Sent now, it would time out in flight, and the dependency would do its work for nobody.
      const isTooLate = attempt.isHeld && nowMs - attempt.askedAtMs + limit.latestMs > limit.timeoutMs;
      const isKept = isTooLate && credit.last.kind === 'timeout';
      return isKept && this.mayStillWait(attempt, credit, queuesForMs, nowMs)
        ? { action: 'hold', reason }
        : SEND;
    }
    const slowGapMs = Math.max(limit.quickestMs, Math.min(limit.timeoutMs / 2, LONGEST_SLOW_PROBE_GAP_MS));
    if (credit.isProbeDue(attempt, slowGapMs, nowMs) || (isSpent && credit.isOtherTenant(attempt)))
      return SEND;

    const isFresh = credit.isFresh(nowMs);
    const isFailingQuickly = isSpent && credit.last.kind !== 'timeout';
    if (isFailingQuickly && !isFresh) return SEND;
    // A retry takes the next probe's answer. A loop that never backs off is not one that wants to wait for it.
    const awaitsProbe = attempt.isRetry && credit.last.sentAtMs < attempt.askedAtMs;
    const probeWaitMs = awaitsProbe ? Math.min(PROBE_GAP_MS, attempt.backoffMs) : 0;
    const waitMs = isFailingQuickly ? Math.max(this.failureTakesMs(credit), probeWaitMs) : queuesForMs;
    const waits =
      (!attempt.request.write && this.mayStillWait(attempt, credit, waitMs, nowMs)) ||
      this.isInWrittenHold(attempt, credit, nowMs);
    if (waits) return { action: 'hold', reason };
    const isSure =
      isSpent || nowMs - limit.sinceMs > LASTING_OVERLOAD_MS || (credit.isOptional && credit.isFailing);
    return isSure && isFresh ? { action: 'deny', reason } : SEND;
  }

  /** The setting under which the credit and the limit govern this try, if one does. A 429 stops only retries. */
  private creditReason({ isRetry, isExtra }: Try, { last }: Credit): DenialReason | undefined {
    const { breaker, budget } = this.settings;
    const isThrottled = last.kind === 'throttled';
    if (breaker === 'default' && !isThrottled) return 'breaker-open';
    return budget.type === 'adaptive' && (isThrottled ? isRetry : isExtra) ? 'budget-exhausted' : undefined;
  }

  private isSpent(credit: Credit, nowMs: number): boolean {
    return credit.tokens(this.limit.latestMs, nowMs) === 0;
  }

  private failureTakesMs({ last }: Credit): number {
    if (last.kind === 'timeout') return this.limit.timeoutMs + TIMER_SLACK_MS;
    const tookMs = last.atMs - last.sentAtMs;
    return tookMs < QUICK_MS ? 0 : tookMs;
  }

  /** A request that is served without a failing route is better off with the failure at once. */
  private mayStillWait(attempt: Try, credit: Credit, waitMs: number, nowMs: number): boolean {
    const { hold } = this.settings;
    if (hold === 'off' || !attempt.mayWait) return false;
    if (credit.isOptional && credit.isFailing && credit.isFresh(nowMs)) return false;
    return nowMs - attempt.askedAtMs < Math.min(waitMs, hold.maxMs ?? Infinity);
  }

  /** A `hold.max` keeps reads waiting through a fault, until the fault itself has lasted that long. */
  private isInWrittenHold(attempt: Try, credit: Credit | undefined, nowMs: number): boolean {
    const { hold } = this.settings;
    if (hold === 'off' || hold.maxMs === undefined || attempt.request.write || !attempt.mayWait) return false;
    return nowMs < Math.min(attempt.askedAtMs, credit?.failingSinceMs ?? Infinity) + hold.maxMs;
  }

  private creditOf(route: string | symbol, nowMs: number): Credit | undefined {
    const { credits } = this;
    if (credits.size === 0) return undefined;
    const key = credits.has(route) ? route : OTHER_ROUTES;
    const credit = credits.get(key);
    if (!credit || nowMs - credit.last.atMs < FORGET_MS) return credit;
    credits.delete(key);
    return undefined;
  }

  private creditsOf(route: string | undefined, nowMs: number): Credit[] {
    const routes = route === undefined ? [...this.credits.keys()] : [route];
    return routes.flatMap((each) => this.creditOf(each, nowMs) ?? []);
  }

  private addCredit(route: string, nowMs: number): Credit {
    const key = this.creditsOf(undefined, nowMs).length < MOST_ROUTES ? route : OTHER_ROUTES;
    const credit = this.credits.get(key) ?? new Credit(this.restingCredit);
    this.credits.set(key, credit);
    return credit;
  }
}
