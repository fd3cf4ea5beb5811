/** The host that a URL names, and whether that is this machine. */
import { BlockList, isIP } from 'node:net';

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

/** The host as `listen` and `connect` take it, without an IPv6 address's brackets. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, '');
}

/** No name is looked up: one that resolves to loopback now could resolve elsewhere when the drill connects. */
export function isLoopback(url: URL): boolean {
  const host = hostOf(url).toLowerCase();
  const family = isIP(host);
  return family ? LOOPBACK.check(host, family === 4 ? 'ipv4' : 'ipv6') : host === 'localhost';
}
