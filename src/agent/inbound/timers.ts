// Each run of a timer's callback is a job, as cron libraries and `setInterval` make them. It gets a scope, so that
// its retries are recognised, and the next run gets another, so that a poll is not taken for a retry.
import { syncBuiltinESMExports } from 'node:module';
import timers from 'node:timers';
import { contain, reportFault } from '../faults.js';
import { currentFrame, type Frame, inFrame, scopeOf } from '../frame.js';
import { Scope } from '../scope.js';
import { isUnscopedTransactionOpen } from '../transactions.js';

type Callback = (...args: unknown[]) => unknown;

class TimerScope extends Scope {
  constructor(
    /** The callback for which it was opened. */
    readonly opener: Callback,
    outer: Scope | undefined,
  ) {
    super({ kind: 'timer', outer });
  }
}

/** A timer may start a consumer or a server. After this long, its scope is no longer taken for one job's. */
const LONGEST_JOB_MS = 600_000;

export function installTimers(): void {
  for (const name of ['setTimeout', 'setInterval'] as const) {
    const original = globalThis[name];
    const repeats = name === 'setInterval';
    function hooked(this: unknown, ...args: unknown[]) {
      try {
        if (typeof args[0] === 'function') args[0] = asJob(args[0] as Callback, repeats);
      } catch (error) {
        reportFault('timers', error);
      }
      return Reflect.apply(original, this, args);
    }
    // Its name, its length, and what `util.promisify` looks for.
    for (const key of Reflect.ownKeys(original))
      Reflect.defineProperty(
        hooked,
        key,
        Reflect.getOwnPropertyDescriptor(original, key) as PropertyDescriptor,
      );
    if (timers[name] === original) Reflect.set(timers, name, hooked);
    Reflect.set(globalThis, name, hooked);
  }
  syncBuiltinESMExports();
}

function asJob(callback: Callback, repeats: boolean): Callback {
  const frame = currentFrame();
  if (frame.exporting || frame.exempt || frame.fetching?.ended === false) return callback;
  // The timer may be a step of a transaction that is open outside any scope. It gets no scope of its own, since its
  // calls could then be held, and the transaction would keep its locks meanwhile.
  if (!repeats && !scopeOf(frame) && isUnscopedTransactionOpen()) return callback;
  if (!repeats && mayBeBackoff(frame.scope, callback)) return callback;
  return function job(this: unknown, ...args) {
    const own = contain('timers', () => frameFor(callback, frame, repeats));
    return own ? inFrame(own, () => callback.apply(this, args)) : callback.apply(this, args);
  };
}

/** A timer that is set after a failure is a retry's wait, unless it runs the whole job again. */
function mayBeBackoff(scope: Scope | undefined, callback: Callback): boolean {
  if (!(scope instanceof TimerScope) || !scope.failures?.size) return false;
  if (performance.now() - scope.startedAtMs > LONGEST_JOB_MS) return false;
  return !isSameJob(scope.opener, callback);
}

/**
 * A poller may make its callback anew for each run, so two functions are one job if they come from the same source.
 * All bound functions have the same text, and only their names differ: `bound poll`, `bound retry`.
 */
function isSameJob(one: Callback, other: Callback): boolean {
  const sourceOf = (callback: Callback) => Function.prototype.toString.call(callback);
  return one === other || (one.name === other.name && sourceOf(one) === sourceOf(other));
}

/** Undefined while the request or job that set the timer still owns it. */
function frameFor(callback: Callback, frame: Frame, repeats: boolean): Frame | undefined {
  const owner = scopeOf(frame);
  if (owner && owner.kind !== 'timer' && (owner.state === 'open' || !repeats)) return undefined;
  return { scope: new TimerScope(callback, owner?.inTransaction ? owner : undefined), trace: frame.trace };
}
