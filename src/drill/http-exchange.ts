import type { IncomingMessage, ServerResponse } from 'node:http';
import type { FaultableRequest } from './faults.js';

/** Offers an HTTP request to the fault injector. */
export function httpExchange(
  request: IncomingMessage,
  response: ServerResponse,
  pass: FaultableRequest['pass'],
): FaultableRequest {
  return {
    path: request.url ?? '/',
    pass,
    refuse(status, retryAfterMs) {
      if (retryAfterMs !== undefined) response.setHeader('retry-after', Math.ceil(retryAfterMs / 1000));
      response.writeHead(status, { 'content-type': 'text/plain' }).end('Fault injected by stormgauge\n');
    },
    reset() {
      if (!request.socket.destroyed) request.socket.resetAndDestroy();
    },
    hang(forget) {
      // Node does not notice that the caller has hung up until the request's body has been read.
      request.resume();
      response.once('close', forget);
    },
  };
}
