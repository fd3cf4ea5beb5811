/** Why a try was kept off the network. These are the values of the `reason` label. */
export const DENIAL_REASONS = [
  'retry-limit',
  'inside-retry',
  'told-not-to-retry',
  'deadline',
  'caller-left',
  'breaker-open',
  'budget-exhausted',
  'order',
  'concurrency-limit',
  'fleet-outage',
  'fan-out-failing',
] as const;
export type DenialReason = (typeof DENIAL_REASONS)[number];

/** How a hold ended: sent, denied, given up by the application or its caller, or only counted under `observe`. */
export const HOLD_OUTCOMES = ['released', 'denied', 'abandoned', 'observed'] as const;
export type HoldOutcome = (typeof HOLD_OUTCOMES)[number];

/** Why a server turned a request away. */
export const REFUSAL_REASONS = [
  'overloaded',
  'deadline-passed',
  'client-concurrency',
  'client-retries',
  'idempotency-in-flight',
  'idempotency-unreplayable',
  'idempotency-mismatch',
  'idempotency-client-unknown',
  'idempotency-key-invalid',
  'store-unavailable',
] as const;
export type RefusalReason = (typeof REFUSAL_REASONS)[number];

/** A state's index is its value in `stormgauge_breaker_state`. */
export const BREAKER_STATES = ['closed', 'half-open', 'open'] as const;
export type BreakerState = (typeof BREAKER_STATES)[number];
