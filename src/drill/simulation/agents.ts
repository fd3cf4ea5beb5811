/** Gives a simulated process the guards that the agent would build from a configuration. */
import { matchesAddress, parseMatch } from '../../agent/config/match.js';
import type { AgentSettings } from '../../agent/config/settings.js';
import { Budget } from '../../policy/budget.js';
import { Guard } from '../../policy/guard.js';
import { QueueRoom } from '../../policy/queue.js';
import type { Process, World } from './model.js';
import type { Topology } from './topology.js';

/** Finds a service's entry among the configured dependencies: by name, or else by its address. */
export function dependencyOf(settings: AgentSettings, name: string, topology: Topology) {
  const address = parseMatch(topology.services[name]?.address ?? name);
  return (
    settings.dependencies.find((dependency) => dependency.name === name) ??
    settings.dependencies.find(({ matches }) =>
      matches.some(
        (match) =>
          address &&
          match.pathPrefix === '' &&
          matchesAddress(match, address.host, address.port ?? match.port ?? 80),
      ),
    )
  );
}

export function newAgent(settings: AgentSettings, topology: Topology, world: World): Process['guardFor'] {
  const { clock, random } = world;
  const startedAtMs = clock.nowMs;
  const overallBudget = settings.overallBudget && new Budget(settings.overallBudget, startedAtMs);
  const options = { clock: clock.forPolicy, random, startedAtMs, overallBudget, room: new QueueRoom() };
  const fallback = { mode: settings.mode, policy: settings.defaults };
  const guards = new Map<string, Guard | undefined>();
  return (name) => {
    if (!guards.has(name)) {
      const { mode, policy } = dependencyOf(settings, name, topology) ?? fallback;
      guards.set(name, mode === 'protect' ? new Guard(policy, options) : undefined);
    }
    return guards.get(name);
  };
}
