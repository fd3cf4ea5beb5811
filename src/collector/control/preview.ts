/** What an order would touch, and what the last few seconds of spans say it would do to load and to users. */
import type { Flow } from '../../analysis/activity.js';
import { isDown } from '../../analysis/down.js';
import { edgeKey } from '../../analysis/edge.js';
import { groupBy, sumOf } from '../../analysis/lists.js';
import { counted, formatCount, formatList, formatShare, formatTimes } from '../../conventions/format.js';
import { nearest } from '../../conventions/nearest.js';
import type { OrderHop, OrderPreview } from './api-types.js';
import { summaryOf } from './audit.js';
import type { Member } from './member.js';
import { beyondAgents, concerns, flowsAbove, hopsCovered, type OrderScope, obstacleTo } from './reach.js';
import {
  byEdge,
  failuresInARow,
  flowsOn,
  ordinaryRate,
  recentRates,
  type Traffic,
  totalRate,
} from './traffic.js';

const OBSTACLES = {
  'mode-off': ({ caller, callee }: OrderHop) =>
    `The mode of ${caller} for ${callee} is off, so nothing changes there.`,
  'unseen-client': ({ caller, callee }: OrderHop) =>
    `${caller} reaches ${callee} through a client that the agent cannot read, so nothing changes there.`,
  'unknown-address': ({ caller, callee }: OrderHop) =>
    `Spans do not show at which address ${caller} reaches ${callee}, so nothing changes there. Give the order for its host:port.`,
};

export function previewOf(
  scope: OrderScope,
  forMs: number,
  traffic: Traffic,
  connected: Member[],
  nowMs: number,
): OrderPreview {
  const { flows, arrivals } = traffic.activity();
  const covered = hopsCovered(scope, traffic, nowMs);
  const concerned = connected.filter((member) => concerns({ ...scope, hops: covered }, member));
  const hops = covered.map((hop) => ({
    ...hop,
    instances: concerned.filter((each) => each.names.includes(hop.caller) && !obstacleTo(each, hop)).length,
    retriesPerSecond: totalRate(flowsOn(hop, flows), 'retries', nowMs),
  }));
  const obeying = new Set(hops.filter(({ instances }) => instances > 0).map(edgeKey));
  const ordered = flows.filter((flow) => obeying.has(edgeKey(flow)));
  const direct = flows.filter(({ callee }) => callee === scope.dependency);
  const load = expectedLoad(scope, { all: flows, direct, ordered }, nowMs);
  const requestsPerSecond = sumOf(arrivals, (each) => recentRates(each, nowMs)('requests'));
  const wouldFailPerSecond = Math.min(requestsPerSecond, successesLost(scope, direct, ordered, nowMs));
  const users = load && requestsPerSecond > 0 ? { requestsPerSecond, wouldFailPerSecond } : null;
  const peak = traffic.peakOf?.(scope.dependency) ?? null;
  const effects = { load: loadEffect(scope, load, peak), users: usersEffect(scope, users) };
  const warnings = warningsOf(scope, hops, concerned, flows);
  return {
    summary: summaryOf(scope),
    forMs,
    hops,
    instances: concerned.length,
    load,
    users,
    effects,
    warnings,
  };
}

