import { fixedBackoff } from './fixed-backoff.js';
import { noBackoff } from './no-backoff.js';
import { noJitter } from './no-jitter.js';
import { noRetryBudget } from './no-retry-budget.js';
import { nonIdempotentRetry } from './non-idempotent-retry.js';
import { nonRetryableRetry } from './non-retryable-retry.js';
import { poisonMessage } from './poison-message.js';
import { retryAfterIgnored } from './retry-after-ignored.js';
import type { EdgeRule } from './rule.js';
import { thunderingHerd } from './thundering-herd.js';
import { timeoutInversion } from './timeout-inversion.js';

export const EDGE_RULES: readonly EdgeRule[] = [
  noBackoff,
  fixedBackoff,
  noJitter,
  nonIdempotentRetry,
  nonRetryableRetry,
  timeoutInversion,
  noRetryBudget,
  retryAfterIgnored,
  thunderingHerd,
  poisonMessage,
];

/** The title of every rule, by its name. The first is the one rule about chains. */
export const RULE_TITLES = new Map([
  ['retry-multiplication', 'Retries multiply along a chain'],
  ...EDGE_RULES.map(({ name, title }) => [name, title] as const),
]);

export const RULES = [...RULE_TITLES.keys()];
