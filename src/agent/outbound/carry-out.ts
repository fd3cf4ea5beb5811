// Runs an operation through a client's method that returns a promise, or takes a callback.
import { contain } from '../faults.js';
import type { Ending, Operation } from './operation.js';

export type Callback = (error: unknown, ...results: unknown[]) => void;

interface Steps {
  /** Names the adapter in a fault. */
  readonly hook: string;
  /** What the client's error, or the lack of one, says about the dependency. */
  endingOf(error: unknown): Ending;
  /** Calls the client, with this in place of the application's callback if it gave one. */
  send(callback?: Callback): unknown;
  /** The client has answered, in time or not, or has thrown. */
  settled?(): void;
  /** Disposes of a result that came after the caller was told of a timeout. */
  discard?(result: unknown): void;
  /** The policy has stopped the call. */
  stopped?(error: Error): void;
}

export function carryOut(operation: Operation, callback: Callback | undefined, steps: Steps): unknown {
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
