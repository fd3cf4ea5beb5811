/** The retry loop for one call. It runs attempts and waits; the guard makes every decision. */
import type { Alarm, Alarms } from './alarms.js';
import { type Attempt, type AttemptResult, discard, LazyAttempt, outcomeOfResult } from './attempt.js';
import { isIdempotent } from './classification.js';
import type { Clock } from './clock.js';
import { DeniedError } from './denied-error.js';
import type { Guard, Permit, StopReason } from './guard.js';
import { CANCELLED, type Failure, isFailure, type Outcome } from './outcome.js';
import type { StaleCache } from './stale-cache.js';

export type Decision = { readonly dependency: string; readonly attempt: number } & (
  | { readonly action: 'retry'; readonly reason: Failure['kind']; readonly waitMs: number }
  | { readonly action: 'stop'; readonly reason: StopReason }
);

export interface ExecuteOptions<T> {
  /** Ends the call at once, in any phase, with the signal's reason. */
  signal?: AbortSignal | undefined;
  /** Each name has a budget and a breaker of its own. */
  dependency?: string;
  /** Names a part of the dependency that can fail alone. */
  route?: string;
  /** The request's HTTP method. With none, the function is taken to be safe to repeat. */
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
  /** Hears of each retry and each stop, with its reason. */
  onDecision?: ((decision: Decision) => void) | undefined;
}

/** What all the calls of one policy share. */
export interface CallContext extends CallHooks {
  clock: Clock;
  alarms: Alarms;
  cache: StaleCache;
}

interface Failed<T> {
  result: AttemptResult<T>;
  failure: Failure;
  waitMs: number;
}

const TIMEOUT: Failure = { kind: 'timeout' };

export class Call<T> {
  private readonly ownDeadlineAtMs: number;
  private readonly deadlineAtMs: number;
  private last: Failed<T> | undefined;

  constructor(
    private readonly run: (attempt: Attempt) => T | PromiseLike<T>,
    private readonly options: ExecuteOptions<T>,
    private readonly guard: Guard,
    private readonly context: CallContext,
    nowMs: number,
  ) {
    const { remainingMs = Number.POSITIVE_INFINITY } = options;
    this.ownDeadlineAtMs = nowMs + guard.settings.deadlineMs;
    this.deadlineAtMs = Math.min(this.ownDeadlineAtMs, nowMs + guard.usableMs(remainingMs));
  }

  attempt(number: number, nowMs: number): Promise<T> {
    const { guard, last } = this;
    const { signal, route = '' } = this.options;
    if (signal?.aborted) {
      if (last) discard(last.result);
      return Promise.reject(signal.reason);
    }
    const permit = guard.admit(
      { route, attempt: number, previous: last?.failure, remainingMs: this.deadlineAtMs - nowMs },
      nowMs,
    );
    if (!permit.allowed)
      return this.stop(
        number,
        permit.reason,
        last?.result ?? { error: new DeniedError(this.dependency, permit.reason) },
      );
    if (last) discard(last.result);

    const attempt = new LazyAttempt(number);
    const limitAtMs = Math.min(nowMs + guard.settings.timeoutMs, this.deadlineAtMs);
    // Ending with no result is an interruption: by the time limit, or by the caller's signal.
    let end!: (result?: AttemptResult<T>) => void;
    const ended = new Promise<AttemptResult<T> | undefined>((resolve) => {
      end = resolve;
    });
    let alarm: Alarm | undefined;
    if (limitAtMs < Number.POSITIVE_INFINITY) alarm = this.context.alarms.set(limitAtMs, nowMs, end);
    const stopListening = signal && onAbort(signal, end);
    try {
      Promise.resolve(this.run(attempt)).then(
        (value) => (attempt.aborted ? discard({ value }) : end({ value })),
        (error) => end({ error }),
      );
    } catch (error) {
      end({ error });
    }
    return ended.then((result) => {
      if (alarm) this.context.alarms.cancel(alarm);
      stopListening?.();
      return result
        ? this.judge(number, permit, result, nowMs)
        : this.interrupt(attempt, permit, nowMs, limitAtMs);
    });
  }

