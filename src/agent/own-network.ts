// Cooperation headers go only to the user's own services, never to third parties.
import { isIP } from 'node:net';
import type { HeaderReader } from '../policy/classification.js';

const PRIVATE_IPV4 =
  /^(?:127\.|10\.|192\.168\.|172\.(?:1[6-9]|2\d|3[01])\.|100\.(?:6[4-9]|[7-9]\d|1[01]\d|12[0-7])\.)/;
const PRIVATE_IPV6 = /^(?:::1$|f[cd][0-9a-f]{2}:|fe[89ab][0-9a-f]:)/;
const CLUSTER_NAME = /\.(?:localhost|local|internal|svc|consul|home\.arpa)$/;

/** Loopback and private addresses, names without a dot, and cluster names. */
export function isPrivateHost(name: string): boolean {
  const host = name.toLowerCase().replace(/^\[?(?:::ffff:(?=\d+\.))?|[\].]$/g, '');
  if (host.startsWith('/')) return true;
  if (host.includes(':')) return PRIVATE_IPV6.test(host);
  if (/^[\d.]+$/.test(host)) return PRIVATE_IPV4.test(host);
  return !host.includes('.') || CLUSTER_NAME.test(host);
}

/** Where proxies and CDNs name the client that they speak for. */
const CLIENT_HEADERS = [
  'x-forwarded-for',
  'x-real-ip',
  'x-envoy-external-address',
  'cf-connecting-ip',
  'true-client-ip',
];

/** A load balancer has a private address too, so every address that it says it forwarded for must be private. */
export function isOwnCaller(peer: string | undefined, header: HeaderReader): boolean {
  const forwarded = Array.from(
    header('forwarded')?.matchAll(/\bfor="?([^";,]*)/gi) ?? [],
    ([, name = '']) => name,
  );
  const clients = [...CLIENT_HEADERS.flatMap((name) => header(name)?.split(',') ?? []), ...forwarded];
  return isPrivateHost(peer ?? '') && clients.every(isPrivateAddress);
}

/** `unknown`, or a name that a proxy made up to hide its client, is not private. */
function isPrivateAddress(text: string): boolean {
  const address = text.trim().replace(/^\[(.*)\](?::\d+)?$|^([\d.]+):\d+$/, '$1$2');
  return isIP(address) !== 0 && isPrivateHost(address);
}
