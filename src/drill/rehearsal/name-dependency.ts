/** During a drill, callers know the dependency by the proxy's address. A report names the dependency itself. */
import { hostname, networkInterfaces } from 'node:os';
import { hostOf, isLoopback } from '../addresses.js';
import type { Traces } from './result.js';

export function nameDependency(traces: Traces, proxy: URL, dependency: string): Traces {
  const callees = [
    ...traces.chains.flatMap(({ path }) => path),
    ...traces.findings.map(({ callee }) => callee),
  ];
  const aliases = new Set(callees.filter((name) => isAddressOf(proxy, name)));
  // Findings are sentences, so the name is replaced wherever it stands as a whole word.
  const rename = (_key: string, value: unknown) =>
    typeof value === 'string'
      ? value.replace(/(?:\[[\da-f:]+\]|[\w.-]+):\d+/gi, (name) => (aliases.has(name) ? dependency : name))
      : value;
  return JSON.parse(JSON.stringify(traces), rename) as Traces;
}

function isAddressOf(proxy: URL, name: string): boolean {
  const url = URL.parse(`tcp://${name}`);
  if (url?.port !== proxy.port) return false;
  if (!['0.0.0.0', '::'].includes(hostOf(proxy)))
    return url.hostname === proxy.hostname || (isLoopback(url) && isLoopback(proxy));
  const own = Object.values(networkInterfaces()).flatMap((each) => each?.map(({ address }) => address) ?? []);
  return isLoopback(url) || [...own, hostname(), 'host.docker.internal'].includes(hostOf(url));
}
