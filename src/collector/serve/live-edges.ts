/** Joins settled totals to the last few provisional seconds, so that the map moves as a storm does. */

import { EXTRA_LAG_SECONDS, type Flow, type FlowSecond } from '../../analysis/activity.js';
import { amplification, edgeKey } from '../../analysis/edge.js';
import { sumOf } from '../../analysis/lists.js';
import type { Edge } from '../../analysis/results.js';
import type { LiveEdge, RecentLoad } from '../api-types.js';

const WINDOW_SECONDS = 5;
/** A stock SDK exports every 5 s, so an edge is not idle until it has been silent for longer. */
const IDLE_MS = 7000;

/** The totals of an edge none of whose traces has settled yet. */
const UNSETTLED = {
  calls: 0,
  attempts: 0,
  extraAttempts: 0,
  failures: 0,
  denied: 0,
  wouldDeny: 0,
  held: 0,
  wouldHold: 0,
  refused: 0,
  maxAttempts: 0,
  amplification: null,
};

export function liveEdges(settled: Edge[], flows: Flow[], nowMs: number): LiveEdge[] {
  const edges = new Map(settled.map((edge) => [edgeKey(edge), { edge, seconds: [] as FlowSecond[] }]));
  // Idleness is judged by the collector's clock and the window by the sender's, so the two need not agree.
  for (const flow of flows.filter(({ addedAtMs }) => nowMs - addedAtMs < IDLE_MS)) {
    const { caller, callee, kind } = flow;
    const known = edges.get(edgeKey(flow)) ?? { edge: { caller, callee, kind, ...UNSETTLED }, seconds: [] };
    known.seconds.push(...flow.seconds.slice(-(1 + EXTRA_LAG_SECONDS + WINDOW_SECONDS)));
    edges.set(edgeKey(flow), known);
  }
  return [...edges.values()].map(({ edge, seconds }) => ({ ...edge, recent: recentLoad(seconds) }));
}

/**
 * The window ends at the spans' last full second, and not at the present: the newest second is still filling, and later
 * ones have not been exported yet.
 */
function recentLoad(seconds: FlowSecond[]): RecentLoad {
  const filling = seconds.reduce((most, { second }) => Math.max(most, second), 0);
  const newest = seconds.some(({ second }) => second < filling && second >= filling - WINDOW_SECONDS)
    ? filling - 1
    : filling;
  const until = (last: number) =>
    loadOver(seconds.filter(({ second }) => second <= last && second > last - WINDOW_SECONDS));
  const [latest, earlier] = [until(newest), until(newest - EXTRA_LAG_SECONDS)];
  // An attempt is known to be extra only once the retries above it are reported, so the latest seconds understate
  // amplification. The figure of `EXTRA_LAG_SECONDS` earlier is shown if it is higher, unless the load has fallen
  // since.
  const isUnderstated =
    (earlier.amplification ?? 1) > (latest.amplification ?? Infinity) &&
    latest.attemptsPerSecond >= 0.8 * earlier.attemptsPerSecond;
  if (!isUnderstated || !earlier.amplification) return latest;
  const extraAttemptsPerSecond = latest.attemptsPerSecond * (1 - 1 / earlier.amplification);
  return { ...latest, amplification: earlier.amplification, extraAttemptsPerSecond };
}

function loadOver(seconds: FlowSecond[]): RecentLoad {
  const total = (count: keyof FlowSecond) => sumOf(seconds, (second) => second[count]);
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
