import type { SeenRetry } from '../evidence/evidence.js';
import { type EdgeRule, listDistinct } from './rule.js';

const MIN_RETRIES = 5;
/** Some APIs answer 400 when they throttle, and there a retry does help. */
const MIN_FUTILE_SHARE = 0.9;
const NON_RETRYABLE_HTTP = new Set([400, 401, 403, 404, 422]);
/** INVALID_ARGUMENT, NOT_FOUND, PERMISSION_DENIED and UNAUTHENTICATED. */
const NON_RETRYABLE_RPC = new Set([3, 5, 7, 16]);

export const nonRetryableRetry: EdgeRule = {
  name: 'non-retryable-retry',
  title: 'Retries that cannot succeed',
  edges: ['call'],
  settingToChange: 'conditions',
  isExample: ({ retry }) => retry !== null && followsRejection(retry) && retry.status === retry.afterStatus,
  judge(evidence, { caller, callee }) {
    const retries = evidence.retries.items().filter(followsRejection);
    const futile = retries.filter((retry) => retry.status === retry.afterStatus);
    const helped = retries.filter((retry) => retry.result === 'ok');
    if (futile.length < MIN_RETRIES || futile.length < (futile.length + helped.length) * MIN_FUTILE_SHARE)
      return null;
    const statuses = listDistinct(
      futile.map((retry) => (retry.protocol === 'rpc' ? `gRPC code ${retry.status}` : retry.status)),
    );
    return {
      severity: 'warning',
      size: evidence.retries.estimate(futile.length),
      message: `${caller} retries requests that ${callee} has rejected with ${statuses}, which cannot succeed unchanged.`,
      evidence: `${futile.length} of ${retries.length} such retries of ${listDistinct(futile.map((retry) => retry.operation))} got the same answer again.`,
      fix: `In ${caller}, retry only connection failures, timeouts, 408, 429 and 5xx, or their gRPC equivalents.`,
    };
  },
};

function followsRejection({ afterResult, afterStatus, protocol }: SeenRetry): boolean {
  return (
    afterResult === 'rejected' &&
    (protocol === 'rpc' ? NON_RETRYABLE_RPC : NON_RETRYABLE_HTTP).has(afterStatus)
  );
}
