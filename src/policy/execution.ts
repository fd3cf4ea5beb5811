/** One run of `policy.execute`: it runs the function, keeps the timers, and carries out what its `Call` decides. */
import type { DenialReason } from '../conventions/reasons.js';
import { onAbort } from './abort.js';
import type { Alarm, Alarms } from './alarms.js';
import { type Attempt, type AttemptResult, discard, LazyAttempt, outcomeOfResult } from './attempt.js';
import { Call, type Owner, type StopReason } from './call.js';
import { isIdempotent, isSafeMethod } from './classification.js';
import type { Clock } from './clock.js';
import { DeniedError } from './denied-error.js';
import type { Guard } from './guard.js';
import { CANCELLED, type Failure, isFailure, type Outcome } from './outcome.js';
import type { StaleCache } from './stale-cache.js';
import type { CallRequest, Verdict } from './try.js';

export type Decision = { readonly dependency: string; readonly attempt: number } & (
  | { readonly action: 'retry'; readonly reason: Failure['kind']; readonly waitMs: number }
  | { readonly action: 'hold'; readonly reason: StopReason }
  | { readonly action: 'stop'; readonly reason: StopReason }
);

export interface ExecuteOptions<T> {
  /** Ends the call at once, in any phase, with the signal's reason. */
  signal?: AbortSignal | undefined;
  /** Each name has a budget and a breaker of its own. */
  dependency?: string;
  /** Names a part of the dependency that can fail alone. */
  route?: string;
  /** The request's HTTP method. With none, the function may be repeated, but like a write it never waits. */
  method?: string;
  /** Its presence makes a POST or PATCH safe to repeat. Sending it is up to the function. */
  idempotencyKey?: string | undefined;
  /** The time that this call's own caller will wait. The policy keeps back its `reserve`. */
  remainingMs?: number | undefined;
  /** Each success is kept under this key, and served when a later call fails or is denied. */
  cacheKey?: string;
  /** The answer when the call fails or is denied and nothing is cached. A function receives the error, or the failed response. */
  fallback?: T | ((failure: unknown) => T | PromiseLike<T>);
}

export interface CallHooks {
  /** Overrides how an attempt's result is judged. Return `undefined` to keep the usual judgement. */
  classify?: ((result: AttemptResult) => Outcome | undefined) | undefined;
  /** Hears of each retry, hold and stop, with its reason. */
  onDecision?: ((decision: Decision) => void) | undefined;
}

/** What all the calls of one policy share. */
export interface CallContext extends CallHooks {
  clock: Clock;
  alarms: Alarms;
  cache: StaleCache;
}

/** The time limit or the caller's signal has ended a wait. */
const INTERRUPTED = Symbol('interrupted');
const TIMEOUT: Failure = { kind: 'timeout' };
const NO_ROUTE: CallRequest = { route: '', write: true };

export class Execution<T> implements Owner, Alarm {
  ringsAtMs = Infinity;
  earlier: Alarm | undefined;
  later: Alarm | undefined;
  timer: unknown;
  private readonly call: Call;
  /** The last failure, which is the answer if no further attempt is made. */
  private last: AttemptResult<T> | undefined;
  /** Ends the wait for the present hold or attempt: with a verdict, a value or `INTERRUPTED`. */
  private wake: ((ending: unknown) => void) | undefined;
  private stopListening: (() => void) | undefined;
  private stalledBeforeMs = 0;
  private hasHadGrace = false;

  constructor(
    private readonly run: (attempt: Attempt) => T | PromiseLike<T>,
    private readonly options: ExecuteOptions<T>,
    guard: Guard,
    private readonly context: CallContext,
    nowMs: number,
  ) {
    const { route, method } = options;
    const write = method === undefined || !isSafeMethod(method.toUpperCase());
    const request = route === undefined && write ? NO_ROUTE : { route: route ?? '', write };
    this.call = new Call(guard, request, undefined, nowMs);
  }

