// Each run of a timer's callback is a job, as cron libraries and `setInterval` make them. It gets a scope, so that
// its retries are recognised, and the next run gets another, so that a poll is not taken for a retry.
import { syncBuiltinESMExports } from 'node:module';
import timers from 'node:timers';
import { contain } from '../faults.js';
import { currentFrame, type Frame, inFrame, scopeOf } from '../frame.js';
import { Scope } from '../scope.js';
import { isUnscopedTransactionOpen } from '../transactions.js';

type Callback = (...args: unknown[]) => unknown;

/** The callback for which each timer's scope was opened. */
const openers = new WeakMap<Scope, Callback>();
/** A consumer or a server that a timer started is not one job. */
const LONGEST_JOB_MS = 600_000;

export function installTimers(): void {
  for (const name of ['setTimeout', 'setInterval'] as const) {
    const original = globalThis[name];
    const hooked = new Proxy(original, {
      apply(target, self, args) {
        const [callback] = args;
        if (typeof callback === 'function')
          args[0] = contain('timers', () => asJob(callback, name === 'setInterval')) ?? callback;
        return Reflect.apply(target, self, args);
      },
    });
    if (timers[name] === original) Reflect.set(timers, name, hooked);
    Reflect.set(globalThis, name, hooked);
  }
  syncBuiltinESMExports();
}

function asJob(callback: Callback, repeats: boolean): Callback {
  const frame = currentFrame();
  if (frame.exporting || frame.exempt || frame.fetching?.ended === false) return callback;
  // It may be a step of that transaction, and in a scope of its own its calls could be held.
  if (!repeats && !scopeOf(frame) && isUnscopedTransactionOpen()) return callback;
  const isBackoff = !repeats && mayBeBackoff(frame.scope, callback);
  return function job(this: unknown, ...args) {
    const own = contain('timers', () => (isBackoff ? undefined : frameFor(callback, frame, repeats)));
    return own ? inFrame(own, () => callback.apply(this, args)) : callback.apply(this, args);
  };
}

/** A timer that is set after a failure is a retry's wait, unless it runs the whole job again. */
function mayBeBackoff(scope: Scope | undefined, callback: Callback): boolean {
  if (scope?.kind !== 'timer' || !scope.failures?.size) return false;
  if (performance.now() - scope.startedAtMs > LONGEST_JOB_MS) return false;
  return String(openers.get(scope)) !== String(callback);
}

/** Undefined while the request or job that set the timer still owns it. */
function frameFor(callback: Callback, frame: Frame, repeats: boolean): Frame | undefined {
  const owner = scopeOf(frame);
  if (owner && owner.kind !== 'timer' && (owner.state === 'open' || !repeats)) return undefined;
  const scope = new Scope({ kind: 'timer', outer: owner?.inTransaction ? owner : undefined });
  openers.set(scope, callback);
  return { trace: frame.trace, scope };
}