  private judge(
    number: number,
    permit: Permit,
    result: AttemptResult<T>,
    startedAtMs: number,
  ): T | Promise<T> {
    const { classify, clock, cache } = this.context;
    let outcome = CANCELLED;
    try {
      outcome = classify?.(result) ?? outcomeOfResult(result);
    } finally {
      // Only a failure needs the exact time, and reading the clock is a tenth of a successful call.
      this.guard.settle(permit, outcome, isFailure(outcome) ? clock.nowMs() : startedAtMs);
    }
    if (isFailure(outcome)) return this.retry(number + 1, result, outcome, this.deadlineAtMs);
    if ('error' in result) throw result.error;
    const { dependency, cacheKey } = this.options;
    if (cacheKey !== undefined && outcome.kind === 'success')
      cache.set(dependency, cacheKey, result.value, clock.nowMs());
    return result.value;
  }

  private interrupt(
    attempt: LazyAttempt,
    permit: Permit,
    startedAtMs: number,
    limitAtMs: number,
  ): Promise<T> {
    const { signal } = this.options;
    const message = `stormgauge ended an attempt on ${this.dependency} after ${Math.round(limitAtMs - startedAtMs)} ms.`;
    const error = signal?.aborted ? signal.reason : new DOMException(message, 'TimeoutError');
    const atDeadline = limitAtMs === this.deadlineAtMs;
    // A caller's short deadline says nothing about the dependency, and must not open its breaker.
    const isCallers = signal?.aborted || (atDeadline && this.deadlineAtMs < this.ownDeadlineAtMs);
    this.guard.settle(permit, isCallers ? CANCELLED : TIMEOUT, this.context.clock.nowMs());
    attempt.abort(error);
    if (signal?.aborted) throw error;
    // A timer can fire a little early, which must not leave room for a sliver of a retry.
    return this.retry(attempt.attempt + 1, { error }, TIMEOUT, atDeadline ? startedAtMs : this.deadlineAtMs);
  }

  private async retry(
    number: number,
    result: AttemptResult<T>,
    failure: Failure,
    deadlineAtMs: number,
  ): Promise<T> {
    const { route = '', method = 'GET', idempotencyKey, signal } = this.options;
    const { clock } = this.context;
    const nowMs = clock.nowMs();
    const next = { route, attempt: number, previous: failure, remainingMs: deadlineAtMs - nowMs };
    const idempotent = isIdempotent(method.toUpperCase(), Boolean(idempotencyKey));
    const plan = this.guard.planRetry(next, idempotent, this.last?.waitMs ?? 0, nowMs);
    if (!plan.retry) return this.stop(number, plan.reason, result);
    const { waitMs } = plan;
    this.last = { result, failure, waitMs };
    this.report({
      dependency: this.dependency,
      attempt: number,
      action: 'retry',
      reason: failure.kind,
      waitMs,
    });
    await sleep(clock, waitMs, signal);
    return this.attempt(number, clock.nowMs());
  }

  /** Ends a call that failed or was denied: with a stale value, or the fallback, or its last result. */
  private async stop(number: number, reason: StopReason, result: AttemptResult<T>): Promise<T> {
    this.report({ dependency: this.dependency, attempt: number, action: 'stop', reason });
    const { options } = this;
    const { cache, clock } = this.context;
    const { dependency, cacheKey, fallback } = options;
    const stale = cacheKey === undefined ? undefined : cache.get(dependency, cacheKey, clock.nowMs());
    if (!stale && typeof fallback === 'function')
      return (fallback as (failure: unknown) => T)('error' in result ? result.error : result.value);
    if (stale || 'fallback' in options) {
      discard(result);
      return (stale ? stale.value : fallback) as T;
    }
    if ('error' in result) throw result.error;
    return result.value;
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

/** Returns the function that stops listening. */
function onAbort(signal: AbortSignal, react: () => void): () => void {
  const listener = () => react();
  signal.addEventListener('abort', listener);
  return () => signal.removeEventListener('abort', listener);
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
