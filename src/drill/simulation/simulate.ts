/** Runs one variant of a topology on a virtual clock, and scores it as a real run is scored. */
import type { AgentSettings } from '../../agent/config/settings.js';
import { userTimesMs } from '../load.js';
import { seededRandom } from '../random.js';
import { type Score, score, type UserResult } from '../score.js';
import { newAgent } from './agents.js';
import { NETWORK_MS, type Request, type World } from './model.js';
import { Service } from './service.js';
import { Timeline } from './timeline.js';
import type { EventSpec, Topology } from './topology.js';

export interface Variant {
  name: string;
  agent?: AgentSettings | undefined;
  only?: string[] | undefined;
  shared?: boolean;
  events?: EventSpec[];
}

export interface VariantResult extends Score {
  name: string;
  /** Requests on all edges. */
  attempts: number;
}

export class SimulationTooLarge extends Error {}

const MOST_ATTEMPTS = 10_000_000;

export function watchedService(topology: Topology): string {
  return topology.watch ?? Object.keys(topology.services).at(-1) ?? '';
}

/** From the first event that all variants share, to the end of the last. */
export function faultOf({ events, services, duration }: Topology): { startMs: number; endMs: number } | null {
  if (events.length === 0) return null;
  const endOf = ({ at, for: forMs, rollout, service }: EventSpec) =>
    at +
    (forMs ??
      (rollout ? ((services[service]?.instances ?? 1) - 1) * rollout.every + rollout.warmup : duration));
  return {
    startMs: Math.min(...events.map(({ at }) => at)),
    endMs: Math.min(duration, Math.max(...events.map(endOf))),
  };
}

export function simulate(topology: Topology, variant: Variant, seed: number): VariantResult {
  const timeline = new Timeline();
  const services = new Map<string, Service>();
  let attempts = 0;
  const world: World = {
    timeline,
    random: seededRandom(seed),
    send(name, request) {
      if (++attempts > MOST_ATTEMPTS)
        throw new SimulationTooLarge(
          `"${variant.name}" makes over ten million attempts. Lower users.perSecond, or shorten duration.`,
        );
      timeline.after(NETWORK_MS, () => services.get(name)?.receive(request));
    },
  };
  for (const [name, spec] of Object.entries(topology.services)) {
    const settings = variant.only?.includes(name) === false ? undefined : variant.agent;
    const create = () => (settings ? newAgent(settings, topology, world) : () => undefined);
    const shared = variant.shared ? create() : undefined;
    services.set(name, new Service(world, spec, () => shared ?? create()));
  }
  for (const event of [...topology.events, ...(variant.events ?? [])])
    timeline.after(event.at, () => services.get(event.service)?.begin(event));

  const users = sendUsers(topology, world, seed);
  timeline.runUntil(topology.duration + topology.users.timeout);
  const arrivalsMs = services.get(watchedService(topology))?.arrivalsMs ?? [];
  const run = { startMs: 0, endMs: topology.duration };
  const fault = faultOf(topology) ?? run;
  const scored = score({ users, arrivalsMs, ...run, faultStartMs: fault.startMs, faultEndMs: fault.endMs });
  return { name: variant.name, attempts, ...scored };
}

/** The results fill in as the timeline runs. */
function sendUsers(topology: Topology, world: World, seed: number): UserResult[] {
  const { timeline } = world;
  const { to, timeout } = topology.users;
  return arrivalTimesMs(topology, seed).map((startMs) => {
    const user = { startMs, durationMs: timeout, ok: false };
    timeline.after(startMs, () => {
      const request: Request = {
        timeoutMs: Number.POSITIVE_INFINITY,
        insideRetry: false,
        callerLeft: false,
        answer({ kind }) {
          if (request.callerLeft) return;
          user.ok = kind === 'success';
          user.durationMs = timeline.nowMs + NETWORK_MS - startMs;
        },
      };
      world.send(to, request);
      timeline.after(timeout, () => {
        request.callerLeft = true;
      });
    });
    return user;
  });
}

/** They have a random source of their own, so that every variant meets the same users. */
function arrivalTimesMs({ users, duration }: Topology, seed: number): number[] {
  const random = seededRandom(~seed);
  const steady =
    users.perSecond > 0 ? userTimesMs([{ perSecond: users.perSecond, durationMs: duration }], seed) : [];
  const times = users.arrivals === 'steady' ? steady : steady.map(() => random() * duration);
  return times.concat(users.burst ? new Array<number>(users.burst.count).fill(users.burst.at) : []);
}
