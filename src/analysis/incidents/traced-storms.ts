/** Finds the storms that traces show: a failing callee, and retries that multiply its load. */

import { edgeKey } from '../edge.js';
import { worstCase } from '../graph/worst-case.js';
import { groupBy, maxOf, sumOf } from '../lists.js';
import { DOWN_SHARE, deepestFailing, hasWorked } from './blame.js';
import { LOOKBACK_MS } from './history.js';
import { loadGrowth, peakAmplification } from './load.js';
import { busiest, mainHops, type Reach, reachOf, userImpact } from './reach.js';
import type { Storm, Timing } from './storm.js';
import { failedTries, failureShare, isAmplified, type Tally, total } from './tally.js';
import type { Thresholds } from './thresholds.js';
import { timingOf } from './timing.js';
import type { FlowNode, Traffic } from './traffic.js';

/** Amplification that chance does not produce, and that even a small share of failing users makes urgent. */
const SEVERE_AMPLIFICATION = 3.5;
const MIN_FAILED_USERS = 3;
const MIN_HELD_BACK = 10;

type Verdict = Pick<Storm, 'kind' | 'level'>;
type Found = { roots: FlowNode[]; storm: Storm };

export function tracedStorms(traffic: Traffic, thresholds: Thresholds, nowMs: number): Storm[] {
  const found = [...groupBy(deepestFailing(traffic), causeKey).values()].flatMap((group) => {
    const roots = worstOf(group);
    const { extraAttempts, denied, refused } = recentOf(roots);
    const timing = timingOf(roots.map((node) => node.history));
    if (!timing || (extraAttempts + denied + refused === 0 && !isDeniedAbove(roots, traffic))) return [];
    const reach = reachOf(roots, traffic, nowMs);
    const verdict = judge(roots, reach, thresholds, nowMs);
    return verdict ? [{ roots, storm: { ...verdict, ...portray(roots, reach, traffic, timing) } }] : [];
  });
  const bystanders = found.filter((one) => isBystander(one, found));
  for (const { roots } of bystanders) for (const node of roots) node.optional = true;
  return found.filter((one) => !bystanders.includes(one)).map(({ storm }) => storm);
}

/** A callee that was never seen to work, and that nobody retries, is not to blame for a storm beside it. */
function isBystander(one: Found, all: Found[]): boolean {
  const isInert = ({ roots }: Found) => !roots.some(hasWorked) && recentOf(roots).retries === 0;
  const isBeside = ({ storm }: Found) =>
    storm.level !== 'fading' && storm.flowIds.some((id) => one.storm.flowIds.includes(id));
  return isInert(one) && all.some((other) => !isInert(other) && isBeside(other));
}

/** The untraced instances of one dependency differ only in their address. */
function causeKey({ flow, optional }: FlowNode): string {
  const port = /^(?:[\d.]+|\[?[\da-f]*:[\da-f:]+\]?):(\d+)$/i.exec(flow.callee)?.[1];
  return JSON.stringify([optional, port ? [flow.caller, port] : flow.callee]);
}

/** A dead route is judged apart from busier ones that merely stumble. */
function worstOf(group: FlowNode[]): FlowNode[] {
  const worst = group.filter((node) => failureShare(node.history.recent) >= 0.5);
  return failedTries(recentOf(worst)) >= 0.2 * failedTries(recentOf(group)) ? worst : group;
}

const recentOf = (nodes: FlowNode[]) => total(nodes.map((node) => node.history.recent));
const sinceOnset = (nodes: FlowNode[]) => total(nodes.map((node) => node.history.sinceOnset()));

function isDeniedAbove(roots: FlowNode[], traffic: Traffic): boolean {
  return roots.some((node) => traffic.above(node).some(({ history }) => history.recent.denied > 0));
}

