import type { BreakerState } from '../conventions/reasons.js';
import { Budget } from './budget.js';
import { type Attempt, type AttemptResult, Call, type CallHooks, type CallOptions } from './call.js';
import { type Clock, type Random, systemClock } from './clock.js';
import { Guard } from './guard.js';
import { isFailure } from './outcome.js';
import { type BudgetOptions, type PolicyOptions, resolveBudget, resolveSettings } from './settings.js';
import { StaleCache, type StaleCacheSettings } from './stale-cache.js';

export interface CreatePolicyOptions extends PolicyOptions, CallHooks {
  /** A budget across all this policy's dependencies, which a retry must also fit. */
  overallBudget?: BudgetOptions;
  /** Bounds the values kept for `cacheKey`. Default: 1,000 entries, for 5 minutes. */
  staleCache?: Partial<StaleCacheSettings>;
  clock?: Clock;
  random?: Random;
}

export interface ExecuteOptions<T> extends CallOptions {
  /** Each success is kept under this key, and served when a later call fails or is denied. */
  cacheKey?: string;
  /** The answer when the call fails or is denied and nothing is cached. A function receives the error, or the failed response. */
  fallback?: T | ((failure: unknown) => T | PromiseLike<T>);
}

export interface Policy {
  /**
   * Runs a function under the policy. It ends as its last attempt did, or with a `DeniedError` if
   * none was made. A returned fetch `Response` is judged by its status.
   */
  execute<T>(run: (attempt: Attempt) => T | PromiseLike<T>, options?: ExecuteOptions<NoInfer<T>>): Promise<T>;
  state(dependency?: string): { breaker: BreakerState; budgetTokens: number };
}

const MOST_DEPENDENCIES = 1000;

/** Makes a policy: by default 3 attempts with full jitter, the adaptive budget and a breaker. */
export function createPolicy(options: CreatePolicyOptions = {}): Policy {
  const { clock = systemClock, random = Math.random } = options;
  const settings = resolveSettings({ retry: { attempts: 3 } }, options);
  const startedAtMs = clock.nowMs();
  const overallBudget =
    options.overallBudget && new Budget(resolveBudget(options.overallBudget), startedAtMs);
  const cache = new StaleCache({ maxEntries: 1000, maxAgeMs: 300_000, ...options.staleCache });
  const guards = new Map<string, Guard>();

  function guardOf(dependency = ''): Guard {
    let guard = guards.get(dependency);
    if (!guard) {
      if (guards.size >= MOST_DEPENDENCIES) guards.delete(guards.keys().next().value ?? '');
      guard = new Guard(settings, { random, startedAtMs, overallBudget });
      guards.set(dependency, guard);
    }
    return guard;
  }

  async function degrade<T>(result: AttemptResult<T>, call: ExecuteOptions<T>): Promise<T> {
    const stale = call.cacheKey === undefined ? undefined : cache.get(keyOf(call), clock.nowMs());
    if (stale) return stale.value as T;
    const { fallback } = call;
    if (typeof fallback === 'function')
      return (fallback as (failure: unknown) => T)('error' in result ? result.error : result.value);
    if ('fallback' in call) return fallback as T;
    if ('error' in result) throw result.error;
    return result.value;
  }

  return {
    execute: (run, call = {}) =>
      new Promise((resolve, reject) => {
        new Call(run, call, guardOf(call.dependency), options, clock, (result, outcome) => {
          if (isFailure(outcome)) return resolve(degrade(result, call));
          if ('error' in result) return reject(result.error);
          if (call.cacheKey !== undefined && outcome.kind === 'success')
            cache.set(keyOf(call), result.value, clock.nowMs());
          resolve(result.value);
        }).start();
      }),
    state(dependency) {
      const guard = guardOf(dependency);
      return { breaker: guard.breakerState(clock.nowMs()), budgetTokens: guard.budgetTokens(clock.nowMs()) };
    },
  };
}

function keyOf({ dependency, cacheKey }: ExecuteOptions<unknown>): string {
  return JSON.stringify([dependency, cacheKey]);
}
