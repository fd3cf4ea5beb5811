/** The fleet as the API shows it: each instance, or their sums by service. */
import { groupBy } from '../../analysis/lists.js';
import type { AgentInstance, AgentsAnswer, FleetService, OrderRecord } from './api-types.js';
import type { Member } from './member.js';
import { IDLE_MS } from './traffic.js';

/** A killed process's last spans arrive within this of its link breaking. Later ones show that it still runs. */
const LAST_SPANS_MS = 1000;

/** `senders` says when each service's latest span arrived. With `service`, only its instances are listed. */
export function agentsOf(
  members: Member[],
  senders: Map<string, number>,
  active: OrderRecord[],
  nowMs: number,
  service?: string,
): Omit<AgentsAnswer, 'outages'> {
  const withAgent = new Set(members.flatMap(({ names }) => names));
  const linked = new Set(members.filter((each) => each.isConnected(nowMs)).map((each) => each.service));
  const stillSends = ({ names, cutOffAtMs, lastSeenAtMs }: Member) => {
    const sinceMs = Math.max(nowMs - IDLE_MS, (cutOffAtMs ?? lastSeenAtMs) + LAST_SPANS_MS);
    return names.some((name) => (senders.get(name) ?? 0) > sinceMs);
  };
  const unlinked = new Set(members.filter((member) => !linked.has(member.service) && stillSends(member)));
  const label = (agent: AgentInstance) => `${agent.service}\0${agent.instance}`;
  return {
    agents: members
      .filter((member) => !member.hasLeft || unlinked.has(member))
      .filter(({ names }) => service === undefined || names.includes(service))
      .map((member) => member.view(active, nowMs))
      .sort((a, b) => (label(a) < label(b) ? -1 : 1)),
    servicesWithoutAgent: [...senders.keys()].filter((name) => !withAgent.has(name)).sort(),
    servicesWithoutLink: [...new Set([...unlinked].map((member) => member.service))].sort(),
  };
}

export function byService({ agents, servicesWithoutLink }: AgentsAnswer): FleetService[] {
  const groups = groupBy(agents, ({ service }) => service);
  return [...groups].map(([service, all]) => {
    const connected = all.filter(({ status }) => status === 'connected');
    const tally = <Item extends object>(itemsOf: (agent: AgentInstance) => Item[]) => {
      const counts = new Map<string, Item & { instances: number }>();
      for (const item of connected.flatMap(itemsOf)) {
        const key = JSON.stringify(item);
        counts.set(key, { ...item, instances: (counts.get(key)?.instances ?? 0) + 1 });
      }
      return [...counts].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, item]) => item);
    };
    return {
      service,
      state:
        connected.length > 0 ? 'connected' : servicesWithoutLink.includes(service) ? 'link-lost' : 'silent',
      connected: connected.length,
      silent: all.length - connected.length,
      versions: tally(({ version }) => (version === null ? [] : [{ version }])),
      modes: tally(({ mode }) => (mode === null ? [] : [{ mode }])),
      dependencies: tally(({ dependencies }) =>
        dependencies.map(({ configuredMode, orderedAs, ...inForce }) => inForce),
      ),
      faults: tally(({ faults }) => faults.map((text) => ({ text }))),
      orders: tally(({ relevantOrders }) => relevantOrders.map((id) => ({ id }))),
      unseenClients: tally(({ unseenClients }) => unseenClients),
    };
  });
}
