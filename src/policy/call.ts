/**
 * The life of one call, for the library, the agent and the simulator alike. They tell it what happened and
 * when, and carry out its verdicts. It has no clock, socket or span.
 *
 *     idle ──ask──▶ in flight ──end──▶ idle (to be asked again, if it failed)
 *       │              ▲
 *       └────▶ held ───┘ a read that is released. A held write is only ever denied.
 */
import type { DenialReason, HoldOutcome } from '../conventions/reasons.js';
import { backoffMs } from './backoff.js';
import type { Caller } from './caller.js';
import { isRetriable } from './classification.js';
import type { Guard, Permit } from './guard.js';
import { CANCELLED, type Failure, isFailure, type Outcome } from './outcome.js';
import type { Waiter } from './queue.js';
import { type HashedTraits, hashTraits } from './tenants.js';
import { type CallRequest, SEND, type TryFacts, type Verdict } from './try.js';

export type StopReason = DenialReason | 'not-retriable' | 'attempts-used' | 'retry-after-too-long';
export type RetryPlan =
  { readonly retry: true; readonly waitMs: number } | { readonly retry: false; readonly reason: StopReason };

/** Whoever drives the call. */
export interface Owner {
  /** Told once how a hold ended, unless the owner ended it with `abandon`. It must not throw. */
  onRelease(verdict: Verdict, outcome: HoldOutcome): void;
  /** The engine failed while the try was held. An owner that has this gets its try released. */
  onFault?(error: unknown): void;
}

type Held = { readonly owner: Owner; readonly reason: DenialReason };

/** `x-should-retry: false` denies retries for this long after the try that got it. A loop that backs off longer goes on. */
const DO_NOT_RETRY_LASTS_MS = 500;

/** Every field gets a value at once, so that all calls share one shape in V8. An outage would otherwise slow each access. */
export class Call implements TryFacts, Waiter {
  /** Tries that were sent. */
  attempts = 0;
  /** How the last attempt failed. */
  previous: Failure | undefined = undefined;
  /** When the present try was made, and how long it waited. */
  askedAtMs: number;
  heldMs = 0;
  backoffMs = 0;
  bytes = 0;
  /** Set by the owner before `ask`, where the present try cannot be kept waiting. */
  cannotWait = false;
  isRetry = false;
  private held: Held | undefined = undefined;
  /** An attempt that the guard was not told of has no permit. */
  private inFlight: Permit | 'ungoverned' | undefined = undefined;
  /** Tries that timed out while they were held. They were never sent, but each counts against `retry.attempts`. */
  private abandonedHolds = 0;
  /** When the last try ended, whether it was sent or not. */
  private endedAtMs: number | undefined = undefined;
  /** When the last try began, if it was answered with `x-should-retry: false`. */
  private toldAtMs: number | undefined = undefined;
  private plannedWaitMs = 0;
  private hashedTraits: HashedTraits | undefined = undefined;

  constructor(
    public guard: Guard,
    readonly request: CallRequest,
    readonly caller: Caller | undefined,
    readonly startedAtMs: number,
  ) {
    this.askedAtMs = startedAtMs;
  }

  get isHeld(): boolean {
    return this.held !== undefined;
  }

  get isExtra(): boolean {
    return this.isRetry || this.caller?.insideRetry === true || this.caller?.isRetry === true;
  }

  get mayWait(): boolean {
    return !this.cannotWait && this.caller?.inTransaction !== true;
  }

  get traits(): HashedTraits {
    this.hashedTraits ??= hashTraits(this.request.route, this.request.traits?.());
    return this.hashedTraits;
  }

  /** A try. After `send` comes `end`. After `hold` comes `onRelease`, or `abandon`. */
  ask(nowMs: number, owner: Owner): Verdict {
    let verdict = this.begin(nowMs);
    if (
      verdict.action === 'deny' &&
      verdict.isForFailure &&
      this.isNowOrNever &&
      this.guard.delaysDenial(this, nowMs)
    )
      verdict = { action: 'hold', reason: verdict.reason };
    if (verdict.action === 'hold') {
      this.bytes = this.request.bytes?.() ?? 0;
      if (!this.guard.queue.fits(this)) verdict = this.decideWithoutWait(verdict.reason, nowMs);
    }
    if (verdict.action === 'send') this.send(nowMs);
    else if (verdict.action === 'deny') this.endedAtMs = nowMs;
    else {
      this.held = { owner, reason: verdict.reason };
      this.guard.queue.add(this, nowMs);
    }
    return verdict;
  }

  /** A try that is sent whatever the verdict, as under `observe`. The guard learns only from what it would have sent. */
  askInShadow(nowMs: number): Verdict {
    const verdict = this.begin(nowMs);
    if (verdict.action === 'send') this.send(nowMs);
    else this.sendUngoverned(nowMs, false);
    return verdict;
  }

  /** A try that the policy has no say in, such as a rollback. With `isEvidence`, the guard learns from its outcome. */
  sendUngoverned(nowMs: number, isEvidence: boolean): void {
    this.askedAtMs = nowMs;
    this.heldMs = 0;
    this.inFlight = isEvidence ? this.guard.enter(this, nowMs) : 'ungoverned';
    this.attempts++;
  }

  /** The application has given up on a held try. */
  abandon(nowMs: number): void {
    if (!this.held) return;
    this.guard.abandoned(this, nowMs);
    this.leaveHold(nowMs);
    this.abandonedHolds++;
  }

  /** Ends a hold now. A read is sent, unless an order forbids it. */
  release(nowMs: number): void {
    const { held } = this;
    if (!held) return;
    const isOrdered = this.guard.stopsRetries && this.attempts > 0;
    const reason = isOrdered ? 'order' : this.isNowOrNever ? held.reason : undefined;
    this.guard.queue.remove(this);
    this.endHold(held, reason ? { action: 'deny', reason } : SEND, nowMs)();
  }

