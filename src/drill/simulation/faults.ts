/** A topology's events as faults: when each applies, whose load it bears on, and what it is in words. */
import { counted, formatDuration, formatList, formatShare } from '../../conventions/format.js';
import type { Period } from '../periods.js';
import type { EventSpec, Topology } from './topology.js';

export interface SimulatedFault extends Period {
  description: string;
  /** The service whose load is reported. */
  watch: string;
}

/** The events that all variants share, in order of their start. */
export function faultsOf(topology: Topology): SimulatedFault[] {
  return topology.events
    .map((event) => ({
      ...periodOf(event, topology),
      description: describeEvent(event, topology),
      watch: topology.watch ?? serviceUnderLoad(event, topology),
    }))
    .sort((a, b) => a.fromMs - b.fromMs);
}

/**
 * The service whose load the run reports: the first fault's, or the one that fails most, or the end of the longest
 * chain.
 */
export function watchedService(topology: Topology): string {
  const [failing] = Object.entries(topology.services)
    .filter(([, { failures }]) => failures)
    .sort(([, a], [, b]) => (b.failures ?? 0) - (a.failures ?? 0));
  return (
    topology.watch ?? faultsOf(topology)[0]?.watch ?? failing?.[0] ?? deepestFrom(topology.users.to, topology)
  );
}

/**
 * An event that weakens a service is watched there. A cold cache, a rollout or more instances is watched at the
 * end of its chain.
 */
function serviceUnderLoad(event: EventSpec, topology: Topology): string {
  const { service, failures, latency, workers, queue, instances = Number.POSITIVE_INFINITY } = event;
  const weakens =
    [failures, latency, workers, queue].some((change) => change !== undefined) ||
    instances < (topology.services[service]?.instances ?? 1);
  return weakens ? service : deepestFrom(service, topology);
}

function deepestFrom(name: string, { services }: Topology): string {
  let level = [name];
  for (;;) {
    const below = new Set(level.flatMap((caller) => services[caller]?.calls.map(({ to }) => to) ?? []));
    if (below.size === 0) return level[0] ?? name;
    level = [...below];
  }
}

function periodOf({ at, for: forMs, rollout, service }: EventSpec, { services, duration }: Topology): Period {
  const rolloutMs = rollout && ((services[service]?.instances ?? 1) - 1) * rollout.every + rollout.warmup;
  return { fromMs: at, toMs: Math.min(duration, at + (forMs ?? rolloutMs ?? duration)) };
}

export function describeEvent(event: EventSpec, topology: Topology): string {
  const { failures, latency, instances, workers, queue, cacheHits, rollout } = event;
  const { fromMs, toMs } = periodOf(event, topology);
  const changes = [
    failures !== undefined && `fails ${formatShare(failures)} of requests`,
    latency !== undefined && `takes ${formatDuration(latency)} a request`,
    instances !== undefined && `runs ${counted(instances, 'instance')}`,
    workers !== undefined && `has ${counted(workers, 'worker')} an instance`,
    queue !== undefined && `queues at most ${counted(queue, 'request')}`,
    cacheHits !== undefined && `answers ${formatShare(cacheHits)} of requests from its cache`,
    rollout &&
      `replaces an instance every ${formatDuration(rollout.every)}, each taking ${formatDuration(rollout.warmup)} to warm up`,
  ].filter((change) => typeof change === 'string');
  const until = toMs < topology.duration ? formatDuration(toMs) : 'the end';
  return `${event.service} ${formatList(changes)}, from ${formatDuration(fromMs)} to ${until}`;
}
