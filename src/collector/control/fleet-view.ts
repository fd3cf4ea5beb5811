/** Sums the instances of each service, so that a fleet of thousands fits on a page. */
import { groupBy } from '../../analysis/lists.js';
import type { AgentInstance, AgentsAnswer, FleetService } from './api-types.js';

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
