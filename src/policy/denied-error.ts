import type { DenialReason } from '../conventions/reasons.js';

const EXPLANATIONS: Record<DenialReason, { why: string; setting: string }> = {
  'retry-limit': { why: 'the call has used all its attempts', setting: 'retry.limit' },
  'inside-retry': { why: 'a caller further up is already retrying this work', setting: 'mode' },
  'told-not-to-retry': { why: 'it answered that retrying will not help', setting: 'mode' },
  deadline: { why: 'no time is left before the deadline', setting: 'deadline' },
  'caller-left': { why: 'the caller that wanted the answer has hung up', setting: 'mode' },
  'breaker-open': { why: 'its recent attempts failed, so only probes are sent', setting: 'breaker' },
  'budget-exhausted': { why: 'recent failures have used up the retry budget', setting: 'budget' },
  'concurrency-limit': {
    why: 'it is timing out, and has all the attempts that it can answer',
    setting: 'hold',
  },
  'fleet-outage': {
    why: 'the collector has found it down for every caller',
    setting: 'STORMGAUGE_CONTROL_URL',
  },
  'fan-out-failing': {
    why: 'over nine in ten of the many attempts made for this request fail',
    setting: 'budget',
  },
  order: { why: 'an operator has stopped its retries for a time', setting: 'stormgauge order' },
};

/** A try that the policy kept off the network. */
export class DeniedError extends Error {
  override readonly name = 'StormgaugeDeniedError';
  readonly code = 'ERR_STORMGAUGE_DENIED';
  /** The configuration key that governs this denial. */
  readonly setting: string;
  /** The mark that every denial carries, whichever failure it repeats. */
  readonly stormgauge: { dependency: string; reason: DenialReason; setting: string };

  constructor(
    readonly dependency: string,
    readonly reason: DenialReason,
    options?: ErrorOptions,
  ) {
    const { why, setting } = EXPLANATIONS[reason];
    super(
      `stormgauge denied a request to ${dependency}: ${why} (${reason}; governed by the "${setting}" setting).`,
      options,
    );
    this.setting = setting;
    this.stormgauge = { dependency, reason, setting };
  }

  /** The AWS SDK retries only errors that have this field. Its later attempts may come after the fault, and succeed. */
  get $retryable(): object {
    return {};
  }
}
