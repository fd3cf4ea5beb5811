// How an HTTP request, from any client, is described to the core: what makes two the same, and retry markers.

import { type HeaderReader, isSafeMethod } from '../../../policy/classification.js';
import { routeOf } from '../../../policy/route.js';
import type { Traits } from '../../../policy/tenants.js';
import { reportFault } from '../../faults.js';
import type { Frame } from '../../frame.js';
import { SDK_MARKERS } from '../../sdk-markers.js';
import { sizeOfHeaders, withinHeaderLimits } from '../../telemetry/header-room.js';
import { frameOfHandshake } from '../reconnects.js';
import type { OutboundRequest } from '../request.js';
import { beginTry, type Try } from '../try.js';
import {
  digestOf,
  type HeaderPairs,
  headerTraits,
  lastingBody,
  lastingHeaders,
  lastingQuery,
  shortened,
} from '../variant.js';

/** `null` for no body, and `undefined` for one that cannot be seen whole, such as a stream. */
export type Body = string | Uint8Array | null | undefined;

export interface HttpRequest {
  readonly client: 'fetch' | 'undici' | 'node:http';
  /** Upper case. */
  readonly method: string;
  readonly scheme: 'http' | 'https';
  readonly host: string;
  readonly port: number;
  /** With its query. */
  readonly path: string;
  readonly header: HeaderReader;
  headers(): HeaderPairs;
  /** Asked for only after a failure. */
  body(): Body;
}

export const DEFAULT_PORTS = { http: 80, https: 443 };

export function addressOf({ protocol, hostname, port }: URL): Pick<HttpRequest, 'scheme' | 'host' | 'port'> {
  const scheme = protocol === 'https:' ? 'https' : 'http';
  const host = hostname.startsWith('[') ? hostname.slice(1, -1) : hostname;
  return { scheme, host, port: Number(port) || DEFAULT_PORTS[scheme] };
}

/** Takes names and values in turn. */
export function pairsOf(list: readonly unknown[]): [string, unknown][] {
  return list.flatMap((name, at) => (at % 2 ? [] : [[String(name), list[at + 1]]]));
}

/** Where a request lists the headers that it has signed. */
const SIGNATURES = ['authorization', 'signature', 'signature-input'];
const IDEMPOTENCY_KEYS = ['idempotency-key', 'x-idempotency-key'];

export function idempotencyKeyOf(header: HeaderReader): string | undefined {
  for (const name of IDEMPOTENCY_KEYS) {
    const key = header(name);
    if (key) return key;
  }
  return undefined;
}

/**
 * The agent's headers that may be added to a request. They replace any of the same name, except for `baggage`, which is
 * the application's data, and headers that the request's signature covers, as when a proxy signs all that it passes on.
 */
export function addable(headers: Record<string, string> | undefined, header: HeaderReader) {
  let allowed = headers;
  for (const name in headers) {
    if (header(name) == null || (name !== 'baggage' && !isSigned(name, header))) continue;
    allowed = { ...allowed };
    delete allowed[name];
  }
  return allowed;
}

function isSigned(name: string, header: HeaderReader): boolean {
  return SIGNATURES.some((each) => header(each)?.toLowerCase().includes(name));
}

function markedAttemptOf(header: HeaderReader, frame: Frame): number | undefined {
  for (const { header: name, attemptOf } of SDK_MARKERS) {
    const value = header(name);
    // A proxy passes on its caller's marker, which must not spend this service's budget.
    if (!value || value === frame.scope?.header?.(name)) continue;
    const attempt = attemptOf(value);
    if (Number.isInteger(attempt) && attempt >= 1) return attempt;
  }
  return undefined;
}

function variantOf(request: HttpRequest, isMarked: boolean): string | undefined {
  const { method, path } = request;
  const key = idempotencyKeyOf(request.header);
  const content = request.body();
  if (content === undefined && !key && (method === 'POST' || method === 'PATCH')) return undefined;
  let lines = lastingHeaders(request.headers());
  // Clients that mark their retries also sign each one afresh.
  if (isMarked) lines = lines.filter((line) => !line.startsWith('authorization:'));
  const query = lastingQuery(path.slice(withoutQuery(path).length));
  // No header has a line break, so these are joined without loss. This is much quicker than JSON.
  if (query.length === 0 && (key || !content)) return shortened(`headers\n${lines.join('\n')}`);
  return digestOf([query, lines, key || !content ? '' : lastingBody(content)]);
}

