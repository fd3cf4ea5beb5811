// Opens a scope for each request to a `node:http`, HTTPS or HTTP/2 server, and so to any framework built on one.
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { disguise } from '../../before-call.js';
import { contain } from '../../faults.js';
import { noteActivity } from '../../telemetry/activity.js';
import { hostHasSdk, isWrappedByHost } from '../../telemetry/host.js';
import { serveRequest, watchResponses } from './request.js';
import type { Served, Tracing } from './served.js';
import { serveStream } from './stream.js';

type Emit = (this: net.Server, ...args: [event: string, ...rest: unknown[]]) => boolean;
type Serve = (server: net.Server, args: unknown[], tracing: Tracing) => Served | undefined;

const SERVE_BY_EVENT = new Map<unknown, Serve>([
  ['request', serveRequest],
  ['checkContinue', serveRequest],
  ['checkExpectation', serveRequest],
  ['stream', serveStream],
]);

export function installHttpServers(): void {
  watchResponses(http.ServerResponse.prototype);
  // Every kind of server inherits from this one, and instrumentations that come later wrap outside it.
  hook(net.Server.prototype, false);
  // An instrumentation that loaded earlier has saved the inherited `emit`, and so would bypass the hook above.
  if (Object.hasOwn(http.Server.prototype, 'emit')) hook(http.Server.prototype, true);
  if (Object.hasOwn(https.Server.prototype, 'emit')) hook(https.Server.prototype, true);
}

function hook(prototype: { emit: Emit }, isOutsideHost: boolean): void {
  const own = Object.hasOwn(prototype, 'emit') ? prototype.emit : undefined;
  const isHostInside = isOutsideHost && isWrappedByHost(own);
  prototype.emit = function emit(...args) {
    const event = args[0];
    // Looked up each time, since `node:domain` replaces the inherited one.
    const original = own ?? (Object.getPrototypeOf(prototype).emit as Emit);
    // Of all servers, only the HTTP ones have a timeout.
    if (event === 'listening' && 'timeout' in this) noteActivity();
    const serve = SERVE_BY_EVENT.get(event);
    const served = serve && contain('http-server', () => serve(this, args, tracingOf(this, isHostInside)));
    if (!served) return original.apply(this, args);
    return served.isRefused || served.within(() => original.apply(this, args));
  };
  disguise(prototype.emit, own ?? Object.getPrototypeOf(prototype).emit);
}

function tracingOf(server: net.Server, isHostInside: boolean): Tracing {
  if (!hostHasSdk()) return 'ours';
  return isHostInside ? 'host-to-come' : isWrappedByHost(server.emit) ? 'host' : 'ours';
}