  try(nowMs: number): Promise<T> {
    const { call, last, deadlineAtMs } = this;
    const { signal } = this.options;
    if (signal?.aborted) {
      if (last) discard(last);
      return Promise.reject(signal.reason);
    }
    if (nowMs >= deadlineAtMs) return this.deny('deadline');
    this.ringsAtMs = Math.min(nowMs + call.guard.settings.timeoutMs, deadlineAtMs);
    this.hasHadGrace = false;
    this.stalledBeforeMs = this.context.clock.stalledMs?.(nowMs) ?? 0;
    call.cannotWait = this.hasOtherAnswer(nowMs);
    const verdict = call.ask(nowMs, this);
    if (verdict.action === 'send') return this.attempt(nowMs);
    return verdict.action === 'hold' ? this.hold(verdict.reason, nowMs) : this.deny(verdict.reason);
  }

  onRelease(verdict: Verdict): void {
    this.wake?.(verdict);
  }

  ring(): void {
    const nowMs = this.context.clock.nowMs();
    const graceMs = this.hasHadGrace ? 0 : this.call.graceMs(this.stalledMs(nowMs), nowMs);
    if (graceMs <= 0) {
      this.interrupt();
      return;
    }
    this.hasHadGrace = true;
    this.ringsAtMs = Math.min(nowMs + graceMs, this.deadlineAtMs);
    this.context.alarms.set(this, nowMs);
  }

  /** The nearer of the call's own deadline and its caller's. */
  private get deadlineAtMs(): number {
    const { call } = this;
    const { remainingMs = Infinity } = this.options;
    return Math.min(call.deadlineAtMs, call.startedAtMs + remainingMs * (1 - call.guard.settings.reserve));
  }

  private interrupt(): void {
    this.call.abandon(this.context.clock.nowMs());
    this.wake?.(INTERRUPTED);
  }

  /** A call with a fallback or a cached value has no need to wait for a dependency that is down. */
  private hasOtherAnswer(nowMs: number): boolean {
    const { fallback, dependency, cacheKey } = this.options;
    if (fallback !== undefined) return true;
    return cacheKey !== undefined && this.context.cache.get(dependency, cacheKey, nowMs) !== undefined;
  }

  private async hold(reason: StopReason, nowMs: number): Promise<T> {
    const released = new Promise<Verdict | typeof INTERRUPTED>((resolve) => this.watch(resolve, nowMs));
    this.report({ dependency: this.dependency, attempt: this.call.attempts + 1, action: 'hold', reason });
    const verdict = await released;
    this.stopWatching();
    if (verdict !== INTERRUPTED)
      return verdict.action === 'send' ? this.attempt(this.context.clock.nowMs()) : this.deny(verdict.reason);
    if (this.last) discard(this.last);
    return this.interrupted(this.interruption());
  }

  /** Until `stopWatching`, the time limit and the caller's signal can end the wait. */
  private watch(wake: (ending: never) => void, nowMs: number): void {
    const { signal } = this.options;
    this.wake = wake as (ending: unknown) => void;
    if (this.ringsAtMs < Infinity) this.context.alarms.set(this, nowMs);
    if (signal) this.stopListening = onAbort(signal, this.interrupt.bind(this));
  }

  private stopWatching(): void {
    this.context.alarms.cancel(this);
    this.stopListening?.();
  }

  private attempt(nowMs: number): Promise<T> {
    if (this.last) discard(this.last);
    this.last = undefined;
    const attempt = new LazyAttempt(this.call.attempts);
    let running: Promise<T> | undefined;
    // The handlers of this promise run in the caller's async context, even when a shared timer ends the wait.
    return new Promise<T | typeof INTERRUPTED>((resolve, reject) => {
      this.watch(resolve, nowMs);
      // The signal may have fired in the moment between a release and now.
      if (this.options.signal?.aborted) return resolve(INTERRUPTED);
      running = Promise.resolve(this.run(attempt));
      running.then(resolve, reject);
    }).then(
      (value) => (value === INTERRUPTED ? this.cutShort(attempt, running) : this.judge({ value })),
      (error) => this.judge({ error }),
    );
  }

  private judge(result: AttemptResult<T>): T | Promise<T> {
    const { classify, clock, cache } = this.context;
    this.stopWatching();
    let outcome = CANCELLED;
    try {
      outcome = classify?.(result) ?? outcomeOfResult(result);
    } finally {
      this.end(outcome, false);
    }
    if (isFailure(outcome)) return this.retry(result, outcome, this.deadlineAtMs);
    if ('error' in result) throw result.error;
    const { dependency, cacheKey } = this.options;
    if (cacheKey !== undefined && outcome.kind === 'success')
      cache.set(dependency, cacheKey, result.value, clock.nowMs());
    return result.value;
  }

