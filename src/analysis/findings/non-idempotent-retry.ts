import type { SeenRetry } from '../evidence/evidence.js';
import { type EdgeRule, listDistinct } from './rule.js';

const MIN_RETRIES = 3;
/** An API that takes every operation at one URL sends its reads by POST too. */
const ONE_URL_FOR_ALL = /^POST (\/|.*\/graphql)$/i;

export const nonIdempotentRetry: EdgeRule = {
  name: 'non-idempotent-retry',
  title: 'Writes are retried without an idempotency key',
  edges: ['call'],
  settingToChange: 'conditions',
  isExample: ({ retry }) => retry !== null && mayRepeatWrite(retry),
  judge(evidence, { caller, callee }) {
    const sample = evidence.retries.items();
    const unsafe = sample.filter(mayRepeatWrite);
    if (unsafe.length < MIN_RETRIES) return null;
    const proven = unsafe.find((retry) => retry.idempotencyKey === 'absent');
    const methods = listDistinct(unsafe.map((retry) => retry.method));
    const key = proven
      ? 'The agent saw no idempotency key.'
      : 'These traces do not show whether an idempotency key was sent.';
    return {
      severity: proven ? 'critical' : 'warning',
      size: evidence.retries.estimate(unsafe.length),
      message: proven
        ? `${caller} repeats ${methods} requests with no idempotency key, which ${callee} may already have applied.`
        : `${caller} repeats ${methods} requests that ${callee} may already have applied. That is unsafe unless they carry an idempotency key.`,
      evidence: `${unsafe.length} of ${sample.length} retries examined repeat ${listDistinct(unsafe.map((retry) => retry.operation))} after ${listDistinct(unsafe.map(cause))}. ${key}`,
      fix: `Send an Idempotency-Key that ${callee} honours, or retry these only after a refused connection, a 429 or a 503.`,
    };
  },
};

/** An SDK knows which of its own operations are safe to repeat, though it sends them all by POST. */
function mayRepeatWrite(retry: SeenRetry): boolean {
  const isWrite = retry.protocol === 'http' && (retry.method === 'POST' || retry.method === 'PATCH');
  const mayBeApplied =
    retry.afterResult === 'abandoned' || retry.afterStatus === 500 || retry.afterStatus === 504;
  return (
    isWrite &&
    mayBeApplied &&
    retry.idempotencyKey !== 'present' &&
    !retry.bySdk &&
    !ONE_URL_FOR_ALL.test(retry.operation)
  );
}

function cause(retry: SeenRetry): string {
  return retry.afterResult === 'abandoned' ? 'a timeout' : `a ${retry.afterStatus}`;
}
