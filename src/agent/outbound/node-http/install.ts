// Governs `node:http` and `node:https` requests where they ask their agent for a socket, which every way of
// importing those modules leads to. A ClientRequest belongs to its caller, so it is gated and never re-sent.
import http, { type ClientRequest, type RequestOptions } from 'node:http';
import type { Socket } from 'node:net';
import { beforeEachCall } from '../../before-call.js';
import { contain, reportFault } from '../../faults.js';
import { currentFrame, type Frame } from '../../frame.js';
import { isExporting } from '../../telemetry/host.js';
import { isUpload } from '../../telemetry/other-tracers.js';
import { wrap } from '../../wrap.js';
import type { ResponseBody } from '../http/response.js';
import { BODY, Exchange, timeoutIn, type WatchedResponse } from './exchange.js';
import { findingSocket, isAgentsTunnel } from './tunnels.js';

/** It also shows that a request has been seen, when one agent hands it to another. */
const EXCHANGE = Symbol('stormgauge.exchange');
type Request = ClientRequest & { [EXCHANGE]?: Exchange };
type Options = RequestOptions & { secureEndpoint?: boolean };

interface Agent {
  addRequest(request: Request, options: Options): void;
}

export function installNodeHttp(): void {
  // Listeners would not do: Node acts differently when a request has one for its response or errors.
  beforeEachCall<Exchange>('node-http', http.ClientRequest.prototype, EXCHANGE, {
    emit: (exchange, args) => exchange.onEvent(args[0], args[1]),
    destroy: (exchange, args) => exchange.onDestroy(args[0]),
    write: (exchange, args) => exchange.onWrite(args[0], false),
    setTimeout: (exchange, args) => exchange.onSetTimeout(args[0]),
    flushHeaders: (exchange) => exchange.onWrite(undefined, false),
    end: (exchange, args) => exchange.onWrite(args[0], true),
  });
  // The parser pushes a body whether or not the application reads it, unless the application has dumped it.
  beforeEachCall<ResponseBody, WatchedResponse>('node-http', http.IncomingMessage.prototype, BODY, {
    push(body, args, response) {
      if (args[0]) body.add(args[0] as Buffer);
      else if (Reflect.get(response, '_dumped')) body.cut(undefined);
      else body.end();
    },
    // When the connection breaks, Node marks the request as destroyed first. The application does not.
    destroy: (body, args, { req }) => body.isOver || body.cut(req?.destroyed ? args[0] : timeoutIn(args[0])),
  });
  patchAgentless(http.ClientRequest.prototype);
  patch(http.Agent.prototype as unknown as Agent);
}

export function patchAgentBase({ prototype }: { prototype: Agent }): void {
  patch(prototype);
}

/** `tunnel` and `tunnel-agent` do not export their class. */
export function patchTunnel(tunnel: { httpOverHttp(): Agent }): void {
  patch(Object.getPrototypeOf(tunnel.httpOverHttp()));
}

function patch(prototype: Agent): void {
  wrap(
    prototype,
    'addRequest',
    (original) =>
      function (this: Agent, ...args) {
        if (!isStopped(original, this, args[0], args[1])) findingSocket(original, this, args);
      },
  );
}

/** Whether the request is held or denied, and so must not be given to its agent now. */
function isStopped(addRequest: Agent['addRequest'], agent: Agent, request: Request, options: Options) {
  try {
    const frame = currentFrame();
    if (!isNewCall(request, frame)) return false;
    request[EXCHANGE] = new Exchange(request, options, frame);
    // Proxy agents detect HTTPS by looking for `node:https` on the stack. After a hold it is not there, and they
    // would send in plain text, so they are told explicitly.
    const connectLater = () =>
      findingSocket(addRequest, agent, [
        request,
        { secureEndpoint: request.protocol === 'https:', ...options },
      ]);
    return request[EXCHANGE].open(connectLater);
  } catch (error) {
    return reportFault('node-http', error);
  }
}

/** A request with a `createConnection` of its own, as `ws` makes, asks no agent. It is first seen as it gets its socket. */
function patchAgentless(prototype: Request): void {
  wrap(
    prototype,
    'onSocket',
    (original) =>
      function (this: Request, ...args) {
        const socket = args[0];
        const isAgentless = socket && !this[EXCHANGE] && !Reflect.get(this, 'agent');
        if (!(isAgentless && contain('node-http', () => isDeniedOn(socket, this))))
          original.apply(this, args);
      },
  );
}

function isDeniedOn(socket: Socket, request: Request): boolean {
  const frame = currentFrame();
  if (!isNewCall(request, frame)) return false;
  const stated = /:(\d+)$/.exec(String(request.getHeader('host')))?.[1];
  request[EXCHANGE] = new Exchange(
    request,
    { port: stated ?? (request.protocol === 'https:' ? 443 : 80) },
    frame,
  );
  return request[EXCHANGE].openOn(socket);
}

function isNewCall(request: Request, frame: Frame): boolean {
  // A `fetch` that is built on this module has been counted already.
  if (frame.fetching?.ended === false) return false;
  if (request[EXCHANGE] || isExporting(frame) || isUpload(request)) return false;
  return request.method !== 'CONNECT' || !isAgentsTunnel(request.path);
}
