/** The retry loop for one call. It holds the timers and signals; the guard makes every decision. */
import { isIdempotent, outcomeOfError, outcomeOfStatus } from './classification.js';
import type { Clock } from './clock.js';
import { DeniedError } from './denied-error.js';
import type { Guard, Permit, StopReason } from './guard.js';
import { CANCELLED, type Failure, isFailure, type Outcome, SUCCESS } from './outcome.js';

/** What the wrapped function is told about its attempt. */
export interface Attempt {
  /** From 1. */
  readonly attempt: number;
  /** Fires on a timeout, at the deadline, or when the caller aborts. It never fires after a result. */
  readonly signal: AbortSignal;
}

export type AttemptResult<T = unknown> = { readonly value: T } | { readonly error: unknown };

export type Decision = { readonly dependency: string; readonly attempt: number } & (
  | { readonly action: 'retry'; readonly reason: Failure['kind']; readonly waitMs: number }
  | { readonly action: 'stop'; readonly reason: StopReason }
);

export interface CallOptions {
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
}

export interface CallHooks {
  /** Overrides how an attempt's result is judged. Return `undefined` to keep the usual judgement. */
  classify?: ((result: AttemptResult) => Outcome | undefined) | undefined;
  /** Hears of each retry and each stop, with its reason. */
  onDecision?: ((decision: Decision) => void) | undefined;
}

/** Receives the call's last result, and how it was judged. A denial is given as `unavailable`. */
export type Ending<T> = (result: AttemptResult<T>, outcome: Outcome) => void;

/** A signal costs several times the rest of a call, so it is made only when read. */
class LazyAttempt implements Attempt {
  #controller: AbortController | undefined;
  constructor(readonly attempt: number) {}
  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    return this.#controller.signal;
  }
  abort(reason: unknown): void {
    this.#controller ??= new AbortController();
    this.#controller.abort(reason);
  }
}

const TIMEOUT: Failure = { kind: 'timeout' };
const DENIED: Failure = { kind: 'unavailable' };

export class Call<T> {
  private attempts = 0;
  private running: { attempt: LazyAttempt; permit: Permit } | undefined;
  private last: { result: AttemptResult<T>; failure: Failure; waitMs: number } | undefined;
  private timer: unknown;
  private ownDeadlineAtMs = 0;
  private deadlineAtMs = 0;
  private onAbort: (() => void) | undefined;

  constructor(
    private readonly run: (attempt: Attempt) => T | PromiseLike<T>,
    private readonly options: CallOptions,
    private readonly guard: Guard,
    private readonly hooks: CallHooks,
    private readonly clock: Clock,
    private readonly ending: Ending<T>,
  ) {}

  start(): void {
    const { signal, remainingMs } = this.options;
    if (signal?.aborted) {
      this.ending({ error: signal.reason }, CANCELLED);
      return;
    }
    if (signal) {
      this.onAbort = () => this.interrupt(signal.reason, CANCELLED);
      signal.addEventListener('abort', this.onAbort);
    }
    const nowMs = this.clock.nowMs();
    this.ownDeadlineAtMs = nowMs + this.guard.settings.deadlineMs;
    this.deadlineAtMs =
      remainingMs === undefined
        ? this.ownDeadlineAtMs
        : Math.min(this.ownDeadlineAtMs, nowMs + this.guard.usableMs(remainingMs));
    this.attempt(nowMs);
  }

  private attempt(nowMs: number): void {
    const { guard, last } = this;
    const remainingMs = this.deadlineAtMs - nowMs;
    const permit = guard.admit(
      { route: this.options.route ?? '', attempt: this.attempts + 1, previous: last?.failure, remainingMs },
      nowMs,
    );
    if (!permit.allowed) {
      const result = last?.result ?? { error: new DeniedError(this.dependency, permit.reason) };
      this.stop(permit.reason, result, last?.failure ?? DENIED);
      return;
    }
    if (last) discard(last.result);
    const attempt = new LazyAttempt(++this.attempts);
    const running = { attempt, permit };
    this.running = running;
    const limitMs = Math.min(guard.settings.timeoutMs, remainingMs);
    if (limitMs < Number.POSITIVE_INFINITY)
      this.timer = this.clock.setTimer(limitMs, () => this.timeOut(limitMs));
    const finish = (result: AttemptResult<T>) =>
      this.running === running ? this.judge(result) : discard(result);
    try {
      Promise.resolve(this.run(attempt)).then(
        (value) => finish({ value }),
        (error) => finish({ error }),
      );
    } catch (error) {
      finish({ error });
    }
  }

