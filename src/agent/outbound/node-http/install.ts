// Governs `node:http` and `node:https` requests where they ask their agent for a socket, which every way of
// importing those modules leads to. A ClientRequest belongs to its caller, so it is gated and never re-sent.
import http, { type ClientRequest, type RequestOptions } from 'node:http';
import { beforeEachCall } from '../../before-call.js';
import { contain } from '../../faults.js';
import { currentFrame } from '../../frame.js';
import { isExporting } from '../../telemetry/host.js';
import { Exchange } from './exchange.js';
import { findingSocket, isAgentsTunnel } from './tunnels.js';

/** It also shows that a request has been seen, when one agent hands it to another. */
const EXCHANGE = Symbol('stormgauge.exchange');
type Request = ClientRequest & { [EXCHANGE]?: Exchange };

interface Agent {
  addRequest(request: Request, options: RequestOptions & { secureEndpoint?: boolean }): void;
}

export function installNodeHttp(): void {
  // Listeners would not do: Node acts differently when a request has one for its response or errors.
  beforeEachCall<Exchange>('node-http', http.ClientRequest.prototype, EXCHANGE, {
    emit: (exchange, args) => exchange.onEvent(args[0], args[1]),
    destroy: (exchange, args) => exchange.onDestroy(args[0]),
  });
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
  const original = prototype.addRequest;
  prototype.addRequest = function addRequest(...args) {
    const [request, options] = args;
    const isHeld = contain('node-http', () => {
      const frame = currentFrame();
      // A `fetch` that is built on this module has been counted already.
      if (frame.fetching?.ended === false) return false;
      if (request[EXCHANGE] || isExporting(frame) || isOtlpExport(request)) return false;
      if (request.method === 'CONNECT' && isAgentsTunnel(request.path)) return false;
      request[EXCHANGE] = new Exchange(request, options, frame);
      // Unless told, proxy agents look for `node:https` on the stack, and by then would send in plain text.
      const connectLater = () =>
        findingSocket(original, this, [
          request,
          { secureEndpoint: request.protocol === 'https:', ...options },
        ]);
      return request[EXCHANGE].open(connectLater);
    });
    if (!isHeld) findingSocket(original, this, args);
  };
}

/** An SDK with no context manager cannot mark its exports in any other way. */
function isOtlpExport(request: ClientRequest): boolean {
  return request.method === 'POST' && String(request.getHeader('user-agent')).includes('OTel-OTLP-Exporter');
}
