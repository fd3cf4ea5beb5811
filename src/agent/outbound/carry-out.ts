// Runs an operation through a driver's method that returns a promise or takes a callback. Each adapter has one
// `Driver`, which keeps that driver's latest errors, so that a denial can repeat them.
import { onAbort } from '../../policy/abort.js';
import { isFailure, SUCCESS } from '../../policy/outcome.js';
import { contain } from '../faults.js';
import { inFrame } from '../frame.js';
import { setImmediate } from '../real-timers.js';
import { Answers, isWitnessed, markDenied } from './answers.js';
import { anonymousCopy, copyError, keptCopy } from './copy-error.js';
import { outcomeOfAbort } from './errors.js';
import { noteHeld } from './held-reads.js';
import { type Ending, NO_EVIDENCE, type Operation } from './operation.js';

export type Callback = (error: unknown, ...results: unknown[]) => void;

export interface DriverEnding extends Ending {
  /** The error's message is known to quote nothing of the request, so any caller may see it. */
  readonly isMessagePublic?: boolean;
}

export interface Steps {
  /** The application's own. Without one, `carryOut` returns a promise. */
  readonly callback?: Callback | undefined;
  /** `callback` only settles a promise, whose reactions bring their own frame, so it needs none. */
  readonly settlesPromise?: boolean;
  /** The application's own, which also ends a hold. */
  readonly signal?: AbortSignal | undefined;
  /** What must not close while the call is held: see `held-reads.ts`. */
  readonly pool?: object;
  /** Calls the driver, with `answer` in place of the application's callback if it gave one. */
  send(answer?: Callback): unknown;
  /** The driver has answered or thrown, or the call has been stopped before it was sent. */
  readonly settled?: ((error?: unknown) => void) | undefined;
  /** Disposes of a result that came after the caller was told of a timeout. */
  discard?(result: unknown): void;
  /** The policy's `timeout` has run out while the driver had the call. */
  timedOut?(error: Error): void;
}

interface Failed {
  readonly error: Error;
  readonly ending: DriverEnding;
}

const SUCCEEDED: Ending = { outcome: SUCCESS };
const TIMED_OUT: DriverEnding = { outcome: { kind: 'timeout' }, errorType: 'timeout', isMessagePublic: true };

export class Driver {
  private readonly answers = new Answers<Failed>();

  constructor(
    /** Names the adapter in a fault. */
    private readonly hook: string,
    /** What the driver's error says about the dependency. */
    private readonly endingOf: (error: unknown) => DriverEnding,
    /** Fields of its errors that describe the server and not the request. A symbol goes by its description. */
    private readonly publicFields: readonly string[] = [],
  ) {}

  /** Sends the call now, later or never, as the policy has decided. Returns what the driver's method would. */
  carryOut(operation: Operation, steps: Steps): unknown {
    if (!operation.isStopped) return this.send(operation, steps);
    if (steps.callback) return void this.delay(operation, steps, () => {}, steps.callback);
    return new Promise((resolve, reject) => this.delay(operation, steps, resolve, reject));
  }

  /** Reports the driver's answer. Only the first call for an operation counts. */
  end(operation: Operation, error: unknown, signal?: AbortSignal): void {
    if (!error) operation.end(SUCCEEDED);
    else if (!operation.isOver)
      this.fail(operation, error, contain('outcome', () => this.read(error, signal)) ?? NO_EVIDENCE);
  }

  /** For a try that has been denied: a marked copy of the failure that the denial stands for. */
  denialOf(operation: Operation): Error | undefined {
    const { denial } = operation.tried;
    const repeated = denial && this.repeatFor(operation);
    return repeated ? markDenied(repeated, denial) : denial;
  }

  /** `end` does this for a failure. Call it again if the driver then gives the application another error for it. */
  keep(operation: Operation, error: unknown, ending?: DriverEnding): void {
    if (!(error instanceof Error)) return;
    contain(this.hook, () =>
      this.answers.keep(operation.tried, { error: keptCopy(error), ending: ending ?? this.endingOf(error) }),
    );
  }

