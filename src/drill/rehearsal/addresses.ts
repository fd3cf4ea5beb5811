/** A drill stays on this machine unless it is told otherwise. */
import { BlockList, isIP } from 'node:net';

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

/** As `listen` and `connect` take it: without an IPv6 address's brackets. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, '');
}

/** Judged by spelling alone, since a name could resolve elsewhere by the time that it is used. */
export function isLoopback(url: URL): boolean {
  const host = hostOf(url).toLowerCase();
  const family = isIP(host);
  return family ? LOOPBACK.check(host, family === 4 ? 'ipv4' : 'ipv6') : host === 'localhost';
}

/** Each as `key (host)`. */
export function remoteAddresses(drill: {
  users: { url: string };
  proxy: { listen: URL; upstream: URL };
  traces?: { listen: URL };
}): string[] {
  const { users, proxy, traces } = drill;
  return Object.entries({
    'users.url': new URL(users.url),
    'proxy.listen': proxy.listen,
    'proxy.upstream': proxy.upstream,
    'traces.listen': traces?.listen,
  }).flatMap(([key, url]) => (url && !isLoopback(url) ? [`${key} (${url.host})`] : []));
}
