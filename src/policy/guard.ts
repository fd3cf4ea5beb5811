/**
 * Decides whether a try is sent to one dependency, waits or is denied.
 *
 *                 ┌ credit: is the route answering?
 *     a try ──▶ ──┼ limit:  is the dependency queueing?
 *                 └ queue:  who goes next?
 *
 * A try that meets no credit, or a full limit, gets what the dependency is giving: it waits as long as a failure
 * takes, goes if a probe succeeds meanwhile, and is otherwise denied. With no fresh failure to repeat, it is sent.
 */
import type { BreakerState, DenialReason } from '../conventions/reasons.js';
import { worstState } from './breaker.js';
import type { Budget } from './budget.js';
import type { Clock, Random } from './clock.js';
import { ConfiguredLimits } from './configured-limits.js';
import { type Credit, PROBE_GAP_MS } from './credit.js';
import { CALM_MS, type Flight, Limit } from './limit.js';
import { CANCELLED, type Failure, isFailure, type Outcome } from './outcome.js';
import { Queue, QueueRoom, type Waiter } from './queue.js';
import type { BreakerPermit } from './route-breakers.js';
import { RouteCredits } from './route-credits.js';
import { DEFAULT_CREDIT, type PolicySettings } from './settings.js';
import { SEND, type TryFacts, type Verdict } from './try.js';

/** What the collector has told this process. */
export interface Override {
  readonly stopRetries?: boolean | undefined;
  /** Until then the fleet has found the dependency down. Retries are denied, and first attempts serve as probes. */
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

export interface Permit extends Flight {
  readonly breakers: BreakerPermit | undefined;
}

/** A denial waits as long as the failure that it repeats took, unless that was under this. */
const QUICK_MS = 50;
/** A shorter gap between two tries is only event loop lag. That retry loop has no backoff, so its retries are not held. */
const SHORTEST_BACKOFF_MS = 15;
/** A hold lasts this much longer than the application's timeout, so that its own timer ends it with the error that it expects. */
const TIMER_SLACK_MS = 50;
/** While attempts time out, probes are half a timeout apart, and at most this. */
const LONGEST_SLOW_PROBE_GAP_MS = 500;
/** A try that cannot queue, such as a write, is denied by a full limit only once the overload has lasted this long. */
const LASTING_OVERLOAD_MS = 4000;
/**
 * Callers are sent `x-should-retry: false` only once an outage is this old. The header stops their retries for 500 ms,
 * and in a short outage those retries would have succeeded.
 */
const LONG_OUTAGE_MS = 20_000;

export class Guard {
  readonly random: Random;
  readonly limit = new Limit();
  readonly queue: Queue;
  stopsRetries = false;
  private readonly credits: RouteCredits;
  private readonly configured: ConfiguredLimits;

  constructor(
    readonly settings: PolicySettings,
    { clock, random, startedAtMs, overallBudget, room = new QueueRoom() }: GuardOptions,
  ) {
    const { budget, hold } = settings;
    this.random = random;
    this.queue = new Queue(clock, hold === 'off' ? 0 : hold.calls, room);
    this.credits = new RouteCredits(budget.type === 'adaptive' ? budget.tokens : DEFAULT_CREDIT);
    this.configured = new ConfiguredLimits(settings, overallBudget, startedAtMs);
  }

  get succeededAtMs(): number {
    return this.configured.succeededAtMs;
  }

  setOverride({ stopRetries = false, downUntilMs = -Infinity }: Override, nowMs: number): void {
    const isNewOrder = stopRetries !== this.stopsRetries;
    this.stopsRetries = stopRetries;
    this.configured.setFleetOutage(downUntilMs, nowMs);
    if (isNewOrder) this.queue.releaseAll(nowMs);
  }

  decide(attempt: TryFacts, nowMs: number): Verdict {
    const { request, caller } = attempt;
    const credit = this.creditOf(attempt, nowMs);
    const reason = this.configured.reasonAgainst(attempt, credit, nowMs);
    if (reason) return { action: this.isInConfiguredHold(attempt, credit, nowMs) ? 'hold' : 'deny', reason };
    if (!credit || (!attempt.isExtra && (request.write || caller?.isJob))) return SEND;
    if (this.isFanOutFailing(attempt, credit, nowMs)) return { action: 'deny', reason: 'fan-out-failing' };
    const verdict = this.decideByEvidence(attempt, credit, nowMs);
    if (verdict !== SEND && !attempt.isHeld) credit.refused(attempt);
    return verdict;
  }