  private cutShort(attempt: LazyAttempt, running: Promise<T> | undefined): Promise<T> {
    this.stopWatching();
    running?.then((value) => discard({ value })).catch(() => {});
    const { call, deadlineAtMs } = this;
    const error = this.interruption();
    // A caller's short deadline says nothing about the dependency, and must not open its breaker.
    const isCallersFault =
      this.options.signal?.aborted || (this.ringsAtMs === deadlineAtMs && deadlineAtMs < call.deadlineAtMs);
    this.end(TIMEOUT, isCallersFault);
    attempt.abort(error);
    return this.interrupted(error);
  }

  private end(outcome: Outcome, isCallersFault: boolean): void {
    const nowMs = this.context.clock.nowMs();
    this.call.end(outcome, nowMs, isCallersFault, this.stalledMs(nowMs));
  }

  private interruption(): unknown {
    const { signal } = this.options;
    const message = `stormgauge ended an attempt on ${this.dependency} after ${Math.round(this.ringsAtMs - this.call.askedAtMs)} ms.`;
    return signal?.aborted ? signal.reason : new DOMException(message, 'TimeoutError');
  }

  private interrupted(error: unknown): Promise<T> {
    if (this.options.signal?.aborted) throw error;
    // If the deadline ended this attempt, no retry may follow. A timer can fire just before the deadline, so the plan
    // is given one that has already passed.
    return this.retry(
      { error },
      TIMEOUT,
      this.ringsAtMs === this.deadlineAtMs ? this.call.askedAtMs : this.deadlineAtMs,
    );
  }

  private async retry(result: AttemptResult<T>, failure: Failure, deadlineAtMs: number): Promise<T> {
    const { method = 'GET', idempotencyKey, signal } = this.options;
    const { clock } = this.context;
    const idempotent = isIdempotent(method.toUpperCase(), Boolean(idempotencyKey));
    const plan = this.call.planRetry(failure, idempotent, clock.nowMs(), deadlineAtMs);
    this.last = result;
    if (!plan.retry) return this.stop(plan.reason, result);
    const { waitMs } = plan;
    const attempt = this.call.attempts + 1;
    this.report({ dependency: this.dependency, attempt, action: 'retry', reason: failure.kind, waitMs });
    await sleep(clock, waitMs, signal);
    return this.try(clock.nowMs());
  }

  private deny(reason: DenialReason): Promise<T> {
    return this.stop(reason, this.last ?? { error: new DeniedError(this.dependency, reason) });
  }

  /** Ends a call that failed or was denied: with a stale value, or the fallback, or its last result. */
  private async stop(reason: StopReason, result: AttemptResult<T>): Promise<T> {
    const { call, options } = this;
    this.report({ dependency: this.dependency, attempt: call.attempts + 1, action: 'stop', reason });
    const { cache, clock } = this.context;
    const { dependency, cacheKey, fallback } = options;
    const stale = cacheKey === undefined ? undefined : cache.get(dependency, cacheKey, clock.nowMs());
    if (!stale && typeof fallback === 'function')
      return (fallback as (failure: unknown) => T)('error' in result ? result.error : result.value);
    if (stale || fallback !== undefined) {
      discard(result);
      return (stale ? stale() : fallback) as T;
    }
    if ('error' in result) throw result.error;
    return result.value;
  }

  private stalledMs(nowMs: number): number {
    return (this.context.clock.stalledMs?.(nowMs) ?? 0) - this.stalledBeforeMs;
  }

  private report(decision: Decision): void {
    try {
      this.context.onDecision?.(decision);
    } catch {
      // A broken listener must not change the call.
    }
  }

  private get dependency(): string {
    return this.options.dependency ?? 'the dependency';
  }
}

/** Ends early when the signal fires. */
function sleep(clock: Clock, waitMs: number, signal: AbortSignal | undefined): Promise<void> | undefined {
  if (signal?.aborted) return undefined;
  return new Promise((resolve) => {
    const wake = () => {
      clock.clearTimer(timer);
      stopListening?.();
      resolve();
    };
    const timer = clock.setTimer(waitMs, wake);
    const stopListening = signal && onAbort(signal, wake);
  });
}
