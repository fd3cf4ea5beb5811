// How an HTTP request, from any client, is described to the core: what makes two the same, and retry markers.

import { type HeaderReader, isSafeMethod } from '../../../policy/classification.js';
import { routeOf } from '../../../policy/route.js';
import type { Traits } from '../../../policy/tenants.js';
import { contain } from '../../faults.js';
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
  readonly headers: () => HeaderPairs;
  /** Asked for only after a failure. */
  readonly body: () => Body;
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
export function addable(headers: Record<string, string> | undefined, { header }: HttpRequest) {
  if (!headers) return undefined;
  const isSigned = (name: string) => SIGNATURES.some((each) => header(each)?.toLowerCase().includes(name));
  const isKept = (name: string) => header(name) != null && (name === 'baggage' || isSigned(name));
  if (!Object.keys(headers).some(isKept)) return headers;
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !isKept(name)));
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

function variantOf(
  { method, path, header, headers, body }: HttpRequest,
  isMarked: boolean,
): string | undefined {
  const key = idempotencyKeyOf(header);
  const content = body();
  if (content === undefined && !key && (method === 'POST' || method === 'PATCH')) return undefined;
  // Clients that mark their retries also sign each one afresh.
  const lasting = lastingHeaders(headers()).filter((line) => !isMarked || !line.startsWith('authorization:'));
  const query = lastingQuery(path.slice(withoutQuery(path).length));
  return digestOf([query, lasting, key || !content ? '' : lastingBody(content)]);
}

function withoutQuery(path: string): string {
  const mark = path.indexOf('?');
  return mark < 0 ? path : path.slice(0, mark);
}

/** Only a small JSON body is worth opening for a tenant's id. */
const LARGEST_READ_BODY = 4096;

export function traitsOf({ client, path, header, headers, body }: HttpRequest): Traits {
  const segments = withoutQuery(path);
  const traits: Record<string, unknown> = { $client: client };
  for (const [at, segment] of segments.split('/').entries()) traits[`/${at}`] = segment;
  if (segments !== path)
    for (const [name, value] of new URLSearchParams(path.slice(segments.length))) traits[`?${name}`] = value;
  Object.assign(traits, headerTraits(headers()));
  for (const member of header('baggage')?.split(',') ?? [])
    traits[`baggage ${member.split('=')[0]}`] = member;
  const content = body();
  if (content === null || content?.length === 0) return traits;
  if (!content || content.length > LARGEST_READ_BODY) return { ...traits, $unread: true };
  try {
    const { variables, ...fields } = JSON.parse(Buffer.from(content).toString());
    return { ...traits, ...fields, ...variables };
  } catch {
    return { ...traits, $unread: true };
  }
}

/** The cooperation headers that a request has room for, and can take. */
export function signalsFor(
  { headers }: { headers: Record<string, string> | undefined },
  request: HttpRequest,
) {
  const fitting =
    headers && withinHeaderLimits(headers, request.path.length + sizeOfHeaders(request.headers()));
  return addable(fitting, request);
}

export function identityOf({ method, host, port, path }: HttpRequest): string {
  return `${method} ${host}:${port}${withoutQuery(path)}`;
}

export interface HttpOptions extends Pick<OutboundRequest, 'timeoutMs' | 'unholdable' | 'exempt'> {
  /** It opens a WebSocket, though its headers do not say so yet. */
  readonly isHandshake?: boolean;
}

function describeHttp(request: HttpRequest, frame: Frame, options: HttpOptions | undefined): OutboundRequest {
  const { method, host, port, path } = request;
  const markedAttempt = markedAttemptOf(request.header, frame);
  let variant: string | undefined;
  return {
    host,
    port,
    path,
    route: routeOf(method, path),
    identity: identityOf(request),
    variant: () => (variant ??= variantOf(request, markedAttempt !== undefined)),
    traits: () => traitsOf(request),
    bytes: () => request.body()?.length ?? (Number(request.header('content-length')) || 0),
    write: !isSafeMethod(method),
    markedAttempt,
    timeoutMs: options?.timeoutMs,
    unholdable: options?.unholdable,
    exempt: options?.exempt,
  };
}

function opensStream({ method, header }: HttpRequest): boolean {
  return method === 'GET' && (header('upgrade') != null || header('accept') === 'text/event-stream');
}

/** Undefined means that the request is to go ahead untouched. */
export function beginHttp(request: HttpRequest, frame: Frame, options?: HttpOptions): Try | undefined {
  return contain('begin', () => {
    const isHandshake = options?.isHandshake || opensStream(request);
    return beginTry(describeHttp(request, frame, options), isHandshake ? frameOfHandshake(frame) : frame);
  });
}
