/** Decides whose failure is whose: which failing flows account for the failures above them. */

import { groupBy, sumOf } from '../lists.js';
import type { History } from './history.js';
import { failedCallShare, failedCalls, failedTries, failureShare, total } from './tally.js';
import type { FlowNode, Traffic } from './traffic.js';

const FAILING_SHARE = 0.1;
/** At this share, calls are as good as lost even though their last retries have yet to be made. */
export const DOWN_SHARE = 0.8;

function isFailing({ history }: { history: History }): boolean {
  return failureShare(history.recent) >= FAILING_SHARE;
}

/** Whether these flows fail often enough, after their own retries, to be why `upper` fails. */
export function explains(lower: readonly FlowNode[], upper: History): boolean {
  const toExplain = upper.rate((tally) => tally.failures);
  if (upper.rate(failedTries) === 0) return false;
  const rate = (count: typeof failedTries) => sumOf(lower, (node) => node.history.rate(count));
  if (rate(failedTries) === 0 || rate(failedTries) < 0.2 * toExplain) return false;
  return (
    rate(failedCalls) >= 0.3 * toExplain ||
    rate((tally) => tally.abandoned) >= 0.5 * toExplain ||
    failureShare(total(lower.map((node) => node.history.recent))) >= DOWN_SHARE
  );
}

/** Those of `lower`, callee by callee, that explain the failures of `upper`. */
export function culprits(lower: readonly FlowNode[], upper: History): FlowNode[] {
  const suspects = lower.filter((node) => isFailing(node) && !node.optional);
  return [...groupBy(suspects, (node) => node.flow.callee).values()]
    .filter((group) => explains(group, upper))
    .flat();
}

/** The failing flows that nothing further down explains. In a cycle of failures, that is the busiest flow. */
export function deepestFailing(traffic: Traffic): FlowNode[] {
  const failing = traffic.flows.filter(isFailing);
  const causes = new Map(failing.map((node) => [node, culprits(traffic.below(node), node.history)]));
  const effects = new Map(failing.map((node) => [node, [] as FlowNode[]]));
  for (const [node, lower] of causes) for (const cause of lower) effects.get(cause)?.push(node);

  const isLeaf = (node: FlowNode) => Number(causes.get(node)?.length === 0);
  failing.sort((a, b) => isLeaf(b) - isLeaf(a) || b.history.recent.failures - a.history.recent.failures);
  const explained = new Set<FlowNode>();
  return failing.filter((node) => {
    if (explained.has(node)) return false;
    const queue = [node];
    for (const cause of queue)
      for (const effect of effects.get(cause) ?? [])
        if (!explained.has(effect) && explained.add(effect)) queue.push(effect);
    return true;
  });
}

/** Marks the flows whose callers get by without them, and unmarks those that work again. */
export function markOptional(traffic: Traffic): void {
  for (const node of traffic.flows) {
    const { recent } = node.history;
    if (!isFailing(node)) node.optional &&= recent.attempts === 0;
    else if (!node.optional && failedCallShare(recent) >= 0.3) node.optional = isSurvived(node, traffic);
  }
}

function isSurvived(node: FlowNode, traffic: Traffic): boolean {
  const spell = node.history.spell();
  const [first] = spell;
  // Without its operation, a flow holds just the requests that are still running.
  if (!first || node.flow.operation === '') return false;
  // A flow that used to work may be at the start of an outage that its callers have yet to report.
  const proofMs = hasWorked(node) ? 15_000 : 2000;
  const callers = [...traffic.above(node), ...traffic.entriesOf(node)];
  const since = callers
    .flatMap(({ history }) => history.ticks)
    .filter((tick) => tick.firstAtMs >= first.firstAtMs)
    .sort((a, b) => a.firstAtMs - b.firstAtMs);
  const untilMs = since.find((tick) => tick.firstAtMs >= first.firstAtMs + proofMs)?.firstAtMs;
  if (untilMs === undefined) return false;
  const during = (ticks: typeof spell) =>
    total(ticks.filter((tick) => tick.firstAtMs <= untilMs).map((tick) => tick.counts));
  const above = during(since);
  return (
    above.attempts >= 2 &&
    failureShare(above) <= FAILING_SHARE &&
    failedTries(above) < 0.25 * failedCalls(during(spell))
  );
}

export function hasWorked({ history }: FlowNode): boolean {
  const onset = history.spell()[0]?.counts.second ?? Number.POSITIVE_INFINITY;
  return history.ticks.some(({ counts }) => counts.second < onset && counts.attempts > counts.failures);
}
