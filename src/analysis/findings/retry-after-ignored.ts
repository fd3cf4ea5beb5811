import { formatDuration } from '../../conventions/format.js';
import type { SeenRetry } from '../evidence/evidence.js';
import { median } from '../lists.js';
import type { EdgeRule } from './rule.js';

const MIN_RETRIES = 3;
/** Allows for timers that fire early and spans that end late. */
const EARLY = 0.8;

export const retryAfterIgnored: EdgeRule = {
  name: 'retry-after-ignored',
  title: 'Retry-After is ignored',
  edges: ['call'],
  settingToChange: 'conditions',
  isExample: ({ retry }) => retry !== null && isEarly(retry),
  judge(evidence, { caller, callee }) {
    const asked = evidence.retries.items().filter((retry) => retry.askedWaitMs > 0 && retry.waitMs >= 0);
    const early = asked.filter(isEarly);
    if (early.length < MIN_RETRIES || early.length < asked.length / 4) return null;
    return {
      severity: 'warning',
      size: evidence.retries.estimate(early.length),
      message: `${caller} retries sooner than ${callee} asks in Retry-After.`,
      evidence: `${early.length} of ${asked.length} retries came early: asked to wait about ${formatDuration(median(early.map((retry) => retry.askedWaitMs)))}, they waited about ${formatDuration(median(early.map((retry) => retry.waitMs)))}.`,
      fix: `In ${caller}, wait at least as long as Retry-After says, or give up if that is past the deadline.`,
    };
  },
};

function isEarly({ waitMs, heldMs, askedWaitMs }: SeenRetry): boolean {
  return waitMs + heldMs < askedWaitMs * EARLY;
}