  /**
   * `isCallersFault`: the caller aborted or had a short deadline, so the dependency is not blamed.
   * `stalledMs`: how long this process's event loop was blocked during the try.
   */
  end(outcome: Outcome, nowMs: number, isCallersFault = false, stalledMs = 0): void {
    const { inFlight, caller } = this;
    if (!inFlight) return;
    this.inFlight = undefined;
    this.endedAtMs = nowMs;
    this.previous = isFailure(outcome) ? outcome : undefined;
    this.toldAtMs = this.previous?.final ? this.askedAtMs : undefined;
    // After a timeout or a reset, nobody knows that the write did not happen.
    const { kind } = outcome;
    if (caller && this.request.write && (kind === 'success' || kind === 'timeout' || kind === 'reset'))
      caller.hasWritten = true;
    if (inFlight !== 'ungoverned')
      this.guard.settle(this, inFlight, isCallersFault ? CANCELLED : outcome, stalledMs, nowMs);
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
    const objection = this.objection(nowMs);
    if (objection) return stop(objection);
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

  /**
   * Extra time for a try that is about to time out. If the event loop was blocked, the answer may have arrived and not
   * yet been read. The try then gets as long again as the block lasted, once.
   */
  graceMs(stalledMs: number, nowMs: number): number {
    return Math.min(stalledMs, this.guard.settings.timeoutMs, this.deadlineAtMs - nowMs);
  }

  /** Whether callers further up should be told not to retry, now that this call has failed. */
  tellsCallersNotToRetry(nowMs: number): boolean {
    return this.previous?.final === true || this.guard.isLongOutage(this.request.route, nowMs);
  }

  review(nowMs: number, mustEnd: boolean): (() => void) | undefined {
    const { held } = this;
    if (!held) return () => {};
    const { owner, reason } = held;
    const denial: Verdict = { action: 'deny', reason };
    try {
      if (mustEnd || nowMs >= (this.caller?.holdUntilMs ?? Infinity))
        return this.endHold(held, this.decideWithoutWait(reason, nowMs), nowMs);
      if (this.isNowOrNever)
        return this.guard.delaysDenial(this, nowMs) ? undefined : this.endHold(held, denial, nowMs);
      const verdict = this.decide(nowMs);
      return verdict.action === 'hold' ? undefined : this.endHold(held, verdict, nowMs);
    } catch (error) {
      // Most reviews run on a timer, where an error would end the process.
      if (!owner.onFault) throw error;
      owner.onFault(error);
      if (this.isNowOrNever) return this.endHold(held, denial, nowMs);
      this.leaveHold(nowMs);
      this.inFlight = 'ungoverned';
      this.attempts++;
      return () => owner.onRelease(SEND, 'released');
    }
  }

  private get isNowOrNever(): boolean {
    return this.request.write || this.request.ordered === true;
  }

  private begin(nowMs: number): Verdict {
    this.backoffMs = nowMs - (this.endedAtMs ?? nowMs);
    this.askedAtMs = nowMs;
    this.heldMs = 0;
    this.isRetry = this.endedAtMs !== undefined || this.attempts > 0;
    return this.decide(nowMs);
  }

  private decide(nowMs: number): Verdict {
    const objection = this.isRetry ? this.objection(nowMs) : undefined;
    return objection ? { action: 'deny', reason: objection } : this.guard.decide(this, nowMs);
  }

  private decideWithoutWait(reason: DenialReason, nowMs: number): Verdict {
    if (this.isNowOrNever) return { action: 'deny', reason };
    const { cannotWait } = this;
    this.cannotWait = true;
    const verdict = this.decide(nowMs);
    this.cannotWait = cannotWait;
    return verdict;
  }

  /** Reasons against a repeat that no wait would remove. */
  private objection(nowMs: number): DenialReason | undefined {
    const { guard, attempts, caller, toldAtMs } = this;
    const { hold, retry } = guard.settings;
    if (attempts > 0) {
      if (guard.stopsRetries) return 'order';
      if (attempts >= retry.limit) return 'retry-limit';
      if (toldAtMs !== undefined && (hold === 'off' || nowMs - toldAtMs < DO_NOT_RETRY_LASTS_MS))
        return 'told-not-to-retry';
      if (caller?.insideRetry && hold === 'off') return 'inside-retry';
    }
    if (nowMs >= this.deadlineAtMs) return 'deadline';
    return this.goneReason(guard.isInTrouble(this.request.route, nowMs), nowMs);
  }

  private goneReason(isInTrouble: boolean, nowMs: number): DenialReason | undefined {
    return this.caller?.goneReason(this.guard.settings.reserve, this.startedAtMs, isInTrouble, nowMs);
  }

  private send(nowMs: number): void {
    this.inFlight = this.guard.enter(this, nowMs);
    this.attempts++;
  }

  private endHold({ owner }: Held, verdict: Verdict, nowMs: number): () => void {
    if (verdict.action === 'send') this.send(nowMs);
    this.leaveHold(nowMs);
    const isUnwanted = verdict.action === 'deny' && verdict.reason === 'caller-left';
    return () =>
      owner.onRelease(verdict, verdict === SEND ? 'released' : isUnwanted ? 'abandoned' : 'denied');
  }

  private leaveHold(nowMs: number): void {
    this.held = undefined;
    this.heldMs = nowMs - this.askedAtMs;
    this.endedAtMs = nowMs;
  }
}

function stop(reason: StopReason): RetryPlan {
  return { retry: false, reason };
}
