import { formatDuration } from '../../conventions/format.js';
import { hasJitter, isTimed, NO_WAIT_MS, timedRetries, waitsByAttempt, whereSet } from '../evidence/waits.js';
import { median, quantile } from '../lists.js';
import type { EdgeRule } from './rule.js';

export const noJitter: EdgeRule = {
  name: 'no-jitter',
  title: 'Retries are not spread out',
  edges: ['call'],
  settingToChange: 'backoff',
  isExample: ({ retry }) => isTimed(retry),
  judge(evidence, { caller, callee }) {
    const retries = timedRetries(evidence);
    const levels = waitsByAttempt(retries);
    if (hasJitter(retries) !== false) return null;
    const index = Math.max(
      0,
      levels.findIndex((waitsMs) => median(waitsMs) >= NO_WAIT_MS),
    );
    const first = levels[index] ?? [];
    return {
      severity: 'info',
      size: evidence.retries.seen,
      message: `${caller} does not randomise its waits before retrying ${callee}, so calls that fail together come back together.`,
      evidence: `Of ${first.length} waits before attempt ${index + 2}, the middle half lie between ${formatDuration(quantile(first, 0.25))} and ${formatDuration(quantile(first, 0.75))}.`,
      fix: `${whereSet(retries, caller)}, turn on jitter: wait a random time between zero and the current delay.`,
    };
  },
};
