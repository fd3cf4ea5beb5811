/** A policy's settings, their defaults, and how layers of options override them. */
import { millisecondsOf } from '../conventions/duration.js';
import { nearest } from '../conventions/nearest.js';
import { type BackoffSettings, JITTERS } from './backoff.js';
import type { BreakerSettings } from './breaker.js';
import type { BudgetSettings } from './budget.js';

export interface HoldSettings {
  /** Reads wait through a fault for this long. With none, a try waits no longer than its failure would take. */
  maxMs: number | undefined;
  /** The most tries that wait for one dependency. */
  calls: number;
}

export interface PolicySettings {
  retry: {
    /** The most attempts that the engine itself makes of one call, the first included. */
    attempts: number;
    /** The most attempts of one call from every source. Infinite unless someone has set it. */
    limit: number;
  };
  backoff: BackoffSettings;
  budget: BudgetSettings;
  /** With `default` there is no separate breaker: the route's credit decides (`credit.ts`). */
  breaker: BreakerSettings | 'default' | 'off';
  hold: HoldSettings | 'off';
  /** For each attempt. Infinite when there is none. */
  timeoutMs: number;
  /** Across all attempts and waits. Infinite when there is none. */
  deadlineMs: number;
  /** The share of an inherited deadline that this hop keeps back, to have time to answer. */
  reserve: number;
}

type Loose<T> = { [Key in keyof T]?: T[Key] | undefined };
type LooseBudget<T = BudgetSettings> = T extends BudgetSettings ? Pick<T, 'type'> & Loose<T> : never;
export type BudgetOptions = BudgetSettings['type'] | LooseBudget;

export interface PolicyOptions extends Loose<Pick<PolicySettings, 'timeoutMs' | 'deadlineMs' | 'reserve'>> {
  retry?: Loose<PolicySettings['retry']> | undefined;
  backoff?: Loose<BackoffSettings> | undefined;
  budget?: BudgetOptions | undefined;
  /** `classic` opens at 50% of at least 20 attempts in 10 s, and probes after 5 s. */
  breaker?: 'off' | 'default' | 'classic' | Loose<BreakerSettings> | undefined;
  /** `max` is milliseconds, or a duration such as `'5s'` as in the agent's file. `maxMs` says the same. */
  hold?: 'off' | Loose<HoldSettings & { max: number | string }> | undefined;
}

export const DEFAULT_CREDIT = 25;

const BUDGETS: { [Type in BudgetSettings['type']]: BudgetSettings & { type: Type } } = {
  off: { type: 'off' },
  adaptive: { type: 'adaptive', tokens: DEFAULT_CREDIT },
  ratio: { type: 'ratio', ratio: 0.1, of: 'calls', tokens: 10 },
  'token-bucket': { type: 'token-bucket', tokens: 100, refillPerSecond: 10 },
};

/** What a breaker that is written as a map has for the keys that it leaves out. */
const CONFIGURED_BREAKER: BreakerSettings = {
  failureRate: 0.98,
  minimumAttempts: 20,
  windowMs: 1000,
  stretch: true,
  timeoutWeight: 2,
  openMs: 100,
  maxOpenMs: 500,
  probes: 1,
  successesToClose: 1,
  graceMs: 0,
  perRoute: true,
};

const BREAKERS = {
  off: 'off',
  default: 'default',
  classic: {
    ...CONFIGURED_BREAKER,
    failureRate: 0.5,
    windowMs: 10_000,
    stretch: false,
    timeoutWeight: 1,
    openMs: 5000,
    maxOpenMs: 5000,
    perRoute: false,
  },
} as const;

const DEFAULT_HOLD: HoldSettings = { maxMs: undefined, calls: 1000 };

const DEFAULTS: PolicySettings = {
  retry: { attempts: 1, limit: Number.POSITIVE_INFINITY },
  backoff: { baseMs: 100, maxMs: 10_000, jitter: 'full' },
  budget: BUDGETS.adaptive,
  breaker: 'default',
  hold: DEFAULT_HOLD,
  timeoutMs: Number.POSITIVE_INFINITY,
  deadlineMs: Number.POSITIVE_INFINITY,
  reserve: 0.1,
};

/** Lays each set of options over the defaults in turn. Throws a RangeError that names a bad value. */
export function resolveSettings(...layers: (PolicyOptions | undefined)[]): PolicySettings {
  let settings = DEFAULTS;
  for (const { retry, backoff, budget, breaker, hold, timeoutMs, deadlineMs, reserve } of layers.map(
    (layer) => layer ?? {},
  )) {
    settings = {
      retry: overlay(settings.retry, retry, 'retry'),
      backoff: overlay(settings.backoff, backoff, 'backoff'),
      budget: budget === undefined ? settings.budget : resolveBudget(budget, settings.budget),
      breaker: breaker === undefined ? settings.breaker : resolveBreaker(breaker, settings.breaker),
      hold: hold === undefined ? settings.hold : resolveHold(hold, settings.hold),
      timeoutMs: timeoutMs ?? settings.timeoutMs,
      deadlineMs: deadlineMs ?? settings.deadlineMs,
      reserve: reserve ?? settings.reserve,
    };
  }
  check(settings);
  return settings;
}

