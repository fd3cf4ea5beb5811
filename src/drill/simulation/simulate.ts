/** Runs one variant of a topology on a virtual clock, and scores it as a real run is scored. */
import type { AgentSettings } from '../../agent/config/settings.js';
import { UsageError } from '../../conventions/usage-error.js';
import { seededRandom } from '../random.js';
import { newAgent } from './agents.js';
import { NETWORK_MS, type World } from './model.js';
import { type RunScore, scoreRun } from './scoring.js';
import { SimulatedService } from './service.js';
import type { EventSpec, Topology } from './topology.js';
import { sendUsers } from './users.js';
import { VirtualClock } from './virtual-clock.js';

export interface Variant {
  name: string;
  agent?: AgentSettings | undefined;
  only?: string[] | undefined;
  shared?: boolean;
  events?: EventSpec[];
}

export interface VariantResult extends RunScore {
  name: string;
  /** Requests on all edges. */
  attempts: number;
}

const MOST_ATTEMPTS = 10_000_000;

export function simulate(topology: Topology, variant: Variant, seed: number): VariantResult {
  const clock = new VirtualClock();
  const services = new Map<string, SimulatedService>();
  let attempts = 0;
  const world: World = {
    clock,
    random: seededRandom(seed),
    send(name, request) {
      if (++attempts > MOST_ATTEMPTS)
        throw new UsageError(
          `"${variant.name}" makes over ten million attempts. Lower users.perSecond, or shorten duration.`,
        );
      clock.after(NETWORK_MS, () => services.get(name)?.receive(request));
    },
  };
  for (const [name, spec] of Object.entries(topology.services)) {
    const settings = variant.only?.includes(name) === false ? undefined : variant.agent;
    const create = () => (settings ? newAgent(settings, topology, world) : () => undefined);
    const shared = variant.shared ? create() : undefined;
    services.set(name, new SimulatedService(world, spec, () => shared ?? create()));
  }
  for (const event of [...topology.events, ...(variant.events ?? [])])
    clock.after(event.at, () => services.get(event.service)?.begin(event));

  const users = sendUsers(topology, world, seed);
  clock.runUntil(topology.duration + topology.users.timeout);
  const scored = scoreRun(topology, users, (name) => services.get(name)?.arrivalsMs ?? []);
  return { name: variant.name, attempts, ...scored };
}