function judge(roots: FlowNode[], reach: Reach, thresholds: Thresholds, nowMs: number): Verdict | null {
  const isOptional = roots.every((node) => node.optional);
  const recent = recentOf(roots);
  // Retries from above reach an optional dependency too, but they are another storm's doing.
  const root = isOptional ? { ...recent, extraAttempts: recent.retries } : recent;
  const { denied } = recentOf(reach.flows);
  const contained = (heldBack: number, share: number): Verdict => ({
    kind: 'contained',
    level: heldBack >= MIN_HELD_BACK && failureShare(root) >= share ? 'warning' : 'fading',
  });
  if (denied > 0 && denied >= 0.1 * root.extraAttempts)
    return isOptional ? null : contained(sinceOnset(reach.flows).denied, 0.5);
  if (!isAmplified(root, (1 + thresholds.amplification) / 2))
    return isShedding(root) ? contained(sinceOnset(roots).refused, 0) : null;
  if (!isAmplified(root, thresholds.amplification)) return { kind: 'storm', level: 'fading' };

  const edges = [...byEdge(reach.flows)];
  const traces = (node: FlowNode) => retryingTraces(node, nowMs);
  if (maxOf(edges, (edge) => sumOf(edge, traces)) < thresholds.minTraces)
    return { kind: 'storm', level: 'fading' };

  const isSevere = isAmplified(root, Math.max(SEVERE_AMPLIFICATION, thresholds.amplification));
  const hurtsUsers =
    reach.harm.failures >= Math.min(MIN_FAILED_USERS, thresholds.minTraces) &&
    reach.harm.share >= thresholds.userFailureShare / (isSevere ? 5 : 1);
  // Retries on several hops over a dead callee cannot wait for the users' requests to end.
  const retryingHops = edges.filter((edge) => sumOf(edge, traces) >= thresholds.minTraces).length;
  const isRunaway = isSevere && retryingHops > 1 && failureShare(root) >= DOWN_SHARE;
  if (hurtsUsers || isRunaway) return { kind: 'storm', level: 'critical' };

  // Among many quiet routes a few will always look bad by chance, so a mild storm needs more proof.
  const isSure = isSevere || maxOf(reach.flows, traces) >= 3 * thresholds.minTraces;
  return { kind: 'storm', level: isSure ? 'warning' : 'fading' };
}

function isShedding({ refused, failures }: Tally): boolean {
  return refused > 0 && refused >= 0.5 * failures;
}

function byEdge(nodes: FlowNode[]): Iterable<FlowNode[]> {
  return groupBy(nodes, ({ flow }) => edgeKey(flow)).values();
}

function retryingTraces({ history }: FlowNode, nowMs: number): number {
  const onset = history.spell()[0]?.counts.second;
  const ticks =
    onset === undefined ? history.recentTicks : history.ticks.filter((t) => t.counts.second >= onset);
  return sumOf(ticks, (tick) => (tick.lastAtMs > nowMs - LOOKBACK_MS ? tick.counts.retryingTraces : 0));
}

function portray(
  roots: FlowNode[],
  reach: Reach,
  traffic: Traffic,
  timing: Timing,
): Omit<Storm, keyof Verdict> {
  const main = busiest(roots).flow;
  const histories = roots.map((node) => node.history);
  const hops = mainHops(roots, reach, traffic);
  const entryService = hops[0]?.caller ?? main.caller;
  const [root, all] = [sinceOnset(roots), sinceOnset(reach.flows)];
  const below = new Set(roots.flatMap((node) => traffic.below(node)).filter((node) => !node.optional));
  const ignoring = roots.filter(
    ({ history }) => history.recent.retries >= 0.3 * (history.recent.refused || Number.NaN),
  );
  return {
    timing,
    rootCause: main.callee,
    rootFlowIds: roots.map((node) => node.flow.id),
    flowIds: reach.flows.map((node) => node.flow.id),
    path: [entryService, ...hops.map((hop) => hop.callee)],
    hops,
    edges: [...byEdge(reach.flows)].map((edge) => {
      const { caller, callee } = busiest(edge).flow;
      return { caller, callee };
    }),
    amplification: peakAmplification(histories, worstCase(hops)),
    ...userImpact(reach.entries, entryService, traffic, timing),
    growth: loadGrowth(
      traffic.into(main.callee).map((node) => node.history),
      histories,
    ),
    denied: Math.round(all.denied),
    wouldDeny: Math.round(all.wouldDeny),
    shedding: isShedding(root)
      ? {
          refused: Math.round(root.refused),
          ignoredBy: [...new Set(ignoring.map((node) => node.flow.caller))],
        }
      : null,
    below: [...groupBy([...below], (node) => node.flow.callee)]
      .filter(([, nodes]) => recentOf(nodes).attempts > 0)
      .map(([callee, nodes]) => ({ callee, heardAtMs: maxOf(nodes, (node) => node.history.heardAtMs) })),
    exampleTraceId:
      main.exampleTraceId ||
      (reach.flows.find((node) => node.flow.exampleTraceId)?.flow.exampleTraceId ?? ''),
  };
}