export function resolveBudget(options: BudgetOptions, below?: BudgetSettings): BudgetSettings {
  const type = typeof options === 'string' ? options : options.type;
  demand(Object.hasOwn(BUDGETS, type), 'budget', `one of ${Object.keys(BUDGETS).join(', ')}`);
  if (typeof options === 'string') return BUDGETS[type];
  const budget = overlay<BudgetSettings>(below?.type === type ? below : BUDGETS[type], options, 'budget');
  for (const [key, value] of Object.entries(budget))
    if (key !== 'type' && key !== 'of') demand(Number(value) >= 0, `budget.${key}`, 'at least 0');
  return budget;
}

function resolveBreaker(
  options: NonNullable<PolicyOptions['breaker']>,
  below: PolicySettings['breaker'],
): PolicySettings['breaker'] {
  if (typeof options === 'string') {
    demand(
      Object.hasOwn(BREAKERS, options),
      'breaker',
      `an object, or one of ${Object.keys(BREAKERS).join(', ')}`,
    );
    return BREAKERS[options];
  }
  const breaker = overlay(typeof below === 'string' ? CONFIGURED_BREAKER : below, options, 'breaker');
  return { ...breaker, maxOpenMs: Math.max(breaker.openMs, breaker.maxOpenMs) };
}

function resolveHold(
  options: NonNullable<PolicyOptions['hold']>,
  below: HoldSettings | 'off',
): HoldSettings | 'off' {
  if (options === 'off') return options;
  demand(typeof options === 'object', 'hold', "an object or 'off'");
  const { max, ...rest } = options;
  const maxMs = rest.maxMs ?? (typeof max === 'string' ? millisecondsOf(max) : max);
  const hold = overlay(below === 'off' ? DEFAULT_HOLD : below, { ...rest, maxMs }, 'hold');
  demand(
    hold.maxMs === undefined || (Number.isFinite(hold.maxMs) && hold.maxMs > 0),
    'hold.max',
    "milliseconds above 0, or a duration such as '5s'",
  );
  demand(Number.isInteger(hold.calls) && hold.calls >= 1, 'hold.calls', 'a whole number of at least 1');
  return hold;
}

/** A misspelt option would otherwise leave its default in force, unnoticed. */
export function refuseUnknown(options: object, known: readonly string[], prefix = ''): void {
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown === undefined) return;
  const meant = nearest(unknown, known);
  const hint = meant ? `Did you mean ${prefix}${meant}?` : `Use one of: ${known.join(', ')}.`;
  throw new RangeError(`stormgauge: there is no policy option ${prefix}${unknown}. ${hint}`);
}

function overlay<T extends object>(below: T, above: Loose<T> | undefined, name: string): T {
  demand(above === undefined || typeof above === 'object', name, 'an object');
  refuseUnknown(above ?? {}, Object.keys(below), `${name}.`);
  return {
    ...below,
    ...Object.fromEntries(Object.entries(above ?? {}).filter(([, value]) => value !== undefined)),
  };
}

function check({ retry, backoff, breaker, timeoutMs, deadlineMs, reserve }: PolicySettings): void {
  const counts: Record<string, number> = { 'retry.attempts': retry.attempts };
  if (retry.limit !== Number.POSITIVE_INFINITY) counts['retry.limit'] = retry.limit;
  const spans: Record<string, number> = { timeoutMs, deadlineMs };
  if (typeof breaker === 'object') {
    for (const key of ['minimumAttempts', 'timeoutWeight', 'probes', 'successesToClose'] as const)
      counts[`breaker.${key}`] = breaker[key];
    for (const key of ['windowMs', 'openMs'] as const) spans[`breaker.${key}`] = breaker[key];
    demand(
      breaker.failureRate > 0 && breaker.failureRate <= 1,
      'breaker.failureRate',
      'above 0 and at most 1',
    );
  }
  for (const [key, count] of Object.entries(counts))
    demand(Number.isInteger(count) && count >= 1, key, 'a whole number of at least 1');
  for (const [key, spanMs] of Object.entries(spans))
    demand(spanMs > 0, key, 'a number of milliseconds above 0');
  for (const key of ['baseMs', 'maxMs'] as const)
    demand(
      Number.isFinite(backoff[key]) && backoff[key] >= 0,
      `backoff.${key}`,
      'a finite number of milliseconds',
    );
  demand(JITTERS.includes(backoff.jitter), 'backoff.jitter', `one of ${JITTERS.join(', ')}`);
  demand(reserve >= 0 && reserve < 1, 'reserve', 'at least 0 and below 1');
}

function demand(holds: boolean, key: string, expected: string): void {
  if (!holds) throw new RangeError(`stormgauge: the policy option ${key} must be ${expected}.`);
}
