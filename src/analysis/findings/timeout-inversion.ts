import { median } from '../lists.js';
import { count, duration } from '../wording.js';
import type { EdgeRule } from './rule.js';

const MIN_OVERRUNS = 5;
const MIN_SHARE = 0.2;

export const timeoutInversion: EdgeRule = {
  name: 'timeout-inversion',
  judge({ abandonment: { overruns, witnessed, wasted } }, { caller, callee }) {
    if (overruns.seen < MIN_OVERRUNS || overruns.seen < witnessed * MIN_SHARE) return null;
    const sample = overruns.items();
    const timeout = duration(median(sample.map((overrun) => overrun.timeoutMs)));
    const calls = wasted.calls > 0 ? `, and made ${count(wasted.calls)} more calls,` : '';
    return {
      severity: 'warning',
      message: `${callee} keeps working after ${caller} has given up.`,
      evidence: `In ${count(overruns.seen)} of ${count(witnessed)} abandoned attempts, ${caller} left after about ${timeout} and ${callee} worked on for about ${duration(median(sample.map((overrun) => overrun.overrunMs)))}. In all it spent ${duration(wasted.workMs)}${calls} for callers who had left.`,
      fix: `Pass the deadline to ${callee} and stop its work when the caller hangs up, or give ${callee} a time limit under ${timeout}.`,
      exampleTraceId: sample[0]?.traceId ?? '',
    };
  },
};
