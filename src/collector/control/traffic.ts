/** What control knows of the system: recent flows, and the addresses behind a callee's name. */
import {
  type Activity,
  blankSecond,
  EXTRA_LAG_SECONDS,
  type Flow,
  type FlowSecond,
} from '../../analysis/activity.js';
import { edgeKey } from '../../analysis/edge.js';
import { groupBy, maxOf, sumOf } from '../../analysis/lists.js';

export interface Traffic {
  activity(): Activity;
  addressesOf(callee: string): { caller: string; address: string }[];
  /** The amplification in the headline of the incident that is firing for this root cause, if any. */
  peakOf?(rootCause: string): number | null;
}

const SUMMED = [
  'attempts',
  'retries',
  'extraAttempts',
  'failures',
  'denied',
  'wouldDeny',
  'refused',
] as const;
const WINDOW_SECONDS = 5;
/** With no span for this long, a flow is idle. A stock SDK exports every 5 s, and only attempts that have ended. */
export const IDLE_MS = 15_000;

interface Series<Second> {
  seconds: Second[];
  addedAtMs: number;
}

/**
 * Rates a second over the last few seconds that spans cover, leaving out the newest, which are still filling.
 * The window ends where the spans do, so a service with a wrong clock reads the same.
 */
export function recentRates<Second extends { second: number }>(
  { seconds, addedAtMs }: Series<Second>,
  nowMs: number,
  skippedSeconds = 1,
): (count: keyof Second) => number {
  const [first, last] = [seconds[0]?.second, seconds.at(-1)?.second];
  if (first === undefined || last === undefined || nowMs - addedAtMs > IDLE_MS) return () => 0;
  const end = Math.max(first, last - skippedSeconds);
  const start = Math.max(first, end - WINDOW_SECONDS + 1);
  const window = seconds.filter(({ second }) => second >= start && second <= end);
  return (count) => sumOf(window, (second) => Number(second[count])) / (end - start + 1);
}

/**
 * Merges the flows of each edge, second by second. An attempt moves from one flow to another when its inbound request's
 * span arrives, so an edge's flows cover different seconds, and adding their rates would count it twice.
 */
export function byEdge(flows: Flow[], lastSeconds = Infinity): Flow[] {
  return [...groupBy(flows, edgeKey).values()].map((same) => {
    const totals = new Map<number, FlowSecond>();
    for (const part of same.flatMap((flow) => flow.seconds.slice(-lastSeconds))) {
      const total = totals.get(part.second) ?? blankSecond(part.second);
      for (const count of SUMMED) total[count] += part[count];
      totals.set(part.second, total);
    }
    const seconds = [...totals.values()].sort((a, b) => a.second - b.second);
    return { ...(same[0] as Flow), seconds, addedAtMs: maxOf(same, ({ addedAtMs }) => addedAtMs) };
  });
}

export function flowsOn(edge: { caller: string; callee: string }, flows: Flow[]): Flow[] {
  return flows.filter(({ caller, callee }) => caller === edge.caller && callee === edge.callee);
}

/** The sum of `recentRates` over these flows' edges. */
export function totalRate(flows: Flow[], count: keyof FlowSecond, nowMs: number): number {
  return sumOf(byEdge(flows), (edge) => recentRates(edge, nowMs)(count));
}

/** When each service's latest span arrived. */
export function sendersOf({ deployments }: Activity): Map<string, number> {
  const senders = new Map<string, number>();
  for (const { service, instances } of deployments)
    senders.set(
      service,
      Math.max(
        senders.get(service) ?? 0,
        maxOf(instances, ({ lastSeenMs }) => lastSeenMs),
      ),
    );
  return senders;
}

/**
 * Attempts a second that are not extra. In a storm the newest seconds overstate that, until the retries above them are
 * reported, so the rate of `EXTRA_LAG_SECONDS` earlier is taken if it is lower.
 */
export function ordinaryRate(flow: Series<FlowSecond>, nowMs: number): number {
  const [latest = 0, earlier = 0] = [1, EXTRA_LAG_SECONDS + 1].map((skippedSeconds) => {
    const rate = recentRates(flow, nowMs, skippedSeconds);
    return rate('attempts') - rate('extraAttempts');
  });
  const isMultiplied = recentRates(flow, nowMs)('extraAttempts') > 0;
  return isMultiplied && earlier > 0 ? Math.min(latest, earlier) : latest;
}

/** The share of the latest attempts that failed, the newest second included. Null with none. */
export function latestFailureShare({ seconds, addedAtMs }: Series<FlowSecond>, nowMs: number): number | null {
  if (nowMs - addedAtMs > IDLE_MS) return null;
  const latest = seconds.slice(-EXTRA_LAG_SECONDS);
  const attempts = sumOf(latest, (second) => second.attempts);
  return attempts > 0 ? sumOf(latest, (second) => second.failures) / attempts : null;
}

/** Failed attempts in the seconds since the last one with a success. */
export function failuresInARow({ seconds }: Series<FlowSecond>): number {
  const since = seconds.findLastIndex(({ attempts, failures }) => failures < attempts) + 1;
  return sumOf(seconds.slice(since), ({ failures }) => failures);
}
