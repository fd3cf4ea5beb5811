// The collector knows a dependency by the address in its spans. The agent knows it by its name in the file, if any.
import { candidatesAt, parseMatch } from '../config/match.js';
import type { DependencySettings } from '../config/settings.js';

/** The dependencies that a request to this address, or under this name, can belong to. */
export function dependenciesNamed(name: string, configured: readonly DependencySettings[]): string[] {
  const { host, port } = parseMatch(name) ?? {};
  if (host === undefined || port === undefined) return [name];
  const candidates = candidatesAt(configured, host, port);
  // An entry with no path prefix takes every remaining request to this address, so less specific entries get none.
  const last = candidates.findIndex(({ match }) => match.pathPrefix === '');
  const reached = last < 0 ? candidates : candidates.slice(0, last + 1);
  return [name, name.toLowerCase(), ...reached.map((each) => each.configured.name)];
}
