/** Who may send spans, who may read, and who may change something. Every transport asks here. */
import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { BlockList, isIP } from 'node:net';
import { SetupError } from './setup-error.js';

const TOKEN_VARIABLES = { ingest: 'STORMGAUGE_INGEST_TOKEN', read: 'STORMGAUGE_READ_TOKEN' } as const;
export type Right = keyof typeof TOKEN_VARIABLES;
const CONTROL_VARIABLE = 'STORMGAUGE_CONTROL_TOKEN';
const CONTROL_IS_OFF = `Control is off. Start the collector with ${CONTROL_VARIABLE} set.`;

export interface AccessRefusal {
  status: 401 | 403;
  error: string;
}

export interface AccessOptions {
  /** The address that the collector listens on. */
  host: string;
  env: NodeJS.ProcessEnv;
  allowUnauthenticated?: boolean;
  /** Other names to accept in `Host`. Beyond loopback, `Host` is checked only if there are some. */
  allowedHosts: string[];
  externalUrl?: string;
}

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

export class Access {
  readonly loopback: boolean;
  private readonly digests: Partial<Record<Right, Buffer>> = {};
  private readonly controlDigest: Buffer | undefined;
  /** The names accepted in `Host`, or null if any is. */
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
    const controlToken = env[CONTROL_VARIABLE]?.trim();
    if (!controlToken) return;
    this.controlDigest = digestOf(controlToken);
    for (const right of ['ingest', 'read'] as const)
      if (this.digests[right]?.equals(this.controlDigest))
        throw new SetupError(
          `${CONTROL_VARIABLE} is the same as ${TOKEN_VARIABLES[right]}, so whoever may ${right} could give orders. Give it a value of its own.`,
        );
  }

  get controlEnabled(): boolean {
    return this.controlDigest !== undefined;
  }

  get hasTokens(): boolean {
    return this.controlEnabled || this.requires('read') || this.requires('ingest');
  }

  /** Accepts only a bearer token. A browser sends a saved Basic password by itself, even for another site's page. */
  hasControlToken(authorization = ''): boolean {
    const [, token = ''] = /^bearer +(.*)$/i.exec(authorization) ?? [];
    return !!this.controlDigest && timingSafeEqual(this.controlDigest, digestOf(token));
  }

  /** Why this request may not give or undo an order, or null. */
  orderRefusal(headers: IncomingHttpHeaders): AccessRefusal | null {
    if (isCrossSite(headers)) return CROSS_SITE;
    if (!this.controlEnabled) return { status: 403, error: CONTROL_IS_OFF };
    if (this.hasControlToken(headers.authorization)) return null;
    // A browser takes any 401 to mean that its saved read token is wrong, and signs its user out.
    const status = headers.origin === undefined ? 401 : 403;
    return { status, error: `Send the control token (${CONTROL_VARIABLE}) as a bearer token.` };
  }

  /** Whether acknowledging and silencing need the control token. */
  get changesNeedToken(): boolean {
    return this.hasTokens || !this.loopback;
  }

  /** Why each kind of change is refused whatever the token, or null. */
  get refusals(): { orders: string | null; changes: string | null } {
    const orders = this.controlEnabled ? null : CONTROL_IS_OFF;
    return { orders, changes: this.changesNeedToken ? orders : null };
  }

  /** Why this request may not acknowledge an incident or silence a dependency, or null. */
  changeRefusal(headers: IncomingHttpHeaders): AccessRefusal | null {
    if (this.changesNeedToken) return this.orderRefusal(headers);
    return isCrossSite(headers) ? CROSS_SITE : null;
  }

  requires(right: Right): boolean {
    return right in this.digests;
  }

  grants(right: Right, authorization: string | undefined): boolean {
    const expected = this.digests[right];
    return !expected || timingSafeEqual(expected, digestOf(tokenIn(authorization ?? '')));
  }

  /**
   * Guards against DNS rebinding, in which a web page points its own name at 127.0.0.1 to read the collector as its own
   * origin. That name shows in `Host`. Returns why the header is refused, or null.
   */
  hostProblem(header: string | undefined): string | null {
    if (!this.hosts || header === undefined) return null;
    const name = nameIn(header);
    if (name === '127.0.0.1' || name === '0.0.0.0' || this.hosts.has(name) || isLoopback(name)) return null;
    return "This collector does not know the request's Host. If the name is yours, add it to allowedHosts.";
  }
}

const CROSS_SITE: AccessRefusal = {
  status: 403,
  error: 'A page of another site may not change anything here.',
};

/** Browsers send `Sec-Fetch-Site` only to HTTPS and loopback. Elsewhere `Origin` tells. Programs send neither. */
function isCrossSite({ 'sec-fetch-site': site, origin, host }: IncomingHttpHeaders): boolean {
  if (site) return site !== 'same-origin';
  return origin !== undefined && !(URL.canParse(origin) && new URL(origin).host === host?.toLowerCase());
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