  /**
   * Whether the denial of a write should wait, for as long as the failure would have taken. The write is never sent.
   * A loop of four 1 s timeouts outlasts a 3 s fault and succeeds, where four instant denials would use up its attempts.
   */
  delaysDenial(attempt: TryFacts, nowMs: number): boolean {
    const credit = this.creditOf(attempt, nowMs);
    if (!credit?.isFailing) return false;
    return this.mayStillWait(attempt, credit, this.failureTakesMs(credit), nowMs);
  }

  /** Lets a try through. Every permit must be settled, once. */
  enter(attempt: TryFacts, nowMs: number): Permit {
    this.creditOf(attempt, nowMs)?.sent(attempt, nowMs);
    const permit = {
      sentAtMs: nowMs,
      inFlightAtSend: 0,
      isListed: false,
      breakers: this.configured.enter(attempt, nowMs),
    };
    this.limit.enter(permit);
    return permit;
  }

  /** `stalledMs`: how long this process stood still during the attempt, which is not the dependency's time. */
  settle(attempt: TryFacts, flight: Permit, ending: Outcome, stalledMs: number, nowMs: number): void {
    const latencyMs = Math.max(0, nowMs - flight.sentAtMs - stalledMs);
    const waitedMs = nowMs - attempt.askedAtMs;
    // A try that lost most of its time to a hold or a stall gave the dependency no fair chance.
    const outcome = ending.kind === 'timeout' && latencyMs < waitedMs / 2 ? CANCELLED : ending;
    this.limit.leave(flight);
    this.configured.settle(flight.breakers, outcome, nowMs);
    if (outcome.kind === 'timeout') this.limit.timedOut(flight, waitedMs, nowMs);
    if (outcome.kind !== 'cancelled') attempt.caller?.attemptEnded(isFailure(outcome));
    if (isFailure(outcome)) this.failed(attempt, outcome, flight.sentAtMs, nowMs);
    else if (outcome.kind !== 'cancelled') {
      this.limit.answered(flight, latencyMs, nowMs);
      this.succeeded(attempt, nowMs);
    }
    if (this.queue.size > 0) this.queue.review(nowMs);
  }

  /**
   * A failure with `x-should-retry: false` spends no credit. It is about that one request, or about a hop further down,
   * which has its own credit.
   */
  failed(attempt: TryFacts, { kind, final }: Failure, sentAtMs: number, nowMs: number): void {
    if (!final) this.credits.forFailure(attempt.request.route, nowMs).failed(attempt, kind, sentAtMs, nowMs);
  }

  /** The application has given up on a held try. That counts as a timeout, so the limit stays in force. */
  abandoned(attempt: TryFacts & Waiter, nowMs: number): void {
    const credit = this.creditOf(attempt, nowMs);
    if (credit && this.limit.isFull(nowMs)) credit.timedOutAtMs = nowMs;
    this.queue.remove(attempt);
  }

  /**
   * An inbound request has ended while its call to this route had failed. If it was served anyway, the route is
   * optional.
   */
  givenUp(route: string, wasServed: boolean, nowMs: number): void {
    const credit = this.credits.of(route, nowMs);
    if (credit) credit.isOptional = wasServed;
  }

  /** Whether the route has no credit, or has lately timed out. */
  isInTrouble(route: string, nowMs: number): boolean {
    const credit = this.credits.of(route, nowMs);
    return credit !== undefined && (nowMs - credit.timedOutAtMs < CALM_MS || this.isSpent(credit, nowMs));
  }

  /** Whether the route has been down for so long that callers further up should stop retrying. */
  isLongOutage(route: string, nowMs: number): boolean {
    const { hold } = this.settings;
    const ageMs = nowMs - (this.credits.of(route, nowMs)?.failingSinceMs ?? Infinity);
    const isLong = ageMs >= (hold === 'off' ? 0 : (hold.maxMs ?? LONG_OUTAGE_MS));
    return isLong && (this.budgetTokens(nowMs, route) < 1 || this.breakerState(nowMs, route) !== 'closed');
  }

