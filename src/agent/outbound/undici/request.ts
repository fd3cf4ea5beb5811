// Reads the options that undici's dispatchers take.
import type { EventEmitter } from 'node:events';
import { type ParsedUrlQueryInput, stringify } from 'node:querystring';
import { addressOf, type Body, type HttpRequest, pairsOf } from '../http/request.js';

export interface DispatchOptions {
  readonly origin?: string | URL;
  readonly path: string;
  readonly method: string;
  query?: object;
  headers?: unknown;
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

/**
 * A copy that can carry a mark, and reads like the original: a spread finds the same fields, and any other, such as
 * a class's getter or an inherited default, is read from the original once, when it is first asked for.
 */
export function copyOptions<Options extends object>(options: Options): Options {
  const isPlain =
    Object.getPrototypeOf(options) === Object.prototype &&
    Object.getOwnPropertyNames(options).length === Object.keys(options).length;
  if (isPlain) return { ...options };
  const read = new Map<PropertyKey, unknown>();
  const get = (_: object, key: PropertyKey) => {
    if (!read.has(key)) read.set(key, Reflect.get(options, key));
    return read.get(key);
  };
  return Object.setPrototypeOf({ ...options }, new Proxy({}, { get, has: (_, key) => key in options }));
}

/** undici would have read these by now, so the application is free to change them while its request is held. */
export function keepWhileHeld(options: DispatchOptions): void {
  const { query, headers } = options;
  if (query && typeof query === 'object') options.query = { ...query };
  if (Array.isArray(headers)) options.headers = [...headers];
  else if (typeof headers === 'object' && headers !== null)
    options.headers = Symbol.iterator in headers ? new Set(headers as Iterable<unknown>) : { ...headers };
}

/** Undefined for what is left to undici: tunnels, upgrades and options that it will refuse. */
export function readRequest(
  dispatcher: object,
  options: DispatchOptions,
): (HttpRequest & { readonly origin: string }) | undefined {
  const { origin, method, path, query, body } = options;
  if (typeof method !== 'string' || typeof path !== 'string' || method === 'CONNECT' || options.upgrade)
    return undefined;
  // A request to a forward proxy names its true destination in its path.
  const target = !path.startsWith('/') && URL.canParse(path) ? new URL(path) : undefined;
  const url =
    target ?? originOf(dispatcher) ?? (URL.canParse(String(origin)) ? new URL(String(origin)) : undefined);
  if (!url) return undefined;
  const ownPath = target ? target.pathname + target.search : path;
  const headers = new Map<string, string>();
  for (const pair of entriesOf(options.headers))
    if (Array.isArray(pair) && isText(pair[1])) headers.set(String(pair[0]).toLowerCase(), String(pair[1]));
  return {
    client: 'undici',
    method: method.toUpperCase(),
    ...addressOf(url),
    origin: url.origin,
    path: query ? `${ownPath}?${stringify(query as ParsedUrlQueryInput)}` : ownPath,
    header: (name) => headers.get(name),
    headers: () => headers,
    body: (): Body =>
      body == null ? null : typeof body === 'string' || body instanceof Uint8Array ? body : undefined,
  };
}

/** undici skips or refuses any other value. */
function isText(value: unknown): boolean {
  return Array.isArray(value) ? value.every(isText) : value !== undefined && Object(value) !== value;
}

/** An iterable of the application's own making may be good for one reading only, and that one is undici's. */
function entriesOf(headers: unknown): Iterable<unknown> {
  if (typeof headers !== 'object' || headers === null) return [];
  if (Array.isArray(headers)) return pairsOf(headers);
  if (!(Symbol.iterator in headers)) return Object.entries(headers);
  return 'has' in headers ? (headers as Iterable<unknown>) : [];
}
