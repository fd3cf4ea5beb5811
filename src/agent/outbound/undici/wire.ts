// Every copy of undici, the package's and the one behind Node's `fetch`, announces each request that it has checked
// and is about to send. Headers are added there: below every interceptor, and with no copy of the caller's own.
import { channel, subscribe, unsubscribe } from 'node:diagnostics_channel';
import { beforeEachCall } from '../../before-call.js';
import { contain, reportFault } from '../../faults.js';
import { currentFrame, type Frame } from '../../frame.js';
import { hasOtherTracer, hostTakesSpans } from '../../telemetry/host.js';
import { HttpAttempt, type Watcher } from '../http/attempt.js';
import { beginHttp, signalsFor } from '../http/request.js';
import { RawHead, ResponseBody } from '../http/response.js';
import type { HttpSpan } from '../http/span.js';
import { readRequest } from './request.js';

/** The headers that an attempt adds to its requests. */
export interface Sending {
  readonly span: HttpSpan | undefined;
  /** Cooperation headers go only to this origin, so that a redirect cannot carry them elsewhere. */
  readonly signals:
    | { readonly origin: string; readonly headers: Readonly<Record<string, string>> }
    | undefined;
}

/** What a running `fetch` shares with the undici requests that it makes. */
export interface Fetching extends Sending {
  readonly attempt: HttpAttempt;
  /** More than one means a redirect, or a dispatcher that retries. */
  requests: number;
  /** That of the latest response. */
  body: ResponseBody | undefined;
}

/** A connection outlives the fetch that opened it and keeps its frame, so this lets go of the request at its end. */
export interface FetchingInFrame {
  ended: boolean;
  running: Fetching | undefined;
}

/** undici's own record of a request. */
interface WireRequest {
  readonly origin: string | URL;
  readonly method: string;
  readonly path: string;
  readonly upgrade?: string | null;
  /** Names and values in turn. */
  readonly headers: unknown[];
  addHeader(name: unknown, value: unknown): void;
  [TAP]?: Tap | undefined;
}

interface Tap {
  fetching: Fetching | undefined;
  readonly handshake: Watcher | undefined;
  body: ResponseBody | undefined;
}

const TAP = Symbol('stormgauge.tap');
const tapped = new WeakSet<object>();
/** OpenTelemetry's undici instrumentation listens here, and the agent never does. */
const sendHeaders = channel('undici:client:sendHeaders');
let sending: Sending | undefined;

export const isUndiciTracedByHost = () => sendHeaders.hasSubscribers && contain('span', hostTakesSpans);

export function fetchingIn({ fetching }: Frame): Fetching | undefined {
  return (fetching as FetchingInFrame | undefined)?.running;
}

export function sendingOf(
  { tried, request, span }: HttpAttempt,
  target: { readonly origin: string },
): Sending {
  const headers = tried.headers && contain('undici', () => signalsFor(tried, request));
  return { span, signals: headers && { origin: target.origin, headers } };
}

/** A Client makes its request within `dispatch`, and that request gets these headers. */
export function whileSending<T>(added: Sending | undefined, dispatch: () => T): T {
  const outer = sending;
  sending = added;
  try {
    return dispatch();
  } finally {
    sending = outer;
  }
}

const CREATED = 'undici:request:create';

function onCreated(message: unknown): void {
  try {
    onRequest((message as { request: WireRequest }).request);
  } catch (error) {
    reportFault('undici', error);
  }
}

export function watchWire(): void {
  subscribe(CREATED, onCreated);
}

/**
 * Other tracers add their headers on the same channel. The agent subscribes last, so that it sees theirs and keeps
 * them.
 */
export function listenLast(): void {
  if (!contain('span', hasOtherTracer)) return;
  unsubscribe(CREATED, onCreated);
  subscribe(CREATED, onCreated);
}

function onRequest(request: WireRequest): void {
  // A proxy agent's tunnel is part of the request that needs it.
  if (request.method === 'CONNECT') return;
  const frame = currentFrame();
  const fetching = fetchingIn(frame);
  if (request.upgrade) watchHandshake(request, frame);
  else if (sending) addHeaders(request, sending);
  else if (fetching) {
    fetching.requests++;
    addHeaders(request, fetching);
    tap(request, fetching, undefined);
  }
}

