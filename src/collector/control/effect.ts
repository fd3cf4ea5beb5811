/** What an order really does: who has applied it, which callers it does not reach and why, and the load before and now. */
import type { Flow } from '../../analysis/activity.js';
import { edgeKey } from '../../analysis/edge.js';
import { counted, formatCount } from '../../conventions/format.js';
import type { Order, OrderHop, OrderRecord, UnreachedCaller } from './api-types.js';
import { summaryOf } from './audit.js';
import type { Member } from './member.js';
import { leaseIdOf, lifts } from './offer.js';
import { lastGivenAtMs, statusOf } from './orders.js';
import { beyondAgents, concerns, obstacleTo } from './reach.js';
import { flowsOn, totalRate } from './traffic.js';

type Reason = UnreachedCaller['reason'];
type Ends = Pick<OrderHop, 'caller' | 'callee'>;

/**
 * For this long after an order, the rates still show the time before it: they cover five seconds, and spans take about
 * as long again to arrive.
 */
const SHOWS_IN_RATES_MS = 12_000;
/** If this share of a caller's attempts are still retries, the order has not stopped it, whatever its agents report. */
const STILL_RETRYING_SHARE = 0.2;

const REASONS: Record<Reason, (callee: string) => string> = {
  'no-agent': () => 'no agent of it is connected to this collector',
  'link-lost': () => 'its agents are no longer connected to this collector',
  'unknown-address': (callee) => `spans do not show at which address it reaches ${callee}`,
  'mode-off': (callee) => `its mode for ${callee} is off`,
  'unseen-client': (callee) => `it reaches ${callee} through a client that the agent cannot read`,
  redelivery: () => 'the queue itself delivers failed messages again, which no order stops',
  outside: () => 'clients outside the traces make these retries, which no order stops',
  overruled: () => 'a later order prevails there',
  'not-applied': () => 'its agent has not confirmed the order',
  'still-retrying': () =>
    'its connected agents obey, so an instance has no agent or the agent does not see its retries',
  'other-service': () => 'the order is for another service',
};

export interface Situation {
  isControlOn: boolean;
  /** The orders that have not ended, oldest first. */
  standing: OrderRecord[];
  members: Member[];
  flows: Flow[];
  nowMs: number;
}

/** The order as the API shows it. */
export function viewOf(record: OrderRecord, situation: Situation): Order {
  const { loadBeforePerSecond = null, hasLapsed, ...order } = record;
  const { isControlOn, standing, members, flows, nowMs } = situation;
  const view = (status: Order['status'], headline: string, nowPerSecond: number | null): Order => {
    const load = { beforePerSecond: loadBeforePerSecond, nowPerSecond };
    const effect = { tone: 'neutral' as const, headline, load: loadSentence(order.dependency, load) };
    const instances = { connected: 0, applied: 0 };
    return { ...order, status, summary: summaryOf(order), instances, load, unreached: [], effect };
  };
  const status = statusOf(record, nowMs);
  if (status !== 'active') return view(status, status === 'lapsed' ? 'Lapsed' : 'Undone', null);

  const nowPerSecond = loadOn(order.dependency, flows, nowMs) ?? null;
  if (!isControlOn) return view('suspended', 'Not in force: control is off', nowPerSecond);
  const overruling = standing.filter(
    (later) => lastGivenAtMs(later) > lastGivenAtMs(order) && overrules(later, order),
  );
  const covering = overruling.find(({ service }) => service === null || service === order.service);
  if (covering)
    return view('resting', `Resting while order ${covering.id} lasts: ${summaryOf(covering)}`, nowPerSecond);

  const concerned = members.filter((member) => member.isConnected(nowMs) && concerns(order, member));
  const obstacleAt = (member: Member, hop: OrderHop | undefined): Reason | undefined => {
    const obstacle = obstacleTo(member, hop ?? { callee: order.dependency });
    if (obstacle) return obstacle;
    if (overruling.some(({ service }) => member.names.includes(service as string))) return 'overruled';
    return member.appliedLeases.includes(leaseIdOf(order)) ? undefined : 'not-applied';
  };
  const applied = concerned.filter((member) => {
    const own = order.hops.filter(({ caller }) => member.names.includes(caller));
    return (own.length > 0 ? own : [undefined]).some((hop) => !obstacleAt(member, hop));
  }).length;
  const unreached = unreachedBy(order, concerned, obstacleAt, situation);

  const active = view('active', '', nowPerSecond);
  const callers = new Set(unreached.map(({ caller }) => caller)).size;
  const headline =
    (concerned.length > 0
      ? `Applied by ${formatCount(applied)} of ${counted(concerned.length, 'instance')}`
      : 'No connected instance to apply it') +
    (callers > 0 ? `; ${counted(callers, 'caller')} not reached` : '');
  const tone = applied > 0 && applied === concerned.length && callers === 0 ? 'good' : 'warning';
  return {
    ...active,
    instances: { connected: concerned.length, applied },
    unreached,
    effect: { ...active.effect, tone, headline },
  };
}

