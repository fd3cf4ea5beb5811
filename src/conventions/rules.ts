/** The policy faults that a finding can name. */
export const RULES = [
  'retry-multiplication',
  'no-backoff',
  'fixed-backoff',
  'no-jitter',
  'non-idempotent-retry',
  'non-retryable-retry',
  'timeout-inversion',
  'no-retry-budget',
  'retry-after-ignored',
  'thundering-herd',
  'poison-message',
] as const;
export type Rule = (typeof RULES)[number];

/** From least to most severe. */
export const SEVERITIES = ['info', 'warning', 'critical'] as const;
export type Severity = (typeof SEVERITIES)[number];
