// Governs `node:http` and `node:https` requests where they ask their agent for a socket, which every way of
// importing those modules leads to. A ClientRequest belongs to its caller, so it is gated and never re-sent.
import http, { type ClientRequest, type RequestOptions } from 'node:http';
import { contain } from '../../faults.js';
import { currentFrame } from '../../frame.js';
import { isExporting } from '../../telemetry/host.js';
import { Exchange } from './exchange.js';

type AddRequest = (
  this: http.Agent,
  request: ClientRequest & { [SEEN]?: true },
  options: RequestOptions,
  ...rest: unknown[]
) => void;

/** One agent may hand a request to another. A WeakSet would make every request costly to collect. */
const SEEN = Symbol('stormgauge.seen');

export function installNodeHttp(): void {
  const prototype = http.Agent.prototype as unknown as { addRequest: AddRequest };
  const original = prototype.addRequest;
  prototype.addRequest = function addRequest(request, options, ...rest) {
    const connect = () => original.call(this, request, options, ...rest);
    const isHeld = contain('node-http', () => {
      const frame = currentFrame();
      // A `fetch` that is built on this module has been counted already.
      if (frame.fetching?.ended === false) return false;
      if (request[SEEN] || isExporting(frame) || isOtlpExport(request)) return false;
      request[SEEN] = true;
      return new Exchange(request, options, frame).open(connect);
    });
    if (!isHeld) connect();
  };
}

/** An SDK with no context manager cannot mark its exports in any other way. */
function isOtlpExport(request: ClientRequest): boolean {
  return request.method === 'POST' && String(request.getHeader('user-agent')).includes('OTel-OTLP-Exporter');
}
