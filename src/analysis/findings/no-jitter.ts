import { hasJitter, NO_WAIT_MS, timedRetries, waitsByAttempt } from '../evidence/waits.js';
import { median, quantile } from '../lists.js';
import { duration } from '../wording.js';
import type { EdgeRule } from './rule.js';

export const noJitter: EdgeRule = {
  name: 'no-jitter',
  judge(evidence, { caller, callee }) {
    const retries = timedRetries(evidence);
    const levels = waitsByAttempt(retries);
    if (hasJitter(levels) !== false) return null;
    const index = Math.max(
      0,
      levels.findIndex((waitsMs) => median(waitsMs) >= NO_WAIT_MS),
    );
    const first = levels[index] ?? [];
    return {
      severity: 'info',
      message: `${caller} does not randomise its waits before retrying ${callee}, so calls that fail together come back together.`,
      evidence: `Of ${first.length} waits before attempt ${index + 2}, the middle half lie between ${duration(quantile(first, 0.25))} and ${duration(quantile(first, 0.75))}.`,
      fix: `In ${caller}, turn on jitter: wait a random time between zero and the current delay.`,
      exampleTraceId: retries[0]?.traceId ?? '',
    };
  },
};
