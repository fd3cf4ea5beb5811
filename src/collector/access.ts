/** Who may send spans and who may read. Both transports ask here. */
import { createHash, timingSafeEqual } from 'node:crypto';
import { BlockList, isIP } from 'node:net';
import { SetupError } from './setup-error.js';

const TOKEN_VARIABLES = { ingest: 'STORMGAUGE_INGEST_TOKEN', read: 'STORMGAUGE_READ_TOKEN' } as const;
export type Right = keyof typeof TOKEN_VARIABLES;

export interface AccessOptions {
  /** The address that the collector listens on. */
  host: string;
  env: NodeJS.ProcessEnv;
  allowUnauthenticated: boolean;
  /** Names besides loopback's own by which clients reach us. Giving any turns the check on beyond loopback too. */
  allowedHosts: string[];
  externalUrl?: string;
}

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

export class Access {
  readonly loopback: boolean;
  private readonly digests: Partial<Record<Right, Buffer>> = {};
  /** Null if any will do. */
  private readonly hosts: Set<string> | null;

  constructor({ host, env, allowUnauthenticated, allowedHosts, externalUrl }: AccessOptions) {
    this.loopback = isLoopback(host);
    const hosts = externalUrl ? [...allowedHosts, new URL(externalUrl).host] : allowedHosts;
    this.hosts = this.loopback || allowedHosts.length > 0 ? new Set(hosts.map(nameIn)) : null;
    const unset: string[] = [];
    for (const right of ['ingest', 'read'] as const) {
      const token = env[TOKEN_VARIABLES[right]]?.trim();
      if (token) this.digests[right] = digestOf(token);
      else unset.push(TOKEN_VARIABLES[right]);
    }
    if (!this.loopback && unset.length > 0 && !allowUnauthenticated)
      throw new SetupError(
        `${host} is open to other machines, so the collector needs a token for each kind of access. ` +
          `Set ${unset.join(' and ')}, or pass --allow-unauthenticated if the network is trusted.`,
      );
  }

  requires(right: Right): boolean {
    return right in this.digests;
  }

  grants(right: Right, authorization: string | undefined): boolean {
    const expected = this.digests[right];
    return !expected || timingSafeEqual(expected, digestOf(tokenIn(authorization ?? '')));
  }

  /**
   * A web page can point its own name at 127.0.0.1 and then read us as its own origin; the name
   * shows in `Host`. Returns why this one is refused, or null.
   */
  hostProblem(header: string | undefined): string | null {
    if (!this.hosts || header === undefined) return null;
    const name = nameIn(header);
    if (name === '127.0.0.1' || name === '0.0.0.0' || this.hosts.has(name) || isLoopback(name)) return null;
    return "This collector does not know the request's Host. If the name is yours, add it to allowedHosts.";
  }
}

function isLoopback(host: string): boolean {
  const family = isIP(host);
  return family ? LOOPBACK.check(host, family === 6 ? 'ipv6' : 'ipv4') : host.toLowerCase() === 'localhost';
}

function nameIn(authority: string): string {
  return authority
    .toLowerCase()
    .replace(/\.?(:\d*)?$/, '')
    .replace(/^\[(.*)\]$/, '$1');
}

/** Programs send a bearer token. A browser sends it as the password of Basic authentication. */
function tokenIn(authorization: string): string {
  const [, scheme = '', credentials = ''] = /^(bearer|basic) +(.*)$/i.exec(authorization) ?? [];
  if (scheme.toLowerCase() !== 'basic') return credentials;
  const pair = Buffer.from(credentials, 'base64').toString();
  return pair.slice(pair.indexOf(':') + 1);
}

function digestOf(token: string): Buffer {
  return createHash('sha256').update(token).digest();
}
