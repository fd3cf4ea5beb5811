/** A drill's results in sentences, shared by the terminal summary and the HTML report. */
import { counted, formatCount, formatDuration, formatShare, formatTimes } from '../../conventions/format.js';
import type { DrillResult, FaultResult } from './result.js';

export const USERS_COUNT_ON_ARRIVAL =
  'Users count in the second in which they arrive. Late in a fault, their retries can outlast it and succeed.';

/** Chains come worst first. */
export const MAX_CHAINS_SHOWN = 5;

export function moreChains(chains: unknown[]): string {
  return `And ${counted(chains.length - MAX_CHAINS_SHOWN, 'more chain')}, with no higher worst case. --json lists them.`;
}

/**
 * The faults to give figures for, one by one, since an average over two faults describes neither. Faults that
 * begin and end together cannot be told apart, and count as one.
 */
export function namedFaults({ faults }: DrillResult): (FaultResult & { name: string })[] {
  const distinct = faults.flatMap((fault) => {
    const together = faults.filter(({ fromMs, toMs }) => fromMs === fault.fromMs && toMs === fault.toMs);
    const description = together.map((one) => one.description).join(', and ');
    return together[0] === fault ? { ...fault, description } : [];
  });
  return distinct.map((fault, i) => ({ ...fault, name: distinct.length > 1 ? `fault ${i + 1}` : 'fault' }));
}

export function describeSetup(result: DrillResult): string {
  const { users, dependency } = result;
  const faults = namedFaults(result);
  const list = faults.map(({ description }, i) => (faults.length > 1 ? `(${i + 1}) ` : '') + description);
  return `Users called ${users.url}, ${users.perSecond} a second. The ${faults.length > 1 ? 'faults' : 'fault'} at ${dependency}: ${list.join('; ')}.`;
}

export function describePeak(result: DrillResult): string {
  const { peakAmplification, peakSecond } = result;
  if (!peakSecond) return '';
  const which = namedFaults(result).length > 1 ? 'a fault' : 'the fault';
  const when = `at ${formatDuration(peakSecond.second * 1000)}, ${peakSecond.phase === 'fault' ? 'during' : 'after'} ${which}`;
  return `${formatTimes(peakAmplification)} in the worst second (${when})`;
}

function describeAmplification(result: DrillResult): string {
  const faults = namedFaults(result);
  const each = faults
    .filter(({ amplification }) => amplification !== null)
    .map(({ amplification, name }, i) => {
      const unit = i === 0 ? ` the usual ${result.counted} per user` : '';
      return `${formatTimes(amplification)}${unit} during ${faults.length > 1 ? name : 'the fault'}`;
    });
  if (each.length === 0) return 'Not measured.';
  return `${each.join(', ')}${result.peakSecond ? `, and ${describePeak(result)}` : ''}.`;
}

/** Whether no other fault ends after this one. */
export const isLast = (fault: FaultResult, { faults }: DrillResult) =>
  faults.every(({ toMs }) => toMs <= fault.toMs);

function describeRecovery(result: DrillResult): string {
  const faults = namedFaults(result);
  const each = faults.flatMap((fault) => {
    const { recoveryMs, name } = fault;
    if (recoveryMs === undefined) return [];
    const which = faults.length > 1 ? name : 'the fault';
    if (recoveryMs === 0) return faults.length > 1 ? `At once after ${name}.` : 'At once.';
    if (recoveryMs !== null) return `${formatDuration(recoveryMs)} after ${which} ended.`;
    if (!isLast(fault, result)) return `Not between ${name} and the next.`;
    return `${result.verdict === 'interrupted' ? 'Not yet' : 'Never'}: users were still failing when the drill ended.`;
  });
  return each.join(' ') || 'Not measured.';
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

export const countedTitle = ({ counted }: DrillResult) =>
  counted === 'requests' ? 'Requests' : 'Connections';

export function phaseTable(result: DrillResult): { header: string[]; rows: string[][] } {
  const { phases } = result;
  const periods = [
    { name: 'baseline', ...phases.baseline },
    ...namedFaults(result),
    { name: 'recovery', ...phases.recovery },
  ];
  return {
    header: ['Phase', 'Users', 'Success', 'p50', 'p99', countedTitle(result), 'Per user'],
    rows: periods.map(({ name, users, success, p50Ms, p99Ms, arrivals, load }) => [
      name,
      formatCount(users),
      formatShare(success),
      formatDuration(p50Ms),
      formatDuration(p99Ms),
      formatCount(arrivals),
      formatCount(load),
    ]),
  };
}
