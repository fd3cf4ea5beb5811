import { formatDuration } from '../../conventions/format.js';
import { isSteady, isTimed, NO_WAIT_MS, timedRetries, waitsByAttempt, whereSet } from '../evidence/waits.js';
import { median, sumOf } from '../lists.js';
import type { EdgeRule } from './rule.js';

/** The slowest growth in common use is 1.3 times for each attempt. */
const MIN_GROWTH = 1.15;
const MIN_STEADY_WAITS = 5;
const MIN_RANDOM_WAITS = 30;

export const fixedBackoff: EdgeRule = {
  name: 'fixed-backoff',
  title: 'The wait between retries never grows',
  edges: ['call'],
  settingToChange: 'backoff',
  isExample: ({ retry }) => isTimed(retry) && retry.attempt > 2,
  judge(evidence, { caller, callee }) {
    const retries = timedRetries(evidence);
    const [first = [], ...rest] = waitsByAttempt(retries);
    const later = rest.flat();
    const fewest = Math.min(first.length, later.length);
    if (fewest < MIN_STEADY_WAITS || median(first) < NO_WAIT_MS) return null;
    const steady = isSteady(first) && isSteady(later);
    const grows = steady
      ? rest.some((level) => level.length >= 3 && median(level) > median(first) * MIN_GROWTH)
      : fewest < MIN_RANDOM_WAITS || mayGrow(first, later);
    if (grows) return null;
    return {
      severity: 'info',
      size: evidence.retries.seen,
      message: `${caller} waits no longer before each further retry of ${callee}.`,
      evidence: `The median wait is ${formatDuration(median(first))} before attempt 2 (${first.length} retries) and ${formatDuration(median(later))} before later ones (${later.length}).`,
      fix: `${whereSet(retries, caller)}, double the wait after each attempt, so that ${callee} gets more room the longer it fails.`,
    };
  },
};

/** Random waits may grow unless the later mean, plus two standard errors, is under `MIN_GROWTH`² × the first. */
function mayGrow(first: number[], later: number[]): boolean {
  const [a, b] = [spread(first), spread(later)];
  return (
    b.mean + 2 * Math.sqrt(a.variance / first.length + b.variance / later.length) > a.mean * MIN_GROWTH ** 2
  );
}

function spread(values: number[]): { mean: number; variance: number } {
  const mean = sumOf(values, (value) => value) / values.length;
  return { mean, variance: sumOf(values, (value) => (value - mean) ** 2) / (values.length - 1) };
}