/** Node's own WebSocket passes no function that could be wrapped, so its handshake is counted and never stopped. */
function watchHandshake(wire: WireRequest, frame: Frame): void {
  const { origin, method, path, headers } = wire;
  const request = readRequest(wire, { origin, method, path, headers });
  const tried = request && beginHttp(request, frame, { exempt: true, isHandshake: true });
  if (!tried) return;
  const handshake = new HttpAttempt(tried, request, frame);
  if (!isUndiciTracedByHost()) handshake.startSpan();
  addHeaders(wire, sendingOf(handshake, request));
  tap(wire, undefined, handshake);
}

function addHeaders(wire: WireRequest, added: Sending): void {
  if (Array.isArray(wire.headers)) return void addToPairs(wire.headers, wire, added);
  // Up to the first releases of version 6, undici keeps them as text. There they can be added, but not replaced.
  const pairs = String(wire.headers)
    .split('\r\n')
    .filter(Boolean)
    .flatMap((line) => line.split(/: (.*)/, 2));
  const given = pairs.length;
  addToPairs(pairs, wire, added);
  for (let at = given; at < pairs.length; at += 2) wire.addHeader(pairs[at], pairs[at + 1]);
}

function addToPairs(headers: unknown[], { origin, path }: WireRequest, added: Sending): void {
  const traced = added.span?.headersBeside((name) => {
    const at = indexOf(headers, name);
    return at < 0 ? undefined : String(headers[at + 1]);
  });
  if (traced) setHeaders(headers, traced);
  const { signals } = added;
  if (!signals) return;
  // A request to a forward proxy names its true destination in its path.
  const target = path && !path.startsWith('/') ? path : String(origin);
  if (`${target}/`.startsWith(`${signals.origin}/`)) setHeaders(headers, signals.headers);
}

function indexOf(pairs: unknown[], name: string): number {
  for (let at = 0; at < pairs.length; at += 2) {
    const each = String(pairs[at]);
    if (each.length === name.length && each.toLowerCase() === name) return at;
  }
  return -1;
}

function setHeaders(pairs: unknown[], headers: Readonly<Record<string, string>>): void {
  for (const name in headers) {
    const at = indexOf(pairs, name);
    if (at < 0) pairs.push(name, headers[name]);
    else pairs[at + 1] = headers[name];
  }
}

type See = (tap: Tap, args: unknown[], request: WireRequest) => void;

const seeHead: See = (tap, { 0: status, 1: raw, 3: statusText }) => {
  if (Number(status) < 200) return;
  tap.body = new ResponseBody(Number(status));
  if (tap.fetching) tap.fetching.body = tap.body;
  // `fetch` keeps this request until its Response is collected, which takes a full collection.
  tap.fetching = undefined;
  tap.handshake?.answered(new RawHead(Number(status), statusText, raw), tap.body);
};
const seeUpgrade: See = (tap, [status, raw]) =>
  tap.handshake?.answered(new RawHead(Number(status), '', raw), undefined);
const seeData: See = (tap, args) => tap.body?.add(args[0] as Uint8Array);
const seeEnd: See = (tap, _args, request) => {
  // undici's request lives until a full collection, and the garbage collector need not copy the tap with it.
  request[TAP] = undefined;
  tap.body?.end();
};
const seeError: See = (tap, [error]) => (tap.body ? tap.body.cut(error) : tap.handshake?.failed(error));

/** The methods by which a connection tells its request of the response. Version 8 renamed them all. */
const TAPS: Record<string, See> = {
  onHeaders: seeHead,
  onUpgrade: seeUpgrade,
  onData: seeData,
  onComplete: seeEnd,
  onError: seeError,
  onResponseStart: seeHead,
  onRequestUpgrade: seeUpgrade,
  onResponseData: seeData,
  onResponseEnd: seeEnd,
  onResponseError: seeError,
};

/**
 * Watches the response at undici's own request. Cloning the Response would not do: cancelling one of its two bodies
 * waits for the other.
 */
function tap(request: WireRequest, fetching: Fetching | undefined, handshake: Watcher | undefined): void {
  request[TAP] = { fetching, handshake, body: undefined };
  const prototype = Object.getPrototypeOf(request);
  if (tapped.has(prototype)) return;
  tapped.add(prototype);
  const methods = Object.entries(TAPS).filter(([name]) => name in prototype);
  beforeEachCall('undici', prototype, TAP, Object.fromEntries(methods));
}
