// One ClientRequest, from asking for a socket to the response's headers.
import { AsyncResource } from 'node:async_hooks';
import http, { type ClientRequest, type IncomingMessage, type RequestOptions } from 'node:http';
import https from 'node:https';
import { outcomeOfError, outcomeOfStatus } from '../../../policy/classification.js';
import { DeniedError } from '../../../policy/denied-error.js';
import { CANCELLED, type Outcome, SUCCESS } from '../../../policy/outcome.js';
import { beforeCall } from '../../before-call.js';
import { contain } from '../../faults.js';
import type { Frame } from '../../frame.js';
import { scopeOf } from '../../frame.js';
import { SPAN_KIND } from '../../telemetry/api.js';
import { hostHasSdk, hostSpan, isWrappedByHost } from '../../telemetry/host.js';
import { dependencyOf } from '../dependencies.js';
import { outcomeOfAbort } from '../errors.js';
import {
  addressOf,
  type Body,
  describeHttp,
  type HttpRequest,
  pairsOf,
  signalsFor,
} from '../http/request.js';
import { type HttpResult, HttpSpan } from '../http/span.js';
import { mayBeRepeat } from '../recognise.js';
import type { OutboundRequest } from '../request.js';
import { beginTry, type Try } from '../try.js';
import type { HeaderPairs } from '../variant.js';
import { HoldTimeout } from './hold-timeout.js';

/** With an error and no socket, Node fails the request as it does when a connection cannot be made. */
type Deniable = { onSocket(socket: undefined, error: Error | undefined): void };

export class Exchange {
  private readonly http: HttpRequest;
  private readonly described: OutboundRequest;
  private readonly hostsSpan: HttpSpan | undefined;
  private readonly isTracedByHost: boolean;
  private body: Body;
  private tried: Try | undefined;
  private span: HttpSpan | undefined;
  private abort: Outcome | undefined;
  private sawTimeout = false;
  private isConnecting = false;
  private holdTimeout: HoldTimeout | undefined;

  constructor(
    private readonly request: ClientRequest,
    options: RequestOptions,
    private readonly frame: Frame,
  ) {
    const { host, port, path } = destinationOf(request, options);
    this.http = {
      method: request.method,
      scheme: request.protocol === 'https:' ? 'https' : 'http',
      host,
      port,
      path,
      header: (name) => request.getHeader(name)?.toString(),
      headers: () => headersOf(request, options),
      body: () => this.body,
    };
    this.described = describeHttp(this.http, frame);
    this.isTracedByHost =
      hostHasSdk() && isWrappedByHost((this.http.scheme === 'https' ? https : http).request);
    const span = this.isTracedByHost ? hostSpan() : undefined;
    const isClientSpan = span && (span as { kind?: number }).kind === SPAN_KIND.client;
    this.hostsSpan = isClientSpan ? HttpSpan.borrow(span) : undefined;
  }

  /** Whether the request must not connect yet, in which case `connect` is called later or never. */
  open(connect: () => void): boolean {
    const { request, described, frame } = this;
    // Such a request has sent its headers, and its body waits for the server's word.
    if (request.headersSent && this.http.header('expect')) this.body = this.http.header('content-length');
    const isBodyToCome = this.body === undefined;
    if (!isBodyToCome || !mayBeRepeat(described.identity, frame)) {
      if (isBodyToCome && request.method !== 'GET' && request.method !== 'HEAD' && scopeOf(frame))
        this.watchBody();
      else this.body ??= null;
      return !this.begin(connect);
    }
    // Its body, and any headers still to be set, tell a repeat from another request. The decision waits for them,
    // and so does the connection if the answer could be no.
    const { mode, guard } = dependencyOf(described);
    const mustWait = mode === 'protect' || guard.stopsRetries;
    if (mustWait) this.holdTimeout = new HoldTimeout(request);
    let isDecided = false;
    const decide = () => {
      if (isDecided) return;
      isDecided = true;
      this.isConnecting = !mustWait;
      const mayGo = request.destroyed || (contain('node-http', () => this.begin(connect)) ?? true);
      if (mayGo && mustWait) this.connectLate(connect);
    };
    this.watchBody(decide);
    setImmediate(decide);
    return mustWait;
  }

  private connectLate(connect: () => void): void {
    try {
      connect();
    } catch (error) {
      this.fail(error as Error);
    }
  }

  /** A loop that never waits would starve the event loop if this came any sooner. */
  private fail(error: Error | undefined): void {
    const { request } = this;
    if (this.isConnecting) request.destroy(error);
    else
      setImmediate(() => (request as unknown as Deniable).onSocket(undefined, asRetriable(error, request)));
  }