function withoutQuery(path: string): string {
  const mark = path.indexOf('?');
  return mark < 0 ? path : path.slice(0, mark);
}

/** Only a small JSON body is worth opening for a tenant's id. */
const LARGEST_READ_BODY = 4096;

/** The traits' names for the first segments of a path. Building a name for each request would be slow. */
const SEGMENT_NAMES = Array.from({ length: 8 }, (_, at) => `/${at}`);

export function traitsOf(request: HttpRequest): Traits {
  const { path } = request;
  const pathname = withoutQuery(path);
  const traits: Record<string, unknown> = { $client: request.client };
  for (let at = 0, start = pathname.startsWith('/') ? 1 : 0; start <= pathname.length; at++) {
    const slash = pathname.indexOf('/', start);
    const end = slash < 0 ? pathname.length : slash;
    traits[SEGMENT_NAMES[at] ?? `/${at}`] = pathname.slice(start, end);
    start = end + 1;
  }
  if (pathname !== path)
    for (const [name, value] of new URLSearchParams(path.slice(pathname.length))) traits[`?${name}`] = value;
  headerTraits(request.headers(), traits);
  for (const member of request.header('baggage')?.split(',') ?? [])
    traits[`baggage ${member.split('=')[0]}`] = member;
  const content = request.body();
  if (content === null || content?.length === 0) return traits;
  if (!content || content.length > LARGEST_READ_BODY) return { ...traits, $unread: true };
  try {
    const { variables, ...fields } = JSON.parse(Buffer.from(content).toString());
    // The request's own traits come first, and a field of the body, which a user may have written, cannot replace one.
    return { ...traits, ...fields, ...variables, ...traits };
  } catch {
    return { ...traits, $unread: true };
  }
}

/** Those of a try's cooperation headers that fit into its request, and break no signature. */
export function signalsFor(
  { headers }: { headers: Record<string, string> | undefined },
  request: HttpRequest,
) {
  const fitting =
    headers && withinHeaderLimits(headers, request.path.length + sizeOfHeaders(request.headers()));
  return addable(fitting, request.header);
}

export function identityOf({ method, host, port, path }: HttpRequest): string {
  return `${method} ${host}:${port}${withoutQuery(path)}`;
}

export interface HttpOptions extends Pick<OutboundRequest, 'timeoutMs' | 'unholdable' | 'exempt'> {
  /** It opens a WebSocket, though its headers do not say so yet. */
  readonly isHandshake?: boolean;
}

/** An HTTP request in the core's terms. Most of these are needed only once calls fail, and are worked out then. */
class OutboundHttpRequest implements OutboundRequest {
  readonly host: string;
  readonly port: number;
  readonly path: string;
  readonly identity: string;
  readonly write: boolean;
  readonly markedAttempt: number | undefined;
  readonly timeoutMs: number | undefined;
  readonly unholdable: boolean | undefined;
  readonly exempt: boolean | undefined;
  private knownRoute: string | undefined = undefined;
  private knownVariant: string | undefined = undefined;

  constructor(
    private readonly http: HttpRequest,
    frame: Frame,
    options: HttpOptions | undefined,
  ) {
    this.host = http.host;
    this.port = http.port;
    this.path = http.path;
    this.identity = identityOf(http);
    this.write = !isSafeMethod(http.method);
    this.markedAttempt = markedAttemptOf(http.header, frame);
    this.timeoutMs = options?.timeoutMs;
    this.unholdable = options?.unholdable;
    this.exempt = options?.exempt;
  }

  get route(): string {
    this.knownRoute ??= routeOf(this.http.method, this.path);
    return this.knownRoute;
  }

  variant(): string | undefined {
    this.knownVariant ??= variantOf(this.http, this.markedAttempt !== undefined);
    return this.knownVariant;
  }

  traits(): Traits {
    return traitsOf(this.http);
  }

  bytes(): number {
    return this.http.body()?.length ?? (Number(this.http.header('content-length')) || 0);
  }
}

function opensStream({ method, header }: HttpRequest): boolean {
  return method === 'GET' && (header('upgrade') != null || header('accept') === 'text/event-stream');
}

/** Undefined means that the request is to go ahead untouched. */
export function beginHttp(request: HttpRequest, frame: Frame, options?: HttpOptions): Try | undefined {
  try {
    const isHandshake = options?.isHandshake || opensStream(request);
    const described = new OutboundHttpRequest(request, frame, options);
    return beginTry(described, isHandshake ? frameOfHandshake(frame) : frame);
  } catch (error) {
    return reportFault('begin', error);
  }
}
