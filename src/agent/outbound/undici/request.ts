// Reads the options that undici's dispatchers take, and adds headers to a copy of them.
import type { EventEmitter } from 'node:events';
import { type ParsedUrlQueryInput, stringify } from 'node:querystring';
import { addressOf, type Body, type HttpRequest, pairsOf } from '../http/request.js';

export interface DispatchOptions {
  readonly origin?: string | URL;
  readonly path: string;
  readonly method: string;
  readonly query?: object;
  readonly headers?: unknown;
  readonly body?: unknown;
  readonly upgrade?: unknown;
  readonly signal?: AbortSignal | Partial<EventEmitter> | null;
  readonly headersTimeout?: number | null;
}

const origins = new WeakMap<object, URL | undefined>();

/** A Pool or a Client keeps its origin under a private symbol. An Agent has none. */
function originOf(dispatcher: object): URL | undefined {
  if (!origins.has(dispatcher)) {
    const key = Object.getOwnPropertySymbols(dispatcher).find(({ description }) => description === 'url');
    origins.set(dispatcher, key && Reflect.get(dispatcher, key));
  }
  return origins.get(dispatcher);
}

/** Undefined for what is left to undici: tunnels, upgrades and options that it will refuse. */
export function readRequest(dispatcher: object, options: DispatchOptions): HttpRequest | undefined {
  const { origin, method, path, query, body } = options;
  if (typeof method !== 'string' || typeof path !== 'string' || method === 'CONNECT' || options.upgrade)
    return undefined;
  // A request to a forward proxy names its true destination in its path.
  const target = !path.startsWith('/') && URL.canParse(path) ? new URL(path) : undefined;
  const url =
    target ?? originOf(dispatcher) ?? (URL.canParse(String(origin)) ? new URL(String(origin)) : undefined);
  if (!url) return undefined;
  const ownPath = target ? target.pathname + target.search : path;
  const headers = new Map(
    entriesOf(options.headers).map(([name, value]) => [String(name).toLowerCase(), value]),
  );
  return {
    method: method.toUpperCase(),
    ...addressOf(url),
    path: query ? `${ownPath}?${stringify(query as ParsedUrlQueryInput)}` : ownPath,
    header: (name) => headers.get(name)?.toString(),
    headers: () => headers,
    body: (): Body =>
      body == null ? null : typeof body === 'string' || body instanceof Uint8Array ? body : undefined,
  };
}

/** An iterator that can be read only once is left for undici to read. */
const isReadOnce = (headers: unknown) => typeof (headers as Iterator<unknown>)?.next === 'function';

function entriesOf(headers: unknown): unknown[][] {
  if (typeof headers !== 'object' || headers === null || isReadOnce(headers)) return [];
  if (Array.isArray(headers)) return pairsOf(headers);
  return Symbol.iterator in headers ? [...(headers as Iterable<unknown[]>)] : Object.entries(headers);
}

/** Keeps the form that the headers came in, which dispatchers further down depend on. */
export function withHeaders(headers: unknown, added: Record<string, string>): unknown {
  if (headers == null) return added;
  if (typeof headers !== 'object' || isReadOnce(headers)) return headers;
  const kept = entriesOf(headers).filter(([name]) => !Object.hasOwn(added, String(name).toLowerCase()));
  const pairs = [...kept, ...Object.entries(added)];
  if (Array.isArray(headers)) return pairs.flat();
  return Symbol.iterator in headers ? new Set(pairs) : Object.fromEntries(pairs);
}
