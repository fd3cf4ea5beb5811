/**
 * The life of one call, for the library, the agent and the simulator alike. They tell it what happened and
 * when, and carry out its verdicts. It has no clock, socket or span.
 *
 *     idle ──ask──▶ in flight ──end──▶ idle (to be asked again, if it failed)
 *       │              ▲
 *       └────▶ held ───┘ released, or else denied or abandoned, and idle again
 */
import type { DenialReason, HoldOutcome } from '../conventions/reasons.js';
import { backoffMs } from './backoff.js';
import { type Caller, goneReason } from './caller.js';
import { isRetriable } from './classification.js';
import type { Traits } from './failure-profile.js';
import type { Guard, Permit } from './guard.js';
import type { Waiter } from './hold-queue.js';
import { CANCELLED, type Failure, isFailure, type Outcome } from './outcome.js';
import type { Obstacle, Try } from './try.js';

export type Verdict =
  | { readonly action: 'send' }
  | { readonly action: 'hold'; readonly reason: DenialReason }
  | { readonly action: 'deny'; readonly reason: DenialReason };

export type StopReason = DenialReason | 'not-retriable' | 'attempts-used' | 'retry-after-too-long';
export type RetryPlan =
  { readonly retry: true; readonly waitMs: number } | { readonly retry: false; readonly reason: StopReason };

export interface CallRequest {
  /** From `routeOf`, or empty when the dependency has no routes. */
  readonly route: string;
  /** It changes something. */
  readonly write?: boolean | undefined;
  /** What may tell this request's tenant from another's. It is asked for only when calls are failing. */
  readonly traits?: (() => Traits) | undefined;
}

/** Whoever drives the call. */
export interface Owner {
  /** Told once how a hold ended, unless the owner ended it with `abandon`. It must not throw. */
  onRelease(verdict: Verdict, outcome: HoldOutcome): void;
  /** The engine failed while the try was held. An owner that has this gets its try released. */
  onFault?(error: unknown): void;
}

type State =
  | { readonly phase: 'idle' }
  | { readonly phase: 'held'; readonly owner: Owner }
  | { readonly phase: 'in-flight'; readonly permit: Permit | undefined; readonly sentAtMs: number };

const IDLE: State = { phase: 'idle' };
const SEND: Verdict = { action: 'send' };
/** "Do not retry" speaks of the present. A retry that has waited this long may find things changed. */
const DO_NOT_RETRY_LASTS_MS = 1000;
/** Work for a retry further up is older than it looks, by an amount that nobody tells us. */
const RETRY_ABOVE_TOOK_MS = 1000;

export class Call implements Try, Waiter {
  /** Tries that were sent. */
  attempts = 0;
  /** How the last attempt failed. */
  previous: Failure | undefined;
  /** When the present try was made, and how long it waited. */
  askedAtMs: number;
  heldMs = 0;
  /** The wait between the last try and this one. */
  backoffMs = 0;
  /** The present try is sent at once where another would be held, as when waiting would reorder it. */
  cannotWait = false;
  private state = IDLE;
  private tries = 0;
  /** Holds that ran out the try's time. To a retry loop, each was an attempt. */
  private abandonedHolds = 0;
  private endedAtMs: number;
  private failedAtMs = 0;
  private plannedWaitMs = 0;

  constructor(
    public guard: Guard,
    readonly request: CallRequest,
    public caller: Caller | undefined,
    readonly startedAtMs: number,
  ) {
    this.askedAtMs = startedAtMs;
    this.endedAtMs = startedAtMs;
  }

  get isHeld(): boolean {
    return this.state.phase === 'held';
  }

  get bornAtMs(): number {
    return this.startedAtMs - (this.caller?.insideRetry ? RETRY_ABOVE_TOOK_MS : 0);
  }

  get isExtra(): boolean {
    return this.attempts > 0 || this.caller?.insideRetry === true;
  }

  /** Whether `end` needs the exact time after a success. Reading a clock is a tenth of a successful call. */
  get isTimed(): boolean {
    const permit = this.state.phase === 'in-flight' ? this.state.permit : undefined;
    return (
      !permit ||
      permit.isSampled ||
      permit.isRetry ||
      permit.isProbe ||
      permit.isPaced ||
      this.guard.queue.size > 0
    );
  }

  /** A try. After `send` comes `end`. After `hold` comes `onRelease`, or `abandon`. */
  ask(nowMs: number, owner: Owner): Verdict {
    const verdict = this.consider(nowMs);
    if (verdict.action === 'send') this.send(nowMs);
    else if (verdict.action === 'hold') {
      this.state = { phase: 'held', owner };
      this.guard.queue.add(this, nowMs);
    } else this.endedAtMs = nowMs;
    return verdict;
  }

