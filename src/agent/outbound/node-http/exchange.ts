// One ClientRequest, from asking for a socket to the response's headers.
import http, { type ClientRequest, type IncomingMessage, type RequestOptions } from 'node:http';
import https from 'node:https';
import { outcomeOfError, outcomeOfStatus } from '../../../policy/classification.js';
import { CANCELLED, type Outcome, SUCCESS } from '../../../policy/outcome.js';
import { beforeCall } from '../../before-call.js';
import { contain } from '../../faults.js';
import type { Frame } from '../../frame.js';
import { scopeOf } from '../../frame.js';
import { SPAN_KIND } from '../../telemetry/api.js';
import { hostHasSdk, hostSpan, isWrappedByHost } from '../../telemetry/host.js';
import { dependencyOf } from '../dependencies.js';
import { outcomeOfAbort } from '../errors.js';
import { addable, addressOf, type Body, describeHttp, type HttpRequest, pairsOf } from '../http/request.js';
import { type HttpResult, HttpSpan } from '../http/span.js';
import { mayBeRepeat } from '../recognise.js';
import type { OutboundRequest } from '../request.js';
import { beginTry, type Try } from '../try.js';
import type { HeaderPairs } from '../variant.js';

/** With an error and no socket, Node fails the request as it does when a connection cannot be made. */
type Deniable = { onSocket(socket: undefined, error: Error): void };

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

  /** Whether the request is held back, in which case `connect` is called later or never. */
  open(connect: () => void): boolean {
    const { request, described, frame } = this;
    if (!mayBeRepeat(described.identity, frame)) {
      if (request.method !== 'GET' && request.method !== 'HEAD' && scopeOf(frame)) this.watchBody();
      else this.body = null;
      const denial = this.begin();
      if (denial) this.fail(denial);
      return denial !== undefined;
    }
    // Its body, and any headers still to be set, tell a repeat from another request. The decision waits for them,
    // and so does the connection if the answer could be no.
    const isHeld = dependencyOf(described).mode === 'protect';
    let isDecided = false;
    const decide = () => {
      if (isDecided) return;
      isDecided = true;
      const denial = request.destroyed ? undefined : contain('node-http', () => this.begin());
      // Only a reload in the meantime denies a request that was not held.
      if (!isHeld) return void (denial && request.destroy(denial));
      if (denial) return this.fail(denial);
      try {
        connect();
      } catch (error) {
        this.fail(error as Error);
      }
    };
    this.watchBody(decide);
    setImmediate(decide);
    return isHeld;
  }

  /** A loop that never waits would starve the event loop if this came any sooner. */
  private fail(error: Error): void {
    setImmediate(() => (this.request as unknown as Deniable).onSocket(undefined, error));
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

  /** Gives the denial, if there is one. */
  private begin(): Error | undefined {
    const { request, http, frame } = this;
    const tried = beginTry(this.described, frame);
    if (!tried) return undefined;
    this.span = this.isTracedByHost ? this.hostsSpan : HttpSpan.start(http, frame);
    this.span?.describe(tried, http);
    const { denial } = tried;
    if (denial) {
      this.span?.end({ error: denial });
      return denial;
    }
    this.tried = tried;
    if (!request.headersSent)
      for (const headers of [this.span?.traceHeaders, addable(tried.headers, http)])
        for (const name in headers) request.setHeader(name, headers[name] ?? '');
    tried.onCallerLeft((error) => request.destroy(error));
    tried.onTimeout((error) => request.destroy(error));
    return undefined;
  }

  onDestroy(reason: unknown): void {
    if (!this.tried) return;
    this.abort = outcomeOfAbort(reason);
    this.end({ error: reason }, this.sawTimeout ? { kind: 'timeout' } : this.abort);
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

/** Headers given as a list go straight to the wire, and the request keeps none of them. */
function headersOf(request: ClientRequest, { headers }: RequestOptions): HeaderPairs {
  return Array.isArray(headers) ? pairsOf(headers.flat()) : Object.entries(request.getHeaders());
}

/** A request through a forward proxy names its true destination in its path. */
function destinationOf({ path, host }: ClientRequest, options: RequestOptions) {
  if (path.startsWith('http') && URL.canParse(path)) {
    const url = new URL(path);
    return { ...addressOf(url), path: url.pathname + url.search };
  }
  return { host: options.socketPath ?? host, port: Number(options.port) || 80, path };
}
