// Reads the arguments of `fetch` without building a Request, which is slow and would use up a body.
import { onAbort } from '../../../policy/abort.js';
import type { HeaderReader } from '../../../policy/classification.js';
import { type Frame, scopeOf } from '../../frame.js';
import { clearTimeout, setTimeout } from '../../real-timers.js';
import type { Body, HttpRequest } from '../http/request.js';
import type { HeaderPairs } from '../variant.js';
import { type FetchUrl, readUrl } from './url.js';

export type FetchArguments = [input: string | URL | Request, init?: RequestInit | undefined];

/** A Request's body can be compared only by reading a copy, which is not worth it for a large one. */
const LARGEST_COPY_BYTES = 64 * 1024;
const LONGEST_COPY_MS = 10;

/** Undefined for what the agent leaves to `fetch`: other schemes, a bad URL, a signal that has already aborted. */
export function readFetch(args: FetchArguments, frame: Frame): FetchRequest | undefined {
  const { 0: input, 1: init } = args;
  const base = typeof input === 'object' && input instanceof Request ? input : undefined;
  const url = base ? base.url : textOf(input);
  const target = readUrl(url);
  if (!target) return undefined;
  const signal = (init?.signal === undefined ? base?.signal : init.signal) ?? undefined;
  return signal?.aborted ? undefined : new FetchRequest(args, url, target, base, signal, frame);
}

/** Empty for what cannot be made into text, which is the application's mistake and no fault of the agent's. */
function textOf(input: unknown): string {
  try {
    return `${input}`;
  } catch {
    return '';
  }
}

export class FetchRequest implements HttpRequest {
  readonly client = 'fetch';
  readonly method: string;
  readonly scheme: 'http' | 'https';
  readonly host: string;
  readonly port: number;
  readonly path: string;
  readonly header: HeaderReader;
  /** Settles when a copy of a Request's body has been read, or given up on. */
  readonly bodyRead: Promise<void> | undefined;
  private given: Headers | Map<string, string> | undefined;
  private copiedBody: Uint8Array | undefined;
  private isKept = false;

  constructor(
    public args: FetchArguments,
    /** As the application wrote it. */
    readonly url: string,
    { address, path }: FetchUrl,
    readonly base: Request | undefined,
    readonly signal: AbortSignal | undefined,
    frame: Frame,
  ) {
    const init = args[1];
    this.method = String(init?.method ?? base?.method ?? 'GET').toUpperCase();
    this.scheme = address.scheme;
    this.host = address.host;
    this.port = address.port;
    this.path = path;
    this.given = readHeaders(init?.headers ?? base?.headers);
    // V8 puts a function that is written straight into a property, or a class field, in the old generation. There it
    // would keep this request, and its body, alive until a full collection.
    const header = (name: string) => this.given?.get(name);
    this.header = header;
    if (base?.body && init?.body == null && !base.bodyUsed && !base.body.locked && scopeOf(frame))
      this.bodyRead = this.copyBody(base.clone());
  }

  get origin(): string {
    return new URL(this.url).origin;
  }

  headers(): HeaderPairs {
    return this.given ?? [];
  }

  body(): Body {
    const body = this.args[1]?.body;
    if (body == null) return this.base?.body ? this.copiedBody : null;
    if (typeof body === 'string' || body instanceof URLSearchParams) return String(body);
    if (ArrayBuffer.isView(body)) return new Uint8Array(body.buffer, body.byteOffset, body.byteLength);
    if (body instanceof FormData) return outlineOf(body);
    if (body instanceof Blob) return idOf(body);
    return body instanceof ArrayBuffer ? new Uint8Array(body) : undefined;
  }

  /**
   * `fetch` reads its arguments at once, so the application is free to change them during any wait of the agent's.
   * Gives false if they cannot be copied, and then `fetch` will refuse them in its own words.
   */
  keepArguments(): boolean {
    if (this.isKept) return true;
    const [, init] = this.args;
    const kept = copyInit(init, this.base);
    if (kept.body != null) kept.body = copyOf(kept.body);
    try {
      const headers = init?.headers ?? this.base?.headers;
      if (headers) kept.headers = new Headers(headers);
    } catch {
      return false;
    }
    this.args = [this.base ?? this.url, kept];
    this.given = readHeaders(kept.headers);
    this.isKept = true;
    return true;
  }

