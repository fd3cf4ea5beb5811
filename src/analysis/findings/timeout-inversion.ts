import { formatCount, formatDuration } from '../../conventions/format.js';
import { median } from '../lists.js';
import type { EdgeRule } from './rule.js';

const MIN_OVERRUNS = 5;
/** The callee must work on after at least this share of the abandoned attempts for which its spans were seen. */
const MIN_SHARE = 0.2;

export const timeoutInversion: EdgeRule = {
  name: 'timeout-inversion',
  title: 'The caller gives up before its callee does',
  edges: ['call'],
  isExample: ({ overran }) => overran,
  judge({ abandonment: { overruns, answered, wasted } }, { caller, callee }) {
    if (overruns.seen < MIN_OVERRUNS || overruns.seen < answered * MIN_SHARE) return null;
    const sample = overruns.items();
    const timeout = formatDuration(median(sample.map((overrun) => overrun.timeoutMs)));
    const calls = wasted.calls > 0 ? `, and made ${formatCount(wasted.calls)} more calls,` : '';
    return {
      severity: 'warning',
      size: overruns.seen,
      message: `${callee} keeps working after ${caller} has given up.`,
      evidence: `In ${formatCount(overruns.seen)} of ${formatCount(answered)} abandoned attempts, ${caller} left after about ${timeout} and ${callee} worked on for about ${formatDuration(median(sample.map((overrun) => overrun.overrunMs)))}. In all it spent ${formatDuration(wasted.workMs)}${calls} for callers who had left.`,
      fix: `Pass the deadline to ${callee} and stop its work when the caller hangs up, or give ${callee} a time limit under ${timeout}.`,
    };
  },
};
