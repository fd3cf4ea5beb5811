// A request and its response, as `node:http` and HTTP/2's compatibility interface deliver them.
import { type IncomingMessage, ServerResponse } from 'node:http';
import type { Server } from 'node:net';
import { HEADER } from '../../../conventions/headers.js';
import { beforeEachCall } from '../../before-call.js';
import { Served, type Tracing } from './served.js';

/** It also shows that a request has been seen, when one server hands it to another. */
const SERVED = Symbol('stormgauge.served');
type Response = ServerResponse & { [SERVED]?: Served };

let isHttp2Watched = false;

export function watchResponses(prototype: object): void {
  beforeEachCall<Served, Response>('http-server', prototype, SERVED, {
    // Node calls this itself if the application does not.
    writeHead(served, args, response) {
      if (served.answering(Number(args[0]))) sayNoRetry(response, args);
    },
    // Ahead of the listeners, so that a span of the application's is still open.
    emit(served, args, response) {
      if (args[0] !== 'close') return;
      // HTTP/2 sets `writableEnded` when the caller resets the stream, too.
      if (response.finished) served.answered(response.statusCode);
      else served.abandoned(response.headersSent ? response.statusCode : undefined, response);
    },
  });
}

export function serveRequest(server: Server, args: unknown[], tracing: Tracing): Served | undefined {
  const { 1: request, 2: response } = args as [string, IncomingMessage, Response];
  if (typeof request?.httpVersion !== 'string' || !isWatched(response) || response[SERVED]) return undefined;
  const served = Served.open(server, request, tracing);
  if (!served) return undefined;
  response[SERVED] = served;
  served.keepFrame(request);
  served.refuseIfDue((status, headers, body) => response.writeHead(status, headers).end(body));
  return served;
}

function isWatched(response: unknown): boolean {
  if (response instanceof ServerResponse) return true;
  // Most services never load this module.
  const { Http2ServerResponse } = require('node:http2') as typeof import('node:http2');
  if (!isHttp2Watched) watchResponses(Http2ServerResponse.prototype);
  isHttp2Watched = true;
  return response instanceof Http2ServerResponse;
}

function sayNoRetry(response: ServerResponse, args: unknown[]): void {
  if (response.headersSent || response.hasHeader(HEADER.shouldRetry)) return;
  const given = args.at(-1);
  if (!Array.isArray(given)) response.setHeader(HEADER.shouldRetry, 'false');
  else if (!given.flat().some((each) => String(each).toLowerCase() === HEADER.shouldRetry)) {
    // Once a header has been set, Node no longer keeps the repeated names of a raw list.
    const pair = [HEADER.shouldRetry, 'false'];
    args[args.length - 1] = [...given, ...(Array.isArray(given[0]) ? [pair] : pair)];
  }
}
