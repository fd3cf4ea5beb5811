/** Joins settled totals to the last few provisional seconds, so that the map moves as a storm does. */

import { EXTRA_LAG_SECONDS, type Flow, type FlowSecond } from '../../analysis/activity.js';
import { amplification, edgeKey } from '../../analysis/edge.js';
import type { Edge } from '../../analysis/results.js';
import type { LiveEdge, RecentLoad } from '../api-types.js';

const WINDOW_SECONDS = 5;
/** A stock SDK exports every 5 s, so an edge is not idle until it has been silent for longer. */
const IDLE_SECONDS = 7;

const UNSETTLED = {
  calls: 0,
  attempts: 0,
  extraAttempts: 0,
  failures: 0,
  denied: 0,
  wouldDeny: 0,
  held: 0,
  wouldHold: 0,
  kind: 'call' as const,
  refused: 0,
  maxAttempts: 0,
  amplification: null,
};

export function liveEdges(settled: Edge[], flows: Flow[], nowMs: number): LiveEdge[] {
  const lastWholeSecond = Math.floor(nowMs / 1000) - 1;
  const edges = new Map(settled.map((edge) => [edgeKey(edge), { edge, seconds: [] as FlowSecond[] }]));
  for (const flow of flows) {
    const seconds = flow.seconds.filter(
      ({ second }) =>
        second <= lastWholeSecond &&
        second > lastWholeSecond - IDLE_SECONDS - EXTRA_LAG_SECONDS - WINDOW_SECONDS,
    );
    if (seconds.length === 0) continue;
    const known = edges.get(edgeKey(flow));
    if (known) known.seconds.push(...seconds);
    else
      edges.set(edgeKey(flow), { edge: { caller: flow.caller, callee: flow.callee, ...UNSETTLED }, seconds });
  }
  return [...edges.values()].map(({ edge, seconds }) => ({
    ...edge,
    recent: recentLoad(seconds, lastWholeSecond),
  }));
}

/** The window ends where the spans do: the seconds after that are not empty, only not exported yet. */
function recentLoad(seconds: FlowSecond[], lastWholeSecond: number): RecentLoad {
  const newest = seconds.reduce((most, { second }) => Math.max(most, second), 0);
  if (newest <= lastWholeSecond - IDLE_SECONDS) return loadOver([]);
  const until = (last: number) =>
    loadOver(seconds.filter(({ second }) => second <= last && second > last - WINDOW_SECONDS));
  const [latest, earlier] = [until(newest), until(newest - EXTRA_LAG_SECONDS)];
  // While the load keeps up, the latest seconds can only understate how much of it is extra.
  const isUnderstated =
    (earlier.amplification ?? 1) > (latest.amplification ?? Infinity) &&
    latest.attemptsPerSecond >= 0.8 * earlier.attemptsPerSecond;
  if (!isUnderstated || !earlier.amplification) return latest;
  const extraAttemptsPerSecond = latest.attemptsPerSecond * (1 - 1 / earlier.amplification);
  return { ...latest, amplification: earlier.amplification, extraAttemptsPerSecond };
}

function loadOver(seconds: FlowSecond[]): RecentLoad {
  const total = (count: keyof FlowSecond) => seconds.reduce((sum, second) => sum + second[count], 0);
  const attempts = total('attempts');
  return {
    callsPerSecond: (attempts - total('retries')) / WINDOW_SECONDS,
    attemptsPerSecond: attempts / WINDOW_SECONDS,
    extraAttemptsPerSecond: total('extraAttempts') / WINDOW_SECONDS,
    failuresPerSecond: total('failures') / WINDOW_SECONDS,
    deniedPerSecond: total('denied') / WINDOW_SECONDS,
    wouldDenyPerSecond: total('wouldDeny') / WINDOW_SECONDS,
    refusedPerSecond: total('refused') / WINDOW_SECONDS,
    maxAttempts: seconds.reduce((most, second) => Math.max(most, second.maxAttempts), 0),
    amplification: amplification({ attempts, extraAttempts: total('extraAttempts') }),
  };
}