  /** This and the next two give a route's figure, or with no route the worst of them all. */
  credit(nowMs: number, route?: string): number {
    const { credits, limit } = this;
    if (route !== undefined)
      return credits.of(route, nowMs)?.tokens(limit.latestMs, nowMs) ?? credits.resting;
    const tokens = credits.list(nowMs).map((credit) => credit.tokens(limit.latestMs, nowMs));
    return tokens.length > 0 ? Math.min(...tokens) : credits.resting;
  }

  /** With no configured breaker, the state is derived from the credit: open while the credit is spent. */
  breakerState(nowMs: number, route?: string): BreakerState {
    if (this.configured.breakers) return this.configured.breakers.state(nowMs, route);
    if (this.settings.breaker === 'off' || this.credits.isEmpty) return 'closed';
    if (route !== undefined) return this.stateOf(this.credits.of(route, nowMs), nowMs);
    return worstState(this.credits.list(nowMs).map((credit) => this.stateOf(credit, nowMs)));
  }

  /** The adaptive budget is the credit too. Infinite when the budget is off. */
  budgetTokens(nowMs: number, route?: string): number {
    if (this.settings.budget.type === 'off') return Infinity;
    return this.configured.budget?.tokens(nowMs) ?? this.credit(nowMs, route);
  }

  /** Reading `request.route` costs a regular expression, so it is not read while no route is failing. */
  private creditOf({ request }: TryFacts, nowMs: number): Credit | undefined {
    return this.credits.isEmpty ? undefined : this.credits.of(request.route, nowMs);
  }

  /** Routes that went down together come back together, so one's recovery lets the others be tried at once. */
  private succeeded(attempt: TryFacts, nowMs: number): void {
    const credit = this.creditOf(attempt, nowMs);
    if (!credit) return;
    const wasSpent = this.isSpent(credit, nowMs);
    credit.succeeded(attempt);
    if (wasSpent && !credit.isFailing) for (const each of this.credits.list(nowMs)) each.doubtFrom(nowMs);
  }

  private stateOf(credit: Credit | undefined, nowMs: number): BreakerState {
    if (!credit || !this.isSpent(credit, nowMs) || credit.last.kind === 'throttled') return 'closed';
    return credit.isFresh(nowMs) ? 'open' : 'half-open';
  }

  /**
   * The credit and the limit decide. The try is sent if neither objects, if a probe is due, or if the last failure is
   * stale. Otherwise it is held if it can wait, and denied if it cannot.
   */
  private decideByEvidence(attempt: TryFacts, credit: Credit, nowMs: number): Verdict {
    const { limit } = this;
    const creditReason = this.creditReason(attempt, credit);
    if (!creditReason) return SEND;
    const isSpent = this.isSpent(credit, nowMs) && !credit.isOtherTenant(attempt);
    const isFull = nowMs - credit.timedOutAtMs < CALM_MS && limit.isFull(nowMs);
    const reason = isSpent ? creditReason : 'concurrency-limit';
    if (!isSpent && !isFull)
      return this.isTooLate(attempt, credit, nowMs) ? { action: 'hold', reason } : SEND;

    const slowGapMs = Math.max(limit.quickestMs, Math.min(limit.timeoutMs / 2, LONGEST_SLOW_PROBE_GAP_MS));
    if (credit.isProbeDue(attempt, slowGapMs, nowMs)) return SEND;
    const isFresh = credit.isFresh(nowMs);
    const isFailingQuickly = isSpent && credit.last.kind !== 'timeout';
    if (isFailingQuickly && !isFresh) return SEND;

    const waitMs = isFailingQuickly ? this.answerWaitMs(attempt, credit) : this.timeoutWaitMs;
    const { write, ordered } = attempt.request;
    if (this.isInConfiguredHold(attempt, credit, nowMs)) return { action: 'hold', reason };
    if (!write && this.mayStillWait(attempt, credit, waitMs, nowMs)) {
      if (!ordered) return { action: 'hold', reason };
      // An ordered read cannot wait here. Its first attempt waits in its driver's own queue, and may yet succeed.
      if (!attempt.isExtra) return SEND;
    }
    // If a recent success took longer than the last timeout, callers differ in their timeouts. A held try that is still
    // wanted after the short timeout has a long one, and would succeed, so it is sent.
    const hasOutlivedHold = !isFailingQuickly && nowMs - attempt.askedAtMs >= waitMs;
    if (hasOutlivedHold && limit.latestMs > limit.timeoutMs) return SEND;
    // The try cannot wait, or its wait is over. A full limit with credit left denies it only in a lasting overload, or
    // on a failing optional route.
    const mayDeny =
      isSpent || nowMs - limit.sinceMs > LASTING_OVERLOAD_MS || (credit.isOptional && credit.isFailing);
    return mayDeny && isFresh ? { action: 'deny', reason, isForFailure: true } : SEND;
  }

