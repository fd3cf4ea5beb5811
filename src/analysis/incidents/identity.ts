/** Tells when two names are one dependency. A callee goes by its address until its own spans have named it. */
import type { Incident } from '../incident.js';
import type { Evidence } from './evidence.js';

const IP_ADDRESS = /^(?:[\d.]+|\[?[\da-f]*:[\da-f:]+\]?):(\d+)$/i;

export function isAddress(name: string): boolean {
  return /:\d+$/.test(name);
}

/** `isJustResumed`: the collector has restarted, and has yet to learn again who answers where. */
export function isSameDependency(
  incident: Incident,
  { group, failures }: Evidence,
  isJustResumed: boolean,
): boolean {
  const { name, log } = group.root;
  const { rootCause, edges } = incident;
  if (!isAddress(name) && !isAddress(rootCause)) return false;
  const known = [rootCause, ...incident.addresses];
  const seen = [name, ...log.addresses];
  if (seen.some((address) => known.includes(address))) return true;

  const callers = [...failures.roots.keys()].map(({ edge }) => edge.caller);
  const shared = edges.filter(({ caller }) => callers.includes(caller));
  if (isJustResumed && shared.length > 0) return true;
  // The instances of one dependency differ only in their IP address.
  const portsOf = (addresses: string[]) =>
    addresses.flatMap((address) => IP_ADDRESS.exec(address)?.[1] ?? []);
  const ports = portsOf(known);
  return (
    shared.some(({ callee }) => callee === rootCause) && portsOf(seen).some((port) => ports.includes(port))
  );
}
