// Runs an operation through a client's method that returns a promise, or takes a callback.
import { onAbort } from '../../policy/abort.js';
import { contain } from '../faults.js';
import type { Ending, Operation } from './operation.js';

export type Callback = (error: unknown, ...results: unknown[]) => void;

export interface Steps {
  /** Names the adapter in a fault. */
  readonly hook: string;
  /** The application's own, which ends a hold. */
  readonly signal?: AbortSignal | undefined;
  /** What the client's error, or the lack of one, says about the dependency. */
  endingOf(error: unknown): Ending;
  /** Calls the client, with this in place of the application's callback if it gave one. After a hold, that is later. */
  send(callback?: Callback): unknown;
  /** The client has answered, in time or not, or has thrown. */
  settled?(): void;
  /** Disposes of a result that came after the caller was told of a timeout. */
  discard?(result: unknown): void;
  /** The policy has stopped the call. */
  stopped?(error: Error): void;
}

export function carryOut(operation: Operation, callback: Callback | undefined, steps: Steps): unknown {
  if (!operation.isHeld) return run(operation, callback, steps);
  if (callback) return hold(operation, steps, () => run(operation, callback, steps), callback);
  return new Promise((resolve, reject) =>
    hold(operation, steps, () => resolve(run(operation, undefined, steps)), reject),
  );
}

function hold(
  operation: Operation,
  steps: Steps,
  send: () => void,
  fail: (error: unknown) => void,
): undefined {
  const { signal } = steps;
  const stopListening = signal && onAbort(signal, () => operation.abandon(signal.reason));
  operation.whenReleased((stopped) => {
    stopListening?.();
    if (!stopped)
      try {
        return send();
      } catch (error) {
        return void setImmediate(fail, error);
      }
    contain(steps.hook, () => steps.stopped?.(stopped));
    setImmediate(fail, stopped);
  });
  if (signal?.aborted) operation.abandon(signal.reason);
  return undefined;
}

function run(operation: Operation, callback: Callback | undefined, steps: Steps): unknown {
  const { denial, timeoutMs } = operation.tried;
  const end = (error: unknown, result?: unknown) => {
    operation.end(() => steps.endingOf(error));
    steps.settled?.();
    if (operation.isTimedOut && !error) contain(steps.hook, () => steps.discard?.(result));
  };
  const send = (answer?: Callback) => {
    try {
      return steps.send(answer);
    } catch (error) {
      end(error);
      throw error;
    }
  };
  const watch = (fail: Callback) =>
    operation.whenStopped((error) => {
      contain(steps.hook, () => steps.stopped?.(error));
      fail(error);
    });

  if (callback) {
    watch(callback);
    if (denial) return undefined;
    return send(function (this: unknown, ...results) {
      end(results[0], results[1]);
      if (!operation.isTimedOut) operation.resume(() => callback.apply(this, results));
    });
  }

  if (denial) return new Promise((_, reject) => watch(reject));
  // A plain chain of promises keeps the application's frames in the client's stack traces.
  const ended = (send() as Promise<unknown>).then(
    (result) => {
      end(undefined, result);
      return result;
    },
    (error) => {
      end(error);
      throw error;
    },
  );
  return Number.isFinite(timeoutMs)
    ? Promise.race([ended, new Promise((_, reject) => watch(reject))])
    : ended;
}

/** Finds the callback among a call's arguments, and gives a way to put another in its place. */
export function callbackIn(args: unknown[]) {
  const at = args.findLastIndex((each) => typeof each === 'function');
  return {
    callback: args[at] as Callback | undefined,
    withCallback: (callback?: Callback) => (callback ? args.with(at, callback) : args),
  };
}
