import { formatDuration } from '../../conventions/format.js';
import { isTimed, NO_WAIT_MS, timedRetries, waitsByAttempt, whereSet } from '../evidence/waits.js';
import { median, quantile } from '../lists.js';
import { redeliveryAdvice } from './redelivery-advice.js';
import type { EdgeRule } from './rule.js';

const MIN_RETRIES = 10;

export const noBackoff: EdgeRule = {
  name: 'no-backoff',
  title: 'Retries with no wait',
  edges: ['call', 'delivery'],
  settingToChange: 'backoff',
  isExample: ({ retry }) => isTimed(retry) && retry.waitMs < NO_WAIT_MS,
  judge(evidence, { caller, callee, kind, queueSystem }) {
    const retries = timedRetries(evidence);
    const waitsMs = retries.map((retry) => retry.waitMs);
    // A busy process stretches some waits, but with no backoff a quarter of them still stay under 5 ms.
    const immediate = median(waitsMs) < NO_WAIT_MS && quantile(waitsMs, 0.25) < NO_WAIT_MS / 3;
    if (retries.length < MIN_RETRIES || !immediate) return null;
    // Some policies start from nothing, or nearly, and back off from there.
    const [first = [], ...later] = waitsByAttempt(retries);
    const grownMs = Math.max(NO_WAIT_MS, 1.5 * median(first));
    if (later.some((level) => level.length >= 3 && median(level) >= grownMs)) return null;
    return {
      severity: 'warning',
      size: evidence.retries.seen,
      message:
        kind === 'delivery'
          ? `${caller} redelivers failed messages to ${callee} with no delay.`
          : `${caller} retries ${callee} with no delay.`,
      evidence: `The median wait over ${retries.length} retries is ${formatDuration(median(waitsMs))}.`,
      fix:
        kind === 'delivery'
          ? `In ${callee}, ${redeliveryAdvice(queueSystem)}.`
          : `${whereSet(retries, caller)}, wait a random time before each retry, up to a limit that starts near 100 ms and doubles.`,
    };
  },
};