  private read(error: unknown, signal: AbortSignal | undefined): DriverEnding {
    // The agent has denied a step of this call, such as the driver's own retry. That says nothing about the server.
    if (Object(error).stormgauge) return NO_EVIDENCE;
    if (!signal?.aborted) return this.endingOf(error);
    // A driver fails an aborted call with the signal's reason, which may be anything, or with an error of its own.
    const ending = error === signal.reason ? undefined : this.endingOf(error);
    if (ending && ending.outcome.kind !== 'cancelled') return ending;
    const outcome = outcomeOfAbort(signal.reason);
    return { outcome, errorType: outcome.kind };
  }

  private fail(operation: Operation, error: unknown, ending: DriverEnding): void {
    if (isFailure(ending.outcome)) this.keep(operation, error, ending);
    // An abort with no stated reason says nothing of the server, but its repeat may still be taken for a retry.
    else if (ending.outcome.kind === 'cancelled' && error instanceof Error)
      contain(this.hook, () => this.answers.keepForCall(operation.tried, { error: keptCopy(error), ending }));
    operation.end(ending);
  }

  private send(operation: Operation, steps: Steps): unknown {
    const { callback } = steps;
    const hasTimeout = operation.tried.timeoutMs < Infinity;
    if (callback && hasTimeout) this.onTimeout(operation, steps, callback);
    let sent: unknown;
    try {
      sent = steps.send(callback && this.answerFor({ operation, steps }, callback));
    } catch (error) {
      this.answered(operation, steps, error);
      throw error;
    }
    if (callback) return sent;
    // Given something odd in place of a callback, a driver may return nothing to follow.
    if (typeof (sent as Promise<unknown> | undefined)?.then !== 'function') {
      operation.end(NO_EVIDENCE);
      steps.settled?.();
      return sent;
    }
    // V8 follows a plain chain of `then`s for async stack traces, so the driver's errors keep the application's frames.
    const ended = (sent as Promise<unknown>).then(
      (result) => {
        this.answered(operation, steps, undefined, result);
        return result;
      },
      (error) => {
        this.answered(operation, steps, error);
        throw error;
      },
    );
    if (!hasTimeout) return ended;
    return Promise.race([ended, new Promise((_, reject) => this.onTimeout(operation, steps, reject))]);
  }

  /**
   * The callback that the driver gets. It lets go of the try once that is answered: some drivers' commands stay in
   * memory until a full collection, and each young collection would then have to copy every try as well.
   */
  private answerFor(
    pending: { operation: Operation; steps: Steps } | undefined,
    callback: Callback,
  ): Callback {
    const driver = this;
    const frame = pending?.steps.settlesPromise ? undefined : pending?.operation.frame;
    return function (this: unknown, ...results) {
      if (pending) driver.answered(pending.operation, pending.steps, results[0], results[1]);
      if (pending?.operation.isTimedOut) return;
      pending = undefined;
      // A shared connection calls back in the frame of whoever opened it. This restores the caller's.
      if (frame) inFrame(frame, () => callback.apply(this, results));
      else callback.apply(this, results);
    };
  }

  private answered(operation: Operation, steps: Steps, error: unknown, result?: unknown): void {
    this.end(operation, error, steps.signal);
    steps.settled?.(error);
    if (operation.isTimedOut && !error) contain(this.hook, () => steps.discard?.(result));
  }

  private onTimeout(operation: Operation, steps: Steps, fail: Callback): void {
    operation.tried.onTimeout((error) => {
      operation.isTimedOut = true;
      if (!operation.isOver) this.fail(operation, error, TIMED_OUT);
      contain(this.hook, () => steps.timedOut?.(error));
      fail(error);
    });
  }

