/**
 * Finds storms made by clients that we cannot see. Each of their tries starts a new trace, so all that
 * shows is arrivals that climb while most of them fail.
 */

import { amplification } from '../edge.js';
import { maxOf, minOf, sumOf } from '../lists.js';
import { culprits } from './blame.js';
import type { Tick } from './history.js';
import { rounded } from './load.js';
import { busiest, userImpact } from './reach.js';
import type { Storm } from './storm.js';
import { failureShare } from './tally.js';
import type { Thresholds } from './thresholds.js';
import { timingOf } from './timing.js';
import type { EntryNode, FlowNode, Traffic } from './traffic.js';

const MOST = 0.5;
const BASELINE_SECONDS = 30;
const MIN_SECONDS = 3;
/** Standard deviations of a Poisson count by which arrivals must exceed the usual. */
const SURPRISE = 3.5;

export function suspectedStorms(traffic: Traffic, thresholds: Thresholds): Storm[] {
  return traffic.entries.flatMap((entry) => {
    const { history } = entry;
    if (failureShare(history.recent) < MOST) {
      entry.usualRate = null;
      return [];
    }
    entry.usualRate ??= usualRate(entry);
    const timing = timingOf([history]);
    if (!entry.usualRate || !timing) return [];
    const seconds = Math.max(MIN_SECONDS, secondsSpanned(history.recentTicks));
    const expected = entry.usualRate.perSecond * seconds;
    // The usual rate was counted too, and is as uncertain as any count.
    const variance = expected * (1 + seconds / entry.usualRate.seconds);
    const growth = history.recent.attempts / expected;
    if (growth < (1 + thresholds.arrivalGrowth) / 2) return [];
    const isSure =
      growth >= thresholds.arrivalGrowth &&
      history.recent.attempts >= expected + SURPRISE * Math.sqrt(variance);

    const { service, exampleTraceId } = entry.arrivals;
    const chain = failingChain(entry, traffic);
    const deepest = chain.at(-1);
    const storm: Storm = {
      kind: 'suspected',
      level: isSure ? 'warning' : 'fading',
      rootCause: deepest?.flow.callee ?? service,
      rootFlowIds: deepest ? [deepest.flow.id] : [],
      flowIds: chain.map((node) => node.flow.id),
      path: [service, ...chain.map((node) => node.flow.callee)],
      hops: chain.map(({ flow: { caller, callee }, history: { recent } }) => ({
        caller,
        callee,
        maxAttempts: Math.max(1, recent.maxAttempts),
        amplification: rounded(amplification(recent)),
      })),
      edges: chain.map(({ flow: { caller, callee } }) => ({ caller, callee })),
      amplification: null,
      ...userImpact([entry], service, traffic, timing),
      growth: rounded(growth),
      denied: 0,
      wouldDeny: 0,
      shedding: null,
      timing,
      below: [],
      exampleTraceId,
    };
    return [storm];
  });
}

/** The rate before the failures or, if they were there from the start, in their first seconds. */
function usualRate({ history }: EntryNode): EntryNode['usualRate'] {
  const onset = history.spell().find((tick) => failureShare(tick.counts) >= MOST)?.counts.second;
  // The first second that we know of was seen only in part.
  const start = (history.ticks[0]?.counts.second ?? 0) + 1;
  if (onset === undefined) return null;
  const from = Math.max(start, onset - BASELINE_SECONDS);
  const until = Math.max(onset, from + MIN_SECONDS - 1);
  if ((history.ticks.at(-1)?.counts.second ?? 0) <= until) return null;
  const ticks = history.ticks.filter(({ counts }) => counts.second >= from && counts.second < until);
  // Traffic that had risen before it began to fail is measured against its new level.
  const lately = ticks.filter(({ counts }) => counts.second >= until - MIN_SECONDS);
  const rate = (some: Tick[], seconds: number) => sumOf(some, (tick) => tick.counts.attempts) / seconds;
  const [usual, late] = [rate(ticks, until - from), rate(lately, Math.min(MIN_SECONDS, until - from))];
  const perSecond = late > usual + 2 * Math.sqrt(usual / MIN_SECONDS) ? late : usual;
  return perSecond > 0 ? { perSecond, seconds: until - from } : null;
}

/** The newest second is still filling, so it counts for half. */
function secondsSpanned(ticks: Tick[]): number {
  return maxOf(ticks, (tick) => tick.counts.second) - minOf(ticks, (tick) => tick.counts.second) + 0.5;
}

function failingChain(entry: EntryNode, traffic: Traffic): FlowNode[] {
  const chain: FlowNode[] = [];
  for (let next = culprits(traffic.flowsOf(entry), entry.history); next.length > 0; ) {
    const node = busiest(next);
    chain.push(node);
    next = culprits(traffic.below(node), node.history).filter((lower) => !chain.includes(lower));
  }
  return chain;
}