  private timeOut(limitMs: number): void {
    // A caller's short deadline says nothing about the dependency, and must not open its breaker.
    const isInherited = limitMs < this.guard.settings.timeoutMs && this.deadlineAtMs < this.ownDeadlineAtMs;
    const message = `stormgauge ended an attempt on ${this.dependency} after ${Math.round(limitMs)} ms.`;
    // A timer can fire a little early, which must not leave room for a sliver of a retry.
    if (limitMs < this.guard.settings.timeoutMs) this.deadlineAtMs = Number.NEGATIVE_INFINITY;
    this.interrupt(new DOMException(message, 'TimeoutError'), TIMEOUT, isInherited ? CANCELLED : TIMEOUT);
  }

  private interrupt(error: unknown, outcome: Outcome, recorded = outcome): void {
    const attempt = this.running?.attempt;
    if (this.last && !attempt) discard(this.last.result);
    this.conclude({ error }, outcome, recorded);
    attempt?.abort(error);
  }

  private judge(result: AttemptResult<T>): void {
    let outcome: Outcome;
    try {
      outcome = this.hooks.classify?.(result) ?? outcomeOf(result);
    } catch (error) {
      this.conclude({ error }, CANCELLED, CANCELLED);
      return;
    }
    this.conclude(result, outcome, outcome);
  }

  private conclude(result: AttemptResult<T>, outcome: Outcome, recorded: Outcome): void {
    const nowMs = this.clock.nowMs();
    if (this.timer !== undefined) this.clock.clearTimer(this.timer);
    this.timer = undefined;
    if (this.running) this.guard.settle(this.running.permit, recorded, nowMs);
    this.running = undefined;
    if (isFailure(outcome)) this.retry(result, outcome, nowMs);
    else this.end(result, outcome);
  }

  private retry(result: AttemptResult<T>, failure: Failure, nowMs: number): void {
    const { route = '', method = 'GET', idempotencyKey } = this.options;
    const next = {
      route,
      attempt: this.attempts + 1,
      previous: failure,
      remainingMs: this.deadlineAtMs - nowMs,
    };
    const idempotent = isIdempotent(method.toUpperCase(), Boolean(idempotencyKey));
    const plan = this.guard.planRetry(next, idempotent, this.last?.waitMs ?? 0, nowMs);
    if (!plan.retry) {
      this.stop(plan.reason, result, failure);
      return;
    }
    const { waitMs } = plan;
    this.last = { result, failure, waitMs };
    this.timer = this.clock.setTimer(waitMs, () => this.attempt(this.clock.nowMs()));
    this.report({
      dependency: this.dependency,
      attempt: next.attempt,
      action: 'retry',
      reason: failure.kind,
      waitMs,
    });
  }

  private stop(reason: StopReason, result: AttemptResult<T>, failure: Failure): void {
    this.end(result, failure);
    this.report({ dependency: this.dependency, attempt: this.attempts + 1, action: 'stop', reason });
  }

  private end(result: AttemptResult<T>, outcome: Outcome): void {
    if (this.onAbort) this.options.signal?.removeEventListener('abort', this.onAbort);
    this.ending(result, outcome);
  }

  private report(decision: Decision): void {
    try {
      this.hooks.onDecision?.(decision);
    } catch {
      // A broken listener must not change the call.
    }
  }

  private get dependency(): string {
    return this.options.dependency ?? 'the dependency';
  }
}

function outcomeOf(result: AttemptResult): Outcome {
  if ('error' in result) return outcomeOfError(result.error, Date.now);
  const { value } = result;
  return isResponse(value)
    ? outcomeOfStatus(value.status, (name) => value.headers.get(name), Date.now)
    : SUCCESS;
}

/** By tag, so that a Response from any copy of undici counts. */
function isResponse(value: unknown): value is Response {
  return (value as Record<symbol, unknown> | undefined)?.[Symbol.toStringTag] === 'Response';
}

/** Frees the connection behind a response that nobody will read. */
function discard(result: AttemptResult): void {
  if ('value' in result && isResponse(result.value)) result.value.body?.cancel?.().catch(() => {});
}