/** `direct` are the flows into the dependency, and `ordered` those whose callers would obey. */
function expectedLoad(
  { action }: OrderScope,
  { all, direct, ordered }: Record<'all' | 'direct' | 'ordered', Flow[]>,
  nowMs: number,
): OrderPreview['load'] {
  const nowPerSecond = totalRate(direct, 'attempts', nowMs);
  if (nowPerSecond <= 0) return null;
  const attempts = (edge: Flow) => recentRates(edge, nowMs)('attempts');
  const [multiplierNow, multiplierAfter] = [multipliers([], all, nowMs), multipliers(ordered, all, nowMs)];
  // Two estimates of the load without retries. Both are too high until the retries of the hops above have been
  // reported, so the lower is taken.
  const withoutRetries = (edge: Flow) =>
    Math.min(ordinaryRate(edge, nowMs), attempts(edge) / multiplierNow(edge));
  const loadAfterStop = (edge: Flow) =>
    Math.min(attempts(edge), withoutRetries(edge) * multiplierAfter(edge));
  const expectedPerSecond = {
    'stop-retries': () => (ordered.length > 0 ? sumOf(byEdge(direct), loadAfterStop) : nowPerSecond),
    protect: () =>
      nowPerSecond - sumOf(byEdge(ordered), (edge) => keptBackByProtect(edge, withoutRetries(edge), nowMs)),
    observe: () => nowPerSecond + totalRate(ordered, 'denied', nowMs),
  }[action]();
  return { nowPerSecond, expectedPerSecond, withoutRetriesPerSecond: sumOf(byEdge(direct), withoutRetries) };
}

/** Successful attempts a second that the order would take away: those that it stops × the share that succeed. */
function successesLost({ action }: OrderScope, direct: Flow[], ordered: Flow[], nowMs: number): number {
  if (action === 'observe') return 0;
  // The five-second average may include successes from before the fault, so in an outage only the latest attempts
  // count.
  const isOutage = direct.some(isDownNow);
  const succeeding = ordered.filter((flow) => (isOutage ? failuresInARow(flow) === 0 : !isDownNow(flow)));
  return sumOf(succeeding, (flow) => {
    const rate = recentRates(flow, nowMs);
    const stopped = rate(action === 'protect' ? 'wouldDeny' : 'retries');
    return rate('attempts') > 0 ? stopped * (1 - rate('failures') / rate('attempts')) : 0;
  });
}

function isDownNow(flow: Flow): boolean {
  return isDown({ failures: failuresInARow(flow), successes: 0 });
}

/**
 * The attempts a second that `protect` would stop. If the dependency is down, that is at least all the retries to it.
 * The agents' `would_deny` marks alone give too few, since their average includes the fault's first moments, when
 * nothing is denied yet.
 */
function keptBackByProtect(flow: Flow, withoutRetries: number, nowMs: number): number {
  const rate = recentRates(flow, nowMs);
  return Math.max(rate('wouldDeny'), isDownNow(flow) ? rate('attempts') - withoutRetries : 0);
}

/**
 * How much retries multiply an edge's load: its own attempts per call × the mean multiplier of the edges above it,
 * weighted by their ordinary rates. An edge whose retries are `stopped` makes one attempt per call.
 */
function multipliers(stopped: Flow[], flows: Flow[], nowMs: number): (edge: Flow) => number {
  const stoppedEdges = new Set(stopped.map(edgeKey));
  const [above, flowsOf] = [flowsAbove(flows), groupBy(flows, edgeKey)];
  const factors = new Map<string, number>();
  const ordinary = (edge: Flow) => ordinaryRate(edge, nowMs);
  const factorOf = (edge: Flow): number => {
    const key = edgeKey(edge);
    const known = factors.get(key);
    if (known !== undefined) return known;
    // Set before the recursion, so that a cycle of calls ends with a factor of 1.
    factors.set(key, 1);
    const rate = recentRates(edge, nowMs);
    const calls = rate('attempts') - rate('retries');
    const own = stoppedEdges.has(key) || calls <= 0 ? 1 : rate('attempts') / calls;
    const uppers = byEdge([...new Set(flowsOf.get(key)?.flatMap(({ id }) => above.get(id) ?? []))]);
    const weight = sumOf(uppers, ordinary);
    const factor =
      own * (weight > 0 ? sumOf(uppers, (upper) => ordinary(upper) * factorOf(upper)) / weight : 1);
    factors.set(key, factor);
    return factor;
  };
  return factorOf;
}

