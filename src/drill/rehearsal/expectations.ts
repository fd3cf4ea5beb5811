/** Judges a drill against its file's `expect`. What could not be measured has not been met. */
import { formatDuration, formatShare, formatTimes } from '../../conventions/format.js';
import { formatRecovery } from '../recovery.js';
import type { Score } from '../score.js';
import type { Backoff, Timeouts } from './behaviour.js';
import type { Drill } from './drill-file.js';

export interface Expectation {
  key: keyof Drill['expect'];
  expected: string;
  measured: string;
  met: boolean;
}

export function judge(
  expect: Drill['expect'],
  seen: Score & { amplification: number | null; backoff: Backoff; timeouts: Timeouts },
  faultCount = 1,
): Expectation[] {
  const { fault } = seen.phases;
  const { timedOut, neverTimedOut } = seen.timeouts;
  const overAll = faultCount > 1 ? ' over all faults' : '';
  const atMost = (value: number | null, limit: number, format: (value: number | null) => string) => {
    const met = value !== null && value <= limit;
    // A miss that rounds to its limit reads "just over 2×". Otherwise 2.04 would show as a miss of "2×" against 2×.
    return {
      measured: `${!met && format(value) === format(limit) ? 'just over ' : ''}${format(value)}`,
      met,
    };
  };
  const all: (Expectation | false | undefined)[] = [
    expect.amplification !== undefined && {
      key: 'amplification',
      expected: `amplification at most ${expect.amplification}×${overAll}`,
      ...atMost(seen.amplification, expect.amplification, formatTimes),
    },
    expect.recovery !== undefined && {
      key: 'recovery',
      expected: `recovery within ${formatDuration(expect.recovery)}`,
      ...atMost(seen.recoveryMs, expect.recovery, formatRecovery),
    },
    expect.success !== undefined && {
      key: 'success',
      expected: `user success at least ${formatShare(expect.success)}${overAll}`,
      measured: formatShare(fault.success),
      met: fault.success !== null && fault.success >= expect.success,
    },
    expect.p99 !== undefined && {
      key: 'p99',
      expected: `user latency (p99) at most ${formatDuration(expect.p99)}${overAll}`,
      ...atMost(fault.p99Ms, expect.p99, formatDuration),
    },
    expect.backsOff && {
      key: 'backsOff',
      expected: 'the load backs off',
      measured: seen.backoff.afterMs === null ? 'never' : `after ${formatDuration(seen.backoff.afterMs)}`,
      met: seen.backoff.afterMs !== null,
    },
    expect.timesOut && {
      key: 'timesOut',
      expected: 'every stuck call times out',
      measured:
        timedOut + neverTimedOut === 0 ? 'none was stuck' : `${timedOut} of ${timedOut + neverTimedOut}`,
      met: timedOut > 0 && neverTimedOut === 0,
    },
  ];
  return all.filter((expectation) => !!expectation);
}
