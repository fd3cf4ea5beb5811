/** A drill's results in sentences, shared by the terminal summary and the HTML report. */
import { counted, formatCount, formatDuration, formatShare, formatTimes } from '../../conventions/format.js';
import type { DrillResult } from './result.js';

export const USERS_COUNT_ON_ARRIVAL =
  'Users count in the second in which they arrive. Late in a fault, their retries can outlast it and succeed.';

/** Chains come worst first. */
export const MAX_CHAINS_SHOWN = 5;

export function moreChains(chains: unknown[]): string {
  return `And ${counted(chains.length - MAX_CHAINS_SHOWN, 'more chain')}, with no higher worst case. --json lists them.`;
}

export function describeSetup({ users, dependency, faults }: DrillResult): string {
  const fault = faults.map(({ description }) => description).join('; ');
  return `Users called ${users.url}, ${users.perSecond} a second. The ${faults.length > 1 ? 'faults' : 'fault'} at ${dependency}: ${fault}.`;
}

export function describePeak({ peakAmplification, peakSecond }: DrillResult): string {
  if (!peakSecond) return '';
  const when = `at ${formatDuration(peakSecond.second * 1000)}, ${peakSecond.phase === 'fault' ? 'during' : 'after'} the fault`;
  return `${formatTimes(peakAmplification)} in the worst second (${when})`;
}

function describeAmplification(result: DrillResult): string {
  const { amplification, counted, peakSecond } = result;
  if (amplification === null) return 'Not measured.';
  return `${formatTimes(amplification)} the usual ${counted} per user during the fault${peakSecond ? `, and ${describePeak(result)}` : ''}.`;
}

/** False if the drill was stopped before its last fault had ended. */
export function sawRecovery({ timeline, faults }: DrillResult): boolean {
  return faults.every(({ toMs }) => toMs < timeline.length * 1000);
}

function describeRecovery(result: DrillResult): string {
  const { recoveryMs, verdict } = result;
  if (!sawRecovery(result)) return 'Not measured.';
  if (recoveryMs === null)
    return `${verdict === 'interrupted' ? 'Not yet' : 'Never'}: users were still failing when the drill ended.`;
  return recoveryMs === 0 ? 'At once.' : `${formatDuration(recoveryMs)} after the fault ended.`;
}

function describeBackoff({ backoff, counted, phases }: DrillResult): string {
  if (phases.fault.users === 0) return 'Not measured.';
  const rates = `peaked at ${formatCount(backoff.peakPerSecond)} ${counted} a second and ended at ${formatCount(backoff.finalPerSecond)}`;
  return backoff.afterMs === null
    ? `No. During the fault the load ${rates}.`
    : `Yes, ${formatDuration(backoff.afterMs)} into the fault. During it the load ${rates}.`;
}

function describeTimeouts({ timeouts }: DrillResult): string {
  const { timedOut, typicalMs, neverTimedOut, longestMs } = timeouts;
  if (timedOut + neverTimedOut === 0)
    return 'Not tested: no call was kept waiting for long. A hang fault tests them.';
  const stuck = neverTimedOut
    ? `${neverTimedOut} never timed out, and waited up to ${formatDuration(longestMs)}, past their user's patience.`
    : 'None waited without limit.';
  return timedOut ? `${timedOut} timed out, typically after ${formatDuration(typicalMs)}. ${stuck}` : stuck;
}

function describeWaits({ waits }: DrillResult): string {
  if (!waits)
    return 'Unknown, because all calls look alike at the proxy. Add "solo: 5s" to the file, to time one user alone.';
  if (waits.length === 0) return 'None seen: no attempt followed the failure of another.';
  const early = waits.reduce((sum, wait) => sum + wait.ignoredRetryAfter, 0);
  const medians = waits.map(({ p50Ms }) => formatDuration(p50Ms)).join(', ');
  return `Medians, from the first retry on: ${medians}.${early ? ` ${early} came sooner than Retry-After asked.` : ''}`;
}

export const OBSERVATIONS: [string, (result: DrillResult) => string][] = [
  ['Amplification', describeAmplification],
  ['Recovery', describeRecovery],
  ['Backed off', describeBackoff],
  ['Waits', describeWaits],
  ['Timeouts', describeTimeouts],
];

export function phaseTable({ phases, counted }: DrillResult): { header: string[]; rows: string[][] } {
  return {
    header: [
      'Phase',
      'Users',
      'Success',
      'p50',
      'p99',
      counted === 'requests' ? 'Requests' : 'Connections',
      'Per user',
    ],
    rows: Object.entries(phases).map(([phase, { users, success, p50Ms, p99Ms, arrivals, load }]) => [
      phase,
      formatCount(users),
      formatShare(success),
      formatDuration(p50Ms),
      formatDuration(p99Ms),
      formatCount(arrivals),
      formatCount(load),
    ]),
  };
}