  /** A call that is denied or held. */
  private delay(operation: Operation, steps: Steps, resolve: (sent: unknown) => void, fail: Callback): void {
    // On a later turn, since a tight loop of rejections on microtasks would starve every timer.
    const stop = (error: unknown) => {
      steps.settled?.();
      setImmediate(fail, error);
    };
    if (operation.tried.denial) return void stop(this.denialOf(operation));

    const { signal, pool } = steps;
    const answered = pool && noteHeld(pool, operation.tried);
    const stopListening = signal && onAbort(signal, () => operation.abandon(signal.reason));
    operation.whenReleased((error) => {
      stopListening?.();
      if (error) {
        answered?.();
        return stop(this.errorAfterHold(operation, error, signal));
      }
      const settled = (error?: unknown) => {
        steps.settled?.(error);
        answered?.();
      };
      try {
        resolve(this.send(operation, { ...steps, settled }));
      } catch (thrown) {
        setImmediate(fail, thrown);
      }
    });
    if (signal?.aborted) operation.abandon(signal.reason);
  }

  private errorAfterHold(operation: Operation, error: Error, signal: AbortSignal | undefined): Error {
    const { request, timeoutMs } = operation.tried;
    // The driver's own timeout has run out before the driver had the call, so the driver has made no error for it.
    const isDriversTimeout = !signal?.aborted && (request.timeoutMs ?? Infinity) < timeoutMs;
    return this.denialOf(operation) ?? ((isDriversTimeout && this.repeatFor(operation)) || error);
  }

  /** A fresh copy each time, since libraries write on the errors that they are given. */
  private repeatFor(operation: Operation): Error | undefined {
    return contain(this.hook, () => {
      const failed = this.answers.toRepeat(operation.tried, (recent) => this.anonymise(recent));
      return failed && copyError(failed.error);
    });
  }

  /** A server's message may quote the values that it was sent, so another caller gets the code in its place. */
  private anonymise(recent: readonly [Failed, ...Failed[]]): Failed {
    const [{ error, ending }] = recent;
    const isPublic =
      ending.isMessagePublic || isWitnessed(recent, (each) => each.error.message === error.message);
    const copy = anonymousCopy(error, isPublic);
    // Redis has its code only as the message's first word.
    if (!isPublic && !('code' in error) && ending.errorType) copy.message = ending.errorType;
    this.copyPublicFields(error, copy);
    return { error: copy, ending };
  }

  private copyPublicFields(error: Error, copy: Error): void {
    for (const key of Reflect.ownKeys(error)) {
      const value = Reflect.get(error, key);
      const name = typeof key === 'symbol' ? key.description : key;
      if (this.publicFields.includes(name ?? '')) Reflect.set(copy, key, value);
      // A second name for the message, such as mysql2's `sqlMessage`.
      else if (key !== 'message' && value && value === error.message) Reflect.set(copy, key, copy.message);
    }
    if (error.cause instanceof Error && copy.cause instanceof Error && copy.cause !== error.cause)
      this.copyPublicFields(error.cause, copy.cause);
  }
}

const isFunction = (value: unknown) => typeof value === 'function';

/** A method's callback is the last function among its arguments. */
export function callbackIn(args: unknown[]): Callback | undefined {
  return args.findLast(isFunction) as Callback | undefined;
}

/** The arguments with `callback`, if there is one, in place of the application's. */
export function withCallback(args: unknown[], callback: Callback | undefined): unknown[] {
  return callback ? args.with(args.findLastIndex(isFunction), callback) : args;
}

/** For a driver that settles a call through that call's own `resolve` and `reject`. */
export function intercept(
  call: Record<'resolve' | 'reject', (given: unknown) => unknown>,
  answer: Callback,
): void {
  // V8 puts a function that is written straight into a property in the old generation, where it would keep its whole
  // request alive until a full collection. Naming it first avoids that.
  const resolve = (value: unknown) => answer(undefined, value);
  const reject = (error: unknown) => answer(error);
  call.resolve = resolve;
  call.reject = reject;
}
