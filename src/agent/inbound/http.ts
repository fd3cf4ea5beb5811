// Opens a scope for each request to a `node:http`, HTTPS or HTTP/2 server, and so to any framework built on one.
import http, { type IncomingMessage, type ServerResponse } from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { HEADER } from '../../conventions/headers.js';
import { outcomeOfStatus } from '../../policy/classification.js';
import { PROBLEM_TYPE, problemOf, type Refusal } from '../../policy/inbound/refusal.js';
import { CANCELLED } from '../../policy/outcome.js';
import { beforeCall } from '../before-call.js';
import { contain } from '../faults.js';
import { type Frame, inFrame } from '../frame.js';
import { noteActivity } from '../telemetry/activity.js';
import { hostHasSdk, hostSpan, inHostContext, isWrappedByHost } from '../telemetry/host.js';
import { type Arrival, arrive } from './arrival.js';
import { ServerSpan } from './http-span.js';

type Emit = (this: net.Server, event: string, ...args: unknown[]) => boolean;

const REQUEST_EVENTS = new Set<unknown>(['request', 'checkContinue', 'checkExpectation']);
const FRAME = Symbol('stormgauge.frame');
type Request = IncomingMessage & { [FRAME]?: Frame };

export function installHttpServers(): void {
  // Every kind of server inherits from this one, and instrumentations that come later wrap outside it.
  hook(net.Server.prototype, false);
  // One that came earlier holds the method that it found, and would pass us by.
  if (Object.hasOwn(http.Server.prototype, 'emit')) hook(http.Server.prototype, true);
  if (Object.hasOwn(https.Server.prototype, 'emit')) hook(https.Server.prototype, true);
}

function hook(prototype: { emit: Emit }, isOutsideHost: boolean): void {
  const own = Object.hasOwn(prototype, 'emit') ? prototype.emit : undefined;
  const isHostInside = isOutsideHost && isWrappedByHost(own);
  prototype.emit = function emit(event, ...args) {
    // Looked up each time, since `node:domain` replaces the inherited one.
    const original = own ?? (Object.getPrototypeOf(prototype).emit as Emit);
    // Of all servers, only the HTTP ones have a timeout.
    if (event === 'listening' && 'timeout' in this) noteActivity();
    if (!REQUEST_EVENTS.has(event)) return original.call(this, event, ...args);
    const [request, response] = args as [Request, ServerResponse];
    const visit = contain('http-server', () => {
      const isHttp = typeof request?.httpVersion === 'string' && typeof response?.writeHead === 'function';
      return isHttp && !request[FRAME] ? open(this, request, response, isHostInside) : undefined;
    });
    if (!visit) return original.call(this, event, ...args);
    const { frame, refusal } = visit;
    if (refusal && contain('http-server', () => refuse(response, refusal))) return true;
    return inFrame(frame, () => inHostContext(frame.trace, () => original.call(this, event, ...args)));
  };
}

function open(server: net.Server, request: Request, response: ServerResponse, isHostInside: boolean) {
  const { headers, method = 'GET', url: path = '/' } = request;
  const header = (name: string) => headers[name]?.toString();
  const arrival = arrive({
    method,
    path,
    header,
    peer: () => request.socket?.remoteAddress,
    connection: request.httpVersionMajor === 1 ? request.socket : undefined,
  });
  if (!arrival) return undefined;

  let span: ServerSpan | undefined;
  const borrow = () => {
    span = ServerSpan.borrow(hostSpan(), arrival);
  };
  if (isHostInside && hostHasSdk()) {
    if (!arrival.refusal) server.prependOnceListener('request', () => contain('span', borrow));
  } else if (hostHasSdk() && isWrappedByHost(server.emit)) contain('span', borrow);
  else span = ServerSpan.start(request, arrival);

  const frame: Frame = { scope: arrival.scope, trace: span?.context };
  request[FRAME] = frame;
  // The body's events come from the parser, outside the handler's asynchronous context.
  if (method !== 'GET' && method !== 'HEAD') keepFrame(request, frame);
  watchHead(response, arrival);
  // First, so that a span of the application's is still open.
  response.prependListener('close', () =>
    contain('http-server', () => {
      // HTTP/2 sets `writableEnded` when the caller resets the stream, too.
      const isAbandoned = !response.finished;
      span?.end(request, response, isAbandoned);
      if (isAbandoned) watchLateEnd(response, arrival);
      arrival.end(isAbandoned ? CANCELLED : outcomeOfStatus(response.statusCode, () => undefined, Date.now));
    }),
  );
  return { frame, refusal: arrival.refusal };
}

function keepFrame(request: IncomingMessage, frame: Frame): void {
  const emit = request.emit as (...args: unknown[]) => boolean;
  // Named first, for the reason given in `beforeCall`.
  function emitInFrame(this: IncomingMessage, ...args: unknown[]) {
    return inFrame(frame, () => inHostContext(frame.trace, () => emit.apply(this, args)));
  }
  request.emit = emitInFrame;
}

/** Node calls `writeHead` itself if the application does not. */
function watchHead(response: ServerResponse, arrival: Arrival): void {
  beforeCall('http-server', response, 'writeHead', (args) => {
    arrival.scope.answerBegan();
    const status = Number(args[0]);
    if (status >= 500 || status === 429) sayNoRetry(response, args, arrival);
  });
}

function sayNoRetry(response: ServerResponse, args: unknown[], arrival: Arrival): void {
  if (response.headersSent || response.hasHeader(HEADER.shouldRetry) || !arrival.shouldSayNoRetry()) return;
  const given = args.at(-1);
  if (!Array.isArray(given)) response.setHeader(HEADER.shouldRetry, 'false');
  else if (!given.flat().some((each) => String(each).toLowerCase() === HEADER.shouldRetry)) {
    // Once a header has been set, Node no longer keeps the repeated names of a raw list.
    const pair = [HEADER.shouldRetry, 'false'];
    args[args.length - 1] = [...given, ...(Array.isArray(given[0]) ? [pair] : pair)];
  }
}

/** What the handler does after answering a caller that has left is background work like any other. */
function watchLateEnd(response: ServerResponse, { scope }: Arrival): void {
  beforeCall('http-server', response, 'end', () => scope.finish());
}

function refuse(response: ServerResponse, refusal: Refusal): true {
  response.writeHead(refusal.status, { 'content-type': PROBLEM_TYPE, ...refusal.headers });
  response.end(problemOf(refusal));
  return true;
}
