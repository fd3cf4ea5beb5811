/** The host that a URL names, and whether that is this machine. */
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
