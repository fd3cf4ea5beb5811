import type { BreakerState } from '../conventions/reasons.js';
import { Alarms } from './alarms.js';
import type { Attempt } from './attempt.js';
import { Budget } from './budget.js';
import { type Clock, type Random, systemClock } from './clock.js';
import { type CallHooks, type ExecuteOptions, Execution } from './execution.js';
import { Guard } from './guard.js';
import { QueueRoom } from './queue.js';
import {
  type BudgetOptions,
  type PolicyOptions,
  refuseUnknown,
  resolveBudget,
  resolveSettings,
} from './settings.js';
import { StaleCache, type StaleCacheSettings } from './stale-cache.js';

export interface CreatePolicyOptions extends PolicyOptions, CallHooks {
  /** A budget across all this policy's dependencies, which a retry must also fit. */
  overallBudget?: BudgetOptions;
  /** Bounds the values kept for `cacheKey`. Default: 1,000 entries, for 5 minutes. */
  staleCache?: Partial<StaleCacheSettings>;
  clock?: Clock;
  random?: Random;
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
const OPTIONS: readonly (keyof CreatePolicyOptions)[] = [
  'retry',
  'backoff',
  'budget',
  'breaker',
  'hold',
  'timeoutMs',
  'deadlineMs',
  'reserve',
  'overallBudget',
  'staleCache',
  'classify',
  'onDecision',
  'clock',
  'random',
];
const NO_OPTIONS: ExecuteOptions<never> = {};

/** Makes a policy: by default 3 attempts with full jitter, for as long as the dependency has credit. */
export function createPolicy(options: CreatePolicyOptions = {}): Policy {
  refuseUnknown(options, OPTIONS);
  refuseUnknown(options.staleCache ?? {}, ['maxEntries', 'maxAgeMs'], 'staleCache.');
  const { clock = systemClock, random = Math.random, classify, onDecision } = options;
  const settings = resolveSettings({ retry: { attempts: 3 } }, options);
  const startedAtMs = clock.nowMs();
  const overallBudget =
    options.overallBudget && new Budget(resolveBudget(options.overallBudget), startedAtMs);
  const cache = new StaleCache({ maxEntries: 1000, maxAgeMs: 300_000, ...options.staleCache });
  const context = { clock, alarms: new Alarms(clock), cache, classify, onDecision };
  const guards = new Map<string, Guard>();
  const shared = { clock, random, startedAtMs, overallBudget, room: new QueueRoom() };
  const newGuard = () => new Guard(settings, shared);
  const unnamed = newGuard();

  function guardOf(dependency: string | undefined): Guard {
    if (dependency === undefined) return unnamed;
    let guard = guards.get(dependency);
    if (!guard) {
      if (guards.size >= MOST_DEPENDENCIES) guards.delete(guards.keys().next().value ?? '');
      guard = newGuard();
      guards.set(dependency, guard);
    }
    return guard;
  }

  return {
    execute(run, call = NO_OPTIONS) {
      const nowMs = clock.nowMs();
      return new Execution(run, call, guardOf(call.dependency), context, nowMs).try(nowMs);
    },
    state(dependency) {
      const guard = guardOf(dependency);
      return { breaker: guard.breakerState(clock.nowMs()), budgetTokens: guard.budgetTokens(clock.nowMs()) };
    },
  };
}
