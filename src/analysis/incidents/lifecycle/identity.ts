/** Tells whether a fault belongs to an incident. A callee goes by its address until its own spans have named it. */
import type { Incident } from '../../incident.js';
import type { FaultWindow } from '../detect/window.js';
import { LATE_SECONDS } from '../thresholds.js';
import type { Firing } from './states.js';

/**
 * Whether the service is the incident's root cause: the names are equal, or one side's name is an address of the other.
 * Addresses are never compared with each other, since two services behind one gateway share theirs.
 */
export function isAbout(
  { rootCause, addresses }: Incident,
  name: string,
  serviceAddresses?: ReadonlySet<string>,
): boolean {
  return name === rootCause || addresses.includes(name) || (serviceAddresses?.has(rootCause) ?? false);
}

/**
 * Whether a fault is at a service on the incident's path, and so part of it. A service that a storm has made fail may
 * go on failing by itself, as its breaker opens or its queue fills. One that refuses connections, or that began to fail
 * well after the storm's last sign, has a fault of its own.
 */
export function isOnPath(
  { report, upstream, lastSignAtMs }: Firing,
  { fault, failures }: FaultWindow,
): boolean {
  const { root } = fault;
  if (failures.traces.unreachable > failures.traces.sent / 2) return false;
  if (upstream.has(root)) return true;
  const isLater = (root.episode.onsetSecond - 2 * LATE_SECONDS) * 1000 > lastSignAtMs;
  return !isLater && report.incident.edges.some(({ caller }) => caller === root.name);
}

/** Whether the faulty service, or one of its callers, is a caller on one of the incident's edges. */
export function sharesPath({ edges }: Incident, { fault, failures }: FaultWindow): boolean {
  const names = new Set([fault.root.name, ...[...failures.roots.keys()].map(({ edge }) => edge.caller)]);
  return edges.some(({ caller }) => names.has(caller));
}
