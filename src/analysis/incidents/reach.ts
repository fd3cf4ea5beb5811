/** Follows a failure up from its root cause: the flows that it breaks, and what it does to users. */

import { sumOf } from '../lists.js';
import type { Hop } from '../results.js';
import { DOWN_SHARE, explains } from './blame.js';
import type { History } from './history.js';
import { peakAmplification } from './load.js';
import type { Storm, Timing } from './storm.js';
import { failedCallShare, failedCalls, failedTries, failureShare, total, tries } from './tally.js';
import { EXPORT_ROUND_MS } from './thresholds.js';
import type { EntryNode, FlowNode, Traffic } from './traffic.js';

export interface Reach {
  flows: FlowNode[];
  entries: EntryNode[];
  /** Failed requests at the top of the chain, and their share. */
  harm: { failures: number; share: number };
}

export function reachOf(roots: FlowNode[], traffic: Traffic, nowMs: number): Reach {
  const flows = new Set(roots);
  const entries = new Set<EntryNode>();
  const blind: FlowNode[] = [];
  const blamed = (lower: FlowNode[], upper: History) =>
    explains(
      lower.filter((node) => flows.has(node) && !node.optional),
      upper,
    );
  for (const node of flows) {
    if (node.optional) continue;
    const [above, users] = [traffic.above(node), traffic.entriesOf(node)];
    for (const upper of above)
      if (!flows.has(upper) && blamed(traffic.below(upper), upper.history)) flows.add(upper);
    for (const entry of users) if (blamed(traffic.flowsOf(entry), entry.history)) entries.add(entry);
    const isUnseen = [...above, ...users].every(({ history }) => isSilent(history, nowMs));
    if (isUnseen && nowMs - (traffic.callingSinceMs.get(node.flow.caller) ?? nowMs) >= EXPORT_ROUND_MS)
      blind.push(node);
  }

  const seen = total([...entries].map((entry) => entry.history.recent));
  // Where the users' requests are untraced or have yet to end, the topmost calls stand in for them.
  const unseen = total(blind.map((node) => node.history.recent));
  const isDown = failureShare(unseen) >= DOWN_SHARE;
  const harm = {
    failures: seen.failures + (isDown ? unseen.failures : failedCalls(unseen)),
    share: Math.max(failureShare(seen), isDown ? 1 : failedCallShare(unseen)),
  };
  return { flows: [...flows], entries: [...entries], harm };
}

function isSilent(history: History, nowMs: number): boolean {
  const usualGapMs = 1000 / history.rate(tries);
  return (
    history.recent.attempts === 0 || nowMs - history.heardAtMs > Math.max(EXPORT_ROUND_MS, 3 * usualGapMs)
  );
}

/** The busiest way from an entry down to the root cause. */
export function mainHops(roots: FlowNode[], { flows }: Reach, traffic: Traffic): Hop[] {
  const steps: { caller: string; callee: string; histories: History[] }[] = [];
  const reached = new Set(flows);
  const passed = new Set<string>();
  for (let choices = roots; choices.length > 0; ) {
    const { caller, callee } = busiest(choices).flow;
    const onEdge = (node: FlowNode) => node.flow.caller === caller && node.flow.callee === callee;
    const edge = [...new Set([...choices, ...flows])].filter(onEdge);
    steps.unshift({ caller, callee, histories: edge.map((node) => node.history) });
    passed.add(caller).add(callee);
    const above = edge
      .flatMap((node) => traffic.above(node))
      .filter((node) => !passed.has(node.flow.caller) && tries(node.history.recent) > 0);
    const failing = above.filter((node) => reached.has(node));
    choices = failing.length > 0 ? failing : above;
  }
  let worstCase = 1;
  return steps.map(({ caller, callee, histories }) => {
    const maxAttempts = Math.max(1, total(histories.map((history) => history.sinceOnset())).maxAttempts);
    worstCase *= maxAttempts;
    return { caller, callee, maxAttempts, amplification: peakAmplification(histories, worstCase) };
  });
}

export function busiest<T extends { history: History }>(nodes: readonly T[]): T {
  const weight = ({ history }: T) => history.rate(failedTries) * 1000 + history.rate(tries);
  return nodes.reduce((best, node) => (weight(node) > weight(best) ? node : best));
}

/** Failures from before the storm, or of other routes, are not laid at its door. */
export function userImpact(
  hurt: EntryNode[],
  entryService: string,
  traffic: Traffic,
  timing: Timing,
): Pick<Storm, 'userFailureShare' | 'worstEntry'> {
  const services = new Set([entryService, ...hurt.map((entry) => entry.arrivals.service)]);
  const all = [...services].flatMap((service) => traffic.entriesAt(service));
  const requestRate = sumOf(all, (entry) => entry.history.rate(tries));
  if (requestRate === 0) return { userFailureShare: null, worstEntry: null };
  if (hurt.length === 0) {
    const isKnown = all.some(({ history }) => hasNewsSince(history, timing));
    return { userFailureShare: isKnown ? 0 : null, worstEntry: null };
  }
  const worst = busiest(hurt);
  const failureRate = sumOf(hurt, ({ history }) => history.rate(tries) * shareSinceOnset(history));
  const { service, operation } = worst.arrivals;
  return {
    userFailureShare: Math.round((1000 * failureRate) / requestRate) / 1000,
    worstEntry: { service, operation, failureShare: shareSinceOnset(worst.history) },
  };
}

/** Whether any request that began during the storm has ended. */
function hasNewsSince(history: History, { onsetMs, clockOffsetMs }: Timing): boolean {
  const newestMs = (history.ticks.at(-1)?.counts.second ?? 0) * 1000 + history.clockOffsetMs();
  return newestMs > onsetMs + clockOffsetMs;
}

/** The window of a young storm is mostly from before it. The second of the onset is a mix, too. */
function shareSinceOnset(history: History): number {
  const onset = history.spell()[0]?.counts.second ?? Number.NEGATIVE_INFINITY;
  const from = (first: number) =>
    total(history.recentTicks.map((tick) => tick.counts).filter(({ second }) => second >= first));
  const [after, since] = [from(onset + 1), from(onset)];
  return failureShare(after.attempts >= 3 || (after.attempts > 0 && since.attempts < 6) ? after : since);
}