  /** A try that is sent whatever the verdict, as under `observe`. `end` follows. */
  askInShadow(nowMs: number): Verdict {
    const verdict = this.consider(nowMs);
    if (verdict.action === 'send') this.send(nowMs);
    else this.sendUngoverned(nowMs, verdict.action === 'hold');
    return verdict;
  }

  /** A try that the policy has no say in, such as a rollback. With `isEvidence`, its outcome moves the breaker. */
  sendUngoverned(nowMs: number, isEvidence: boolean): void {
    this.askedAtMs = nowMs;
    this.heldMs = 0;
    const permit = isEvidence ? this.guard.watch(this, nowMs) : undefined;
    this.attempts++;
    this.state = { phase: 'in-flight', permit, sentAtMs: nowMs };
  }

  /** The application has given up on a held try. */
  abandon(nowMs: number): void {
    if (this.state.phase !== 'held') return;
    this.leaveHold(nowMs, false);
    this.abandonedHolds++;
    this.guard.pace.timedOut(this.heldMs, nowMs);
    this.guard.abandon(this, nowMs);
  }

  /** Sends a held try now, whatever the policy thinks. */
  release(nowMs: number): void {
    const { state } = this;
    if (state.phase !== 'held') return;
    this.guard.queue.remove(this);
    this.leaveHold(nowMs, true);
    state.owner.onRelease(SEND, 'released');
  }

  /**
   * `isCallers`: the caller's own haste may be the cause, so the dependency does not answer for it.
   * `stalledMs`: how long this process stood still during the try.
   */
  end(outcome: Outcome, nowMs: number, isCallers = false, stalledMs = 0): void {
    const { state, caller } = this;
    if (state.phase !== 'in-flight') return;
    this.state = IDLE;
    this.endedAtMs = nowMs;
    this.previous = isFailure(outcome) ? outcome : undefined;
    this.failedAtMs = nowMs;
    // After a timeout or a reset, nobody knows that the write did not happen.
    const { kind } = outcome;
    if (caller && this.request.write && (kind === 'success' || kind === 'timeout' || kind === 'reset'))
      caller.hasWritten = true;
    const { permit } = state;
    if (!permit) return;
    if (kind === 'timeout' && !isCallers) this.guard.pace.timedOut(nowMs - this.askedAtMs, nowMs);
    // A try that lost most of its time to a hold or a stall gave the dependency no fair chance.
    const isUnfair =
      kind === 'timeout' && stalledMs + (permit.isProbe ? 0 : this.heldMs) > (nowMs - this.askedAtMs) / 2;
    const elapsedMs = Math.max(0, nowMs - state.sentAtMs - stalledMs);
    this.guard.settle(this, permit, isCallers || isUnfair ? CANCELLED : outcome, elapsedMs, nowMs);
  }

  /** Whether the engine itself should try again, and after what wait. It spends nothing: `ask` follows the wait. */
  planRetry(failure: Failure, idempotent: boolean, nowMs: number, deadlineAtMs = Infinity): RetryPlan {
    const { retry, backoff } = this.guard.settings;
    const { retryAfterMs = 0 } = failure;
    const made = this.attempts + this.abandonedHolds;
    // A try that timed out in its hold was never sent, so even a write may follow it.
    if (this.previous && !isRetriable(this.previous, idempotent)) return stop('not-retriable');
    if (made >= retry.attempts) return stop('attempts-used');
    if (failure.final) return stop('told-not-to-retry');
    this.askedAtMs = nowMs;
    this.backoffMs = 0;
    const verdict = this.decide(nowMs, true);
    if (verdict.action === 'deny') return stop(verdict.reason);
    if (retryAfterMs > backoff.maxMs) return stop('retry-after-too-long');
    // Jitter goes on top of Retry-After, or all who were told the same would return together.
    const waitMs = retryAfterMs + backoffMs(backoff, made, this.plannedWaitMs, this.guard.random);
    const thenMs = nowMs + waitMs;
    if (thenMs >= Math.min(deadlineAtMs, this.deadlineAtMs)) return stop('deadline');
    const reason = this.goneReason(false, thenMs);
    if (reason) return stop(reason);
    this.plannedWaitMs = waitMs;
    return { retry: true, waitMs };
  }

  /** The end of the call's own `deadline`. Infinite when it has none. */
  get deadlineAtMs(): number {
    return this.startedAtMs + this.guard.settings.deadlineMs;
  }

  /** When a try's time is up, its answer may lie unread behind this process's own stall. That much is given back, once. */
  graceMs(stalledMs: number, nowMs: number): number {
    return Math.min(stalledMs, this.guard.settings.timeoutMs, this.deadlineAtMs - nowMs);
  }

  /** Whether callers further up should be told not to retry, now that this call has failed. */
  isHopeless(nowMs: number): boolean {
    return this.previous?.final === true || this.guard.hasOutlastedHold(this, nowMs);
  }