/** Attempts a second. Undefined if no recent span shows any. */
export function loadOn(dependency: string, flows: Flow[], nowMs: number): number | undefined {
  const direct = flows.filter(({ callee }) => callee === dependency);
  return totalRate(direct, 'attempts', nowMs) || undefined;
}

/** A later `observe` overrules any other action, and a later `protect` overrules `observe`. */
function overrules(later: OrderRecord, earlier: OrderRecord): boolean {
  const replacesMode = later.action === 'protect' && earlier.action === 'observe';
  return (
    later.action !== earlier.action &&
    (lifts(later, earlier) || (replacesMode && later.dependency === earlier.dependency))
  );
}

function unreachedBy(
  order: OrderRecord,
  concerned: Member[],
  obstacleAt: (member: Member, hop: OrderHop | undefined) => Reason | undefined,
  { members, flows, nowMs }: Situation,
): UnreachedCaller[] {
  const rateOn = (edge: Ends, count: 'attempts' | 'retries') => totalRate(flowsOn(edge, flows), count, nowMs);
  const entry = ({ caller, callee }: Ends, reason: Reason, where = ''): UnreachedCaller => {
    const retriesPerSecond = rateOn({ caller, callee }, 'retries');
    const retries =
      retriesPerSecond > 0 ? ` It makes ${counted(retriesPerSecond, 'retry', 'retries')} a second.` : '';
    const text = `${caller} → ${callee} is not reached${where}: ${REASONS[reason](callee)}.${retries}`;
    return { caller, callee, reason, retriesPerSecond, text };
  };
  const showsInRates = nowMs - lastGivenAtMs(order) >= SHOWS_IN_RATES_MS;

  const onHops = order.hops.flatMap((hop): UnreachedCaller[] => {
    const beyond = beyondAgents(hop, flows);
    if (beyond) return rateOn(hop, 'retries') > 0 ? [entry(hop, beyond)] : [];
    const isOwn = ({ names }: Member) => names.includes(hop.caller);
    const own = concerned.filter(isOwn);
    if (own.length === 0) return [entry(hop, members.some(isOwn) ? 'link-lost' : 'no-agent')];
    const obstacles = own.flatMap((member) => obstacleAt(member, hop) ?? []);
    const where = obstacles.length < own.length ? ` on ${obstacles.length} of ${own.length} instances` : '';
    if (obstacles[0]) return [entry(hop, obstacles[0], where)];
    const isStillRetrying =
      order.action === 'stop-retries' &&
      showsInRates &&
      rateOn(hop, 'retries') > rateOn(hop, 'attempts') * STILL_RETRYING_SHARE;
    return isStillRetrying ? [entry(hop, 'still-retrying', ' in full')] : [];
  });
  // With no spans there are no hops, and an agent's report is all that shows a caller.
  const reported = concerned.flatMap((member) => {
    const reason =
      !order.hops.some(({ caller }) => member.names.includes(caller)) && obstacleAt(member, undefined);
    return reason ? [entry({ caller: member.service, callee: order.dependency }, reason)] : [];
  });
  const others = flows
    .filter(({ caller, callee }) => callee === order.dependency && caller !== (order.service ?? caller))
    .map((flow) => entry(flow, 'other-service'))
    .filter(({ retriesPerSecond }) => order.action !== 'observe' && retriesPerSecond > 0);
  const byEdge = new Map([...onHops, ...reported, ...others].map((each) => [edgeKey(each), each]));
  return [...byEdge.values()].sort((a, b) => b.retriesPerSecond - a.retriesPerSecond);
}

function loadSentence(dependency: string, { beforePerSecond, nowPerSecond }: Order['load']): string | null {
  const rate = (perSecond: number) => `Load on ${dependency}: ${counted(perSecond, 'attempt')} a second`;
  if (beforePerSecond === null) return nowPerSecond === null ? null : `${rate(nowPerSecond)} now.`;
  return `${rate(beforePerSecond)} before the order${nowPerSecond === null ? '' : `, ${formatCount(nowPerSecond)} now`}.`;
}