/** `peak` is the amplification that the incident shows. If it is above the present one, the sentence gives both. */
function loadEffect(
  { action, dependency }: OrderScope,
  load: OrderPreview['load'],
  peak: number | null,
): string {
  if (!load) return `No recent spans show calls to ${dependency}, so the effect on its load is unknown.`;
  const { nowPerSecond, expectedPerSecond, withoutRetriesPerSecond } = load;
  const [now, expected] = [formatCount(nowPerSecond), formatCount(expectedPerSecond)];
  const rate = `${counted(expectedPerSecond, 'attempt')} a second`;
  if (now === expected) return `Load on ${dependency} should stay at about ${rate}.`;
  if (action === 'observe')
    return `Load on ${dependency} should rise from ${now} to at least ${rate}, and more if retries multiply.`;
  const times = (perSecond: number) => formatTimes(perSecond / withoutRetriesPerSecond);
  const atPeak =
    peak !== null &&
    peak > nowPerSecond / withoutRetriesPerSecond &&
    formatTimes(peak) !== times(nowPerSecond)
      ? ` (${formatTimes(peak)} at the incident's peak)`
      : '';
  const relative =
    withoutRetriesPerSecond > 0
      ? `: from ${times(nowPerSecond)} its load without retries now${atPeak} to ${times(expectedPerSecond)}`
      : '';
  return `Load on ${dependency} should fall from ${now} to about ${rate}${action === 'protect' ? ' or less' : ''}${relative}.`;
}

function usersEffect({ action }: OrderScope, users: OrderPreview['users']): string {
  if (action === 'observe')
    return 'Nothing will be held or denied: the application retries as it was written to.';
  const otherwise =
    action === 'protect'
      ? 'While the dependency fails, most calls get its latest failure without being sent.'
      : 'First attempts still go, but until the order ends no failed one is tried again.';
  if (!users) return `No recent spans show how many users a retry saves. ${otherwise}`;
  const { requestsPerSecond, wouldFailPerSecond } = users;
  if (wouldFailPerSecond === 0)
    return `No user is being saved by the attempts that this takes away. ${otherwise}`;
  const share = formatShare(wouldFailPerSecond / requestsPerSecond);
  return `Retries are saving users: about ${formatCount(wouldFailPerSecond)} more requests a second (${share} of all) would fail. ${otherwise}`;
}

function warningsOf(
  { dependency, service }: OrderScope,
  hops: OrderPreview['hops'],
  concerned: Member[],
  flows: Flow[],
): string[] {
  const warnings: string[] = [];
  const isReported = concerned.some(({ report }) =>
    report?.dependencies.some(({ name }) => name === dependency),
  );
  if (hops.length === 0 && !isReported) {
    const callees = new Set(
      flows.filter(({ caller }) => !service || caller === service).map(({ callee }) => callee),
    );
    const meant = nearest(dependency, [...callees]);
    warnings.push(
      `Neither spans nor agents show ${service ?? 'any service'} calling ${dependency}.${meant ? ` Did you mean ${meant}?` : ''}`,
    );
  }
  const unreached = new Set<string>();
  for (const hop of hops.filter(({ instances }) => instances === 0)) {
    const { caller, callee } = hop;
    const agent = concerned.find(({ names }) => names.includes(caller));
    const beyond = beyondAgents(hop, flows);
    if (beyond) {
      const deed =
        beyond === 'outside'
          ? `Clients outside the traces retry at ${callee}`
          : `${caller} delivers failed messages to ${callee} again`;
      if (hop.retriesPerSecond > 0) warnings.push(`${deed}, which no order stops.`);
    } else if (!agent) unreached.add(caller);
    else warnings.push(OBSTACLES[obstacleTo(agent, hop) ?? 'unknown-address'](hop));
  }
  if (unreached.size > 0)
    warnings.push(`No agent of ${formatList([...unreached])} is connected, so nothing changes there.`);
  else if (concerned.length === 0)
    warnings.push('No connected agent is concerned. One that connects later will obey.');
  return warnings;
}