  /** A stream can be read once, and a form gets a new boundary each time. */
  isReplayable(): boolean {
    const body = this.args[1]?.body;
    if (!this.isKept || body instanceof FormData) return false;
    return body == null ? !this.base?.body : this.body() !== undefined;
  }

  private async copyBody(copy: Request): Promise<void> {
    const reader = copy.body?.getReader();
    const stop = () => void reader?.cancel().catch(() => {});
    let isWhole = true;
    const timer = setTimeout(() => {
      isWhole = false;
      stop();
    }, LONGEST_COPY_MS);
    try {
      const chunks: Uint8Array[] = [];
      let bytes = 0;
      for (let next = await reader?.read(); next && !next.done; next = await reader?.read()) {
        chunks.push(next.value);
        bytes += next.value.byteLength;
        if (!(bytes <= LARGEST_COPY_BYTES)) return stop();
      }
      if (isWhole) this.copiedBody = Buffer.concat(chunks);
    } catch {
      // The real request fails in the same way, and the application hears of it there.
    } finally {
      clearTimeout(timer);
    }
  }
}

function copyOf(body: NonNullable<RequestInit['body']>): typeof body {
  if (body instanceof URLSearchParams) return new URLSearchParams(body);
  if (body instanceof ArrayBuffer) return body.slice(0);
  if (ArrayBuffer.isView(body)) return new Uint8Array(body.buffer, body.byteOffset, body.byteLength).slice();
  if (!(body instanceof FormData)) return body;
  const form = new FormData();
  for (const [name, value] of body) form.append(name, value);
  return form;
}

/** A form gets a new boundary each time, and its files cannot be read without waiting. */
function outlineOf(form: FormData): string {
  return JSON.stringify(
    [...form].map(([name, value]) => [name, typeof value === 'string' ? value : [value.name, value.size]]),
  );
}

const blobIds = new WeakMap<Blob, string>();
let blobs = 0;

/** A Blob cannot change, so the same one is the same body. */
function idOf(blob: Blob): string {
  if (!blobIds.has(blob)) blobIds.set(blob, `blob ${blobs++}`);
  return blobIds.get(blob) ?? '';
}

function readHeaders(headers: RequestInit['headers']) {
  if (typeof headers !== 'object' || headers === null) return undefined;
  if (typeof (headers as Headers).has === 'function') return headers as Headers;
  // Any other iterable might be used up by reading it.
  const pairs = Array.isArray(headers) ? headers : Object.entries(headers);
  return new Map(pairs.map((pair) => [String(pair?.[0]).toLowerCase(), String(pair?.[1])]));
}

const OPTIONS =
  `method headers body referrer referrerPolicy mode credentials cache redirect integrity keepalive signal
  window duplex dispatcher priority`.split(/\s+/) as (keyof RequestInit)[];

/** `fetch` asks for each option by name, and so finds those that are inherited, or are a class's getters. */
function copyInit(init: RequestInit | undefined, base: Request | undefined): RequestInit {
  const copy: Record<string, unknown> = {};
  // A `fetch` that is not Node's may know further options.
  for (const key in init) copy[key] = init[key as keyof RequestInit];
  for (const key of OPTIONS) if (init && !(key in copy) && key in init) copy[key] = init[key];
  // Any option at all resets these two on a Request.
  const isFirstOption = base && Object.keys(copy).length === 0;
  return isFirstOption ? { referrer: base.referrer, referrerPolicy: base.referrerPolicy } : copy;
}

/** The application's signal also governs the reading of the body, so it is followed until that can no longer happen. */
const following = new FinalizationRegistry<() => void>((stop) => stop());

/** `AbortSignal.any` would leave something behind, for each call, on a signal that lives as long as the process. */
export function withController({ args, base, signal }: FetchRequest, controller: AbortController) {
  if (signal && !(signal instanceof AbortSignal)) return undefined;
  const stop = signal && onAbort(signal, () => controller.abort(signal.reason));
  if (signal?.aborted) controller.abort(signal.reason);
  return {
    args: [args[0], { ...copyInit(args[1], base), signal: controller.signal }] as FetchArguments,
    ended: (body: object | null | undefined) => (body && stop ? following.register(body, stop) : stop?.()),
  };
}