  review(nowMs: number, isEvicted: boolean): (() => void) | undefined {
    const { state } = this;
    if (state.phase !== 'held') return () => {};
    const { owner } = state;
    try {
      return this.reconsider(owner, nowMs, isEvicted);
    } catch (error) {
      // Most reviews run on a timer, where an error would end the process.
      if (!owner.onFault) throw error;
      owner.onFault(error);
      this.heldMs = nowMs - this.askedAtMs;
      this.attempts++;
      this.state = { phase: 'in-flight', permit: undefined, sentAtMs: nowMs };
      return () => owner.onRelease(SEND, 'released');
    }
  }

  private reconsider(owner: Owner, nowMs: number, isEvicted: boolean): (() => void) | undefined {
    let verdict = this.decide(nowMs, this.tries > 1);
    if (verdict.action === 'hold') {
      if (!isEvicted) return undefined;
      verdict = this.caller?.patient ? SEND : { action: 'deny', reason: verdict.reason };
    }
    this.leaveHold(nowMs, verdict.action === 'send');
    const outcome =
      verdict.action === 'send' ? 'released' : this.goneReason(true, nowMs) ? 'abandoned' : 'denied';
    if (outcome === 'abandoned') this.guard.fallbacks.callerGone(this.request.route);
    return () => owner.onRelease(verdict, outcome);
  }

  private consider(nowMs: number): Verdict {
    this.backoffMs = nowMs - this.endedAtMs;
    this.askedAtMs = nowMs;
    this.heldMs = 0;
    return this.decide(nowMs, ++this.tries > 1 || this.attempts > 0);
  }

  private decide(nowMs: number, isRepeat: boolean): Verdict {
    const objection = isRepeat ? this.objection(nowMs) : undefined;
    if (objection) return { action: 'deny', reason: objection };
    const obstacle = this.guard.obstacle(this, nowMs);
    return obstacle ? this.meet(obstacle, nowMs) : SEND;
  }

  /** Reasons against a repeat that no wait would remove. */
  private objection(nowMs: number): DenialReason | undefined {
    const { guard, attempts } = this;
    const { hold, retry } = guard.settings;
    if (attempts > 0) {
      if (guard.stopsRetries) return 'order';
      if (attempts >= retry.limit) return 'retry-limit';
      const isFresh = hold === 'off' || nowMs - this.failedAtMs < DO_NOT_RETRY_LASTS_MS;
      if (this.previous?.final && isFresh && !this.caller?.patient) return 'told-not-to-retry';
      if (this.caller?.insideRetry && (hold === 'off' || this.isHopeless(nowMs)) && this.isQuick())
        return 'inside-retry';
    }
    return nowMs >= this.deadlineAtMs ? 'deadline' : this.goneReason(guard.isFragile(this, nowMs), nowMs);
  }

  private isQuick(): boolean {
    return this.guard.settings.hold === 'off' || this.backoffMs < DO_NOT_RETRY_LASTS_MS;
  }

  private meet({ reason, waitUntilMs }: Obstacle, nowMs: number): Verdict {
    const { caller, askedAtMs } = this;
    const { hold } = this.guard.settings;
    if (hold === 'off') return { action: 'deny', reason };
    const longestMs = Math.min(askedAtMs + hold.maxMs, caller?.holdUntilMs ?? Infinity);
    const cannotWait = this.cannotWait || caller?.inTransaction;
    if (caller?.patient) return nowMs < longestMs && !cannotWait ? { action: 'hold', reason } : SEND;
    // Once calls fail fast, a retry may still wait as long again as its own backoff. The next probe then
    // carries a loop that outlasts the fault only just, and a quick loop still fails quickly.
    const untilMs = Math.min(longestMs, Math.max(waitUntilMs, askedAtMs + this.backoffMs));
    if (cannotWait) return nowMs < waitUntilMs ? SEND : { action: 'deny', reason };
    const isWanted = (this.request.write && this.tries === 1) || !this.goneReason(true, nowMs);
    return { action: nowMs < untilMs && isWanted ? 'hold' : 'deny', reason };
  }

  private goneReason(isInTrouble: boolean, nowMs: number): DenialReason | undefined {
    return (
      this.caller &&
      goneReason(this.caller, this.guard.settings.reserve, this.startedAtMs, isInTrouble, nowMs)
    );
  }

  private send(nowMs: number): void {
    const permit = this.guard.enter(this, nowMs);
    this.attempts++;
    this.state = { phase: 'in-flight', permit, sentAtMs: nowMs };
  }

  private leaveHold(nowMs: number, isSent: boolean): void {
    this.heldMs = nowMs - this.askedAtMs;
    this.endedAtMs = nowMs;
    if (isSent) this.send(nowMs);
    else this.state = IDLE;
  }
}

function stop(reason: StopReason): RetryPlan {
  return { retry: false, reason };
}