  /** Keeps the first chunk if it is the whole body. `then` runs before the headers are written. */
  private watchBody(then?: () => void): void {
    const { request } = this;
    let isFirst = true;
    const see = (chunk: unknown, isLast: boolean) => {
      if (!isFirst) return;
      isFirst = false;
      const content = typeof chunk === 'string' || chunk instanceof Uint8Array ? chunk : null;
      const length = Number(request.getHeader('content-length'));
      if (isLast || (content && Buffer.byteLength(content) === length)) this.body = content;
      then?.();
    };
    for (const method of ['write', 'end', 'flushHeaders'] as const)
      beforeCall('node-http', request, method, ([chunk]) => see(chunk, method === 'end'));
  }

  /** Gives whether the request may connect now. If not, it has been failed, or is held. */
  private begin(connect: () => void): boolean {
    const { request, http, frame } = this;
    const tried = beginTry(this.described, frame);
    if (!tried) return true;
    // Only a reload in the last moment holds a request that is already connecting.
    if (this.isConnecting && tried.isHeld) tried.release();
    this.span = this.isTracedByHost ? this.hostsSpan : HttpSpan.start(http, frame);
    this.span?.describe(tried, http);
    if (tried.denial) {
      this.span?.end({ error: tried.denial });
      this.fail(tried.denial);
      return false;
    }
    this.tried = tried;
    if (!request.headersSent)
      for (const headers of [this.span?.traceHeaders, signalsFor(tried, http)])
        for (const name in headers) request.setHeader(name, headers[name] ?? '');
    if (tried.isHeld) this.hold(tried, connect);
    else tried.onTimeout((error) => request.destroy(error));
    return !tried.isHeld;
  }

  private hold(tried: Try, connect: () => void): void {
    this.holdTimeout ??= new HoldTimeout(this.request);
    this.holdTimeout.start();
    // It connects in its caller's context, where Node and the application's instrumentation expect it.
    tried.whenReleased(
      AsyncResource.bind((error?: Error) => {
        if (error) return this.endUnsent(tried, error);
        this.holdTimeout?.stop();
        this.span?.describe(tried, this.http);
        tried.onTimeout((timeout) => this.request.destroy(timeout));
        this.connectLate(connect);
      }),
    );
  }

  private endUnsent(tried: Try, error: Error | undefined): void {
    this.tried = undefined;
    this.holdTimeout?.stop();
    this.span?.describe(tried, this.http);
    this.span?.end({ error });
    this.fail(error);
  }

  onDestroy(reason: unknown): void {
    const { tried } = this;
    if (tried?.isHeld) {
      tried.abandon();
      this.endUnsent(tried, reason as Error | undefined);
    } else if (tried) {
      this.abort = outcomeOfAbort(reason);
      this.end({ error: reason }, this.sawTimeout ? { kind: 'timeout' } : this.abort);
    }
  }

  onEvent(event: unknown, value: unknown): void {
    if (!this.tried) return;
    if (event === 'timeout') this.sawTimeout = true;
    else if (event === 'error') this.end({ error: value }, outcomeOfError(value, Date.now));
    else if (event === 'close') this.end({ error: undefined }, CANCELLED);
    else if (event === 'upgrade') this.end({ status: 101 }, SUCCESS);
    else if (event === 'response' || event === 'connect') {
      const { statusCode: status = 0, headers } = value as IncomingMessage;
      this.end(
        { status },
        outcomeOfStatus(status, (name) => headers[name]?.toString(), Date.now),
      );
    }
  }

  private end(result: HttpResult, outcome: Outcome): void {
    const { tried } = this;
    if (!tried) return;
    this.tried = undefined;
    this.span?.end(result, outcome, this.abort !== undefined);
    tried.end(outcome);
  }
}

/**
 * got, known by the timings that it keeps on a request, goes on retrying only after the codes on its list. So it
 * gets the nearest of those, with the denial as its cause.
 */
function asRetriable(error: Error | undefined, request: ClientRequest): Error | undefined {
  if (!(error instanceof DeniedError && 'timings' in request)) return error;
  const { dependency, reason } = error;
  return Object.assign(new DeniedError(dependency, reason, { cause: error }), { code: 'ECONNREFUSED' });
}

/** Headers given as a list go straight to the wire, and the request keeps none of them. */
function headersOf(request: ClientRequest, { headers }: RequestOptions): HeaderPairs {
  return Array.isArray(headers) ? pairsOf(headers.flat()) : Object.entries(request.getHeaders());
}

/** A request through a forward proxy names its true destination in its path. */
function destinationOf({ method, path, host }: ClientRequest, options: RequestOptions) {
  if (method === 'CONNECT' && URL.canParse(`http://${path}`))
    return { ...addressOf(new URL(`http://${path}`)), path };
  if (path.startsWith('http') && URL.canParse(path)) {
    const url = new URL(path);
    return { ...addressOf(url), path: url.pathname + url.search };
  }
  return { host: options.socketPath ?? host, port: Number(options.port) || 80, path };
}