  private isFanOutFailing(attempt: TryFacts, credit: Credit, nowMs: number): boolean {
    if (!attempt.isRetry || !attempt.caller?.isFanOutFailing || this.settings.budget.type !== 'adaptive')
      return false;
    return credit.isFailing && credit.isFresh(nowMs) && !credit.isProbeDue(attempt, 0, nowMs);
  }

  /**
   * The reason that a denial of this try would give, or undefined if the settings let the credit and the limit deny
   * nothing. After a 429, only retries are denied.
   */
  private creditReason({ isRetry, isExtra }: TryFacts, { last }: Credit): DenialReason | undefined {
    const { breaker, budget } = this.settings;
    const isThrottled = last.kind === 'throttled';
    if (breaker === 'default' && !isThrottled) return 'breaker-open';
    return budget.type === 'adaptive' && (isThrottled ? isRetry : isExtra) ? 'budget-exhausted' : undefined;
  }

  private isSpent(credit: Credit, nowMs: number): boolean {
    return credit.tokens(this.limit.latestMs, nowMs) === 0;
  }

  /** Whether a held try has too little time left. It would time out in flight, and the dependency's work be wasted. */
  private isTooLate(attempt: TryFacts, credit: Credit, nowMs: number): boolean {
    const { latestMs, timeoutMs } = this.limit;
    if (!attempt.isHeld || credit.last.kind !== 'timeout') return false;
    const wouldEndAfterMs = nowMs - attempt.askedAtMs + latestMs;
    return wouldEndAfterMs > timeoutMs && this.mayStillWait(attempt, credit, this.timeoutWaitMs, nowMs);
  }

  private get timeoutWaitMs(): number {
    return this.limit.timeoutMs + TIMER_SLACK_MS;
  }

  private failureTakesMs({ last }: Credit): number {
    if (last.kind === 'timeout') return this.timeoutWaitMs;
    const tookMs = last.atMs - last.sentAtMs;
    return tookMs < QUICK_MS ? 0 : tookMs;
  }

  /**
   * How long a try is held while the route fails quickly: as long as the last failure took. A retry also waits for the
   * next probe's answer, for min(250 ms, its loop's last backoff).
   */
  private answerWaitMs({ isRetry, askedAtMs, backoffMs }: TryFacts, credit: Credit): number {
    const awaitsProbe = isRetry && backoffMs >= SHORTEST_BACKOFF_MS && credit.last.sentAtMs < askedAtMs;
    return Math.max(this.failureTakesMs(credit), awaitsProbe ? Math.min(PROBE_GAP_MS, backoffMs) : 0);
  }

  /**
   * Whether the try may be held any longer. A try to a failing optional route, such as a cache, is not held: the
   * application falls back as soon as it gets the failure.
   */
  private mayStillWait(attempt: TryFacts, credit: Credit, waitMs: number, nowMs: number): boolean {
    const { hold } = this.settings;
    if (hold === 'off' || !attempt.mayWait) return false;
    if (credit.isOptional && credit.isFailing && credit.isFresh(nowMs)) return false;
    return nowMs - attempt.askedAtMs < Math.min(waitMs, hold.maxMs ?? Infinity);
  }

  /** A `hold.max` keeps reads waiting through a fault, until the fault itself has lasted that long. */
  private isInConfiguredHold(
    { request, mayWait, askedAtMs }: TryFacts,
    credit: Credit | undefined,
    nowMs: number,
  ) {
    const { hold } = this.settings;
    if (hold === 'off' || hold.maxMs === undefined || request.write || request.ordered || !mayWait)
      return false;
    return nowMs < Math.min(askedAtMs, credit?.failingSinceMs ?? Infinity) + hold.maxMs;
  }
}
