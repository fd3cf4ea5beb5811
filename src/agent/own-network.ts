// Cooperation headers go only to the user's own services, never to third parties.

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
