// A policy in the words and units of the configuration file.
import type { Match } from '../../agent/config/match.js';
import { counted, formatShare } from '../../conventions/format.js';
import type { BudgetSettings } from '../../policy/budget.js';
import type { PolicySettings } from '../../policy/settings.js';
import type { Fact } from '../screen.js';

/** No limit is Infinity in a parsed file, and null in a running agent's status, which is JSON. */
function duration(ms: number | null): string {
  if (ms === null || !Number.isFinite(ms)) return 'none';
  return ms >= 1000 ? `${ms / 1000}s` : `${ms}ms`;
}

export function budgetWords(budget: BudgetSettings): string {
  switch (budget.type) {
    case 'off':
      return 'off';
    case 'adaptive':
      return `adaptive, ${budget.tokens} tokens`;
    case 'ratio':
      return `${formatShare(budget.ratio)} of ${budget.of}, ${budget.tokens} tokens`;
    case 'token-bucket':
      return `${budget.tokens} tokens, refilled at ${budget.refillPerSecond} a second`;
  }
}

function breakerWords(breaker: PolicySettings['breaker']): string {
  if (breaker === 'off') return 'off';
  if (breaker === 'default') return 'default: opens for a route whose failures have spent its credit';
  const { failureRate, minimumAttempts, windowMs, stretch, openMs, maxOpenMs } = breaker;
  const wait = openMs === maxOpenMs ? duration(openMs) : `${duration(openMs)} to ${duration(maxOpenMs)}`;
  const window = `${duration(windowMs)}${stretch ? ' or more' : ''}`;
  return `opens when ${formatShare(failureRate)} of at least ${minimumAttempts} attempts fail in ${window}; probes after ${wait}`;
}

function holdWords(hold: PolicySettings['hold']): string {
  if (hold === 'off') return 'off: what cannot be sent is denied at once';
  const longest = hold.maxMs
    ? `for at most ${duration(hold.maxMs)}`
    : 'no longer than its failure would take';
  return `up to ${counted(hold.calls, 'read')} wait, each ${longest}`;
}

export function policyFacts(policy: PolicySettings): Fact[] {
  const { retry, backoff } = policy;
  const own =
    retry.attempts === 1
      ? 'the agent adds no retries'
      : `the agent makes up to ${counted(Math.min(retry.attempts, retry.limit ?? Infinity), 'attempt')}`;
  const limit = Number.isFinite(retry.limit)
    ? `at most ${counted(retry.limit, 'attempt')} a call`
    : "no limit on a call's attempts";
  return [
    ['retry', `${limit}; ${own}`],
    ['backoff', `${duration(backoff.baseMs)} to ${duration(backoff.maxMs)}, ${backoff.jitter} jitter`],
    ['budget', budgetWords(policy.budget)],
    ['breaker', breakerWords(policy.breaker)],
    ['hold', holdWords(policy.hold)],
    ['timeout', duration(policy.timeoutMs)],
    ['deadline', `${duration(policy.deadlineMs)}; keeps back ${formatShare(policy.reserve)} of a caller's`],
  ];
}

export function matchWords({ host, port, pathPrefix }: Match): string {
  return `${host.includes(':') ? `[${host}]` : host}${port === undefined ? '' : `:${port}`}${pathPrefix}`;
}
