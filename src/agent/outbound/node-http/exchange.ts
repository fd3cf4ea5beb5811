// One ClientRequest, from asking for a socket to the end of its response.
import http, { type ClientRequest, type IncomingMessage, type RequestOptions } from 'node:http';
import https from 'node:https';
import type { Socket } from 'node:net';
import { contain } from '../../faults.js';
import { bindToCaller, type Frame } from '../../frame.js';
import { clearImmediate, clearTimeout, setImmediate, setTimeout } from '../../real-timers.js';
import { SPAN_KIND } from '../../telemetry/api.js';
import { hostHasSdk, hostSpan, isWrappedByHost } from '../../telemetry/host.js';
import { dependencyOf } from '../dependencies.js';
import { outcomeOfAbort } from '../errors.js';
import { HttpAttempt } from '../http/attempt.js';
import { beginHttp, type HttpOptions, identityOf, signalsFor } from '../http/request.js';
import { RawHead, ResponseBody } from '../http/response.js';
import { HttpSpan } from '../http/span.js';
import { mayBeRepeat } from '../recognise.js';
import { HoldTimeout } from './hold-timeout.js';
import { ReplaySocket } from './replay.js';
import { NodeHttpRequest } from './request.js';

/** With an error and no socket, Node fails the request as it does when a connection cannot be made. */
type Deniable = { onSocket(socket: Socket | undefined, error?: unknown): void };

/** Leads from a response to what follows its body. */
export const BODY = Symbol('stormgauge.body');
export type WatchedResponse = IncomingMessage & { [BODY]?: ResponseBody; req?: ClientRequest };

export class Exchange {
  private readonly http: NodeHttpRequest;
  private readonly hostsSpan: HttpSpan | undefined;
  private readonly isTracedByHost: boolean;
  /** follow-redirects made the request. See `hold-timeout.ts`. */
  private readonly isWrapped: boolean;
  private hasWritten = false;
  private responseBody: ResponseBody | undefined = undefined;
  private attempt: HttpAttempt | undefined = undefined;
  private sawTimeout = false;
  /** The request began to connect before its try was decided, as under `observe`. A denial must then destroy it. */
  private isConnecting = false;
  /** Set while the decision waits for the request's body. */
  private decide: (() => void) | undefined = undefined;
  private decideTimer: NodeJS.Immediate | undefined = undefined;
  private holdTimeout: HoldTimeout | undefined = undefined;
  /** Set while a denial repeats the dependency's silence. */
  private silence: NodeJS.Timeout | undefined = undefined;

  constructor(
    private readonly request: ClientRequest,
    options: RequestOptions,
    private readonly frame: Frame,
  ) {
    this.http = new NodeHttpRequest(request, options);
    // follow-redirects passes this option of its own on to Node.
    this.isWrapped = 'nativeProtocols' in options;
    this.isTracedByHost =
      hostHasSdk() && isWrappedByHost((this.http.scheme === 'https' ? https : http).request);
    const span = this.isTracedByHost ? hostSpan() : undefined;
    const isClientSpan = span && (span as { kind?: number }).kind === SPAN_KIND.client;
    this.hostsSpan = isClientSpan ? HttpSpan.borrow(span) : undefined;
  }

  /** Whether the request must not connect yet, in which case `connect` is called later or never. */
  open(connect: () => void): boolean {
    const { request, http, frame } = this;
    // With `Expect: 100-continue` the body comes only after the server answers, so its length stands in for it.
    if (request.headersSent && http.header('expect')) this.http.content = http.header('content-length');
    if (this.http.content !== undefined || !mayBeRepeat(identityOf(http), frame)) return !this.begin(connect);
    return this.beginOnceWritten(connect);
  }

  /**
   * Whether a request is a repeat depends on its body and on headers that are not set yet, so the decision waits for
   * them. Gives whether the connection must wait too, as it must if the try could be denied.
   */
  private beginOnceWritten(connect: () => void): boolean {
    const { request, http } = this;
    const { mode, guard } = dependencyOf(http);
    const mustWait = mode === 'protect' || guard.stopsRetries;
    if (mustWait) this.watchTimeout();
    const decide = () => {
      this.decide = undefined;
      clearImmediate(this.decideTimer);
      this.isConnecting = !mustWait;
      const mayGo = request.destroyed || (contain('node-http', () => this.begin(connect)) ?? true);
      if (mayGo && mustWait) this.connectLate(connect);
    };
    this.decide = decide;
    this.decideTimer = setImmediate(decide);
    return mustWait;
  }

  /**
   * For a request with no agent, such as a WebSocket's, which has already been given its socket. Gives whether it was
   * denied. Nothing has left yet if the socket is still connecting; any other socket is the application's to keep.
   */
  openOn(socket: Socket): boolean {
    const mayGo = this.begin(() => {}, { unholdable: true, exempt: !socket.connecting });
    if (!mayGo) socket.destroy();
    return !mayGo;
  }

  /** Keeps the first chunk if it is the whole body. This runs before the headers are written. */
  onWrite(chunk: unknown, isLast: boolean): void {
    if (this.hasWritten) return;
    this.hasWritten = true;
    const content = typeof chunk === 'string' || chunk instanceof Uint8Array ? chunk : null;
    const isWhole =
      isLast || (content && Buffer.byteLength(content) === Number(this.request.getHeader('content-length')));
    if (!this.http.header('expect')) this.http.content = isWhole ? content : undefined;
    this.decide?.();
  }

  onSetTimeout(timeoutMs: unknown): void {
    this.holdTimeout?.set(timeoutMs);
  }

  onDestroy(reason: unknown): void {
    const { attempt, responseBody } = this;
    if (this.silence) this.fail(reason);
    else if (attempt?.tried.isHeld) this.endUnsent(attempt, reason);
    else if (responseBody) responseBody.cut(this.sawTimeout ? socketTimeout() : timeoutIn(reason));
    else if (attempt) {
      this.http.detach();
      attempt.aborted(reason, this.sawTimeout ? 'socket-timeout' : undefined);
    }
  }

  onEvent(event: unknown, value: unknown): void {
    const { attempt, responseBody } = this;
    if (!attempt) return;
    if (event === 'timeout') this.sawTimeout = true;
    else if (event === 'error' && responseBody) responseBody.cut(value);
    else if (event === 'error') {
      this.http.detach();
      attempt.failed(value);
    } else if (event === 'close' && !responseBody) attempt.aborted(undefined);
    else if (event === 'response' || event === 'upgrade' || event === 'connect') {
      const response = value as WatchedResponse;
      const { statusCode = 0, statusMessage, rawHeaders } = response;
      if (statusCode >= 400) this.http.detach();
      if (event === 'response') this.responseBody = response[BODY] = new ResponseBody(statusCode);
      attempt.answered(new RawHead(statusCode, statusMessage, rawHeaders), this.responseBody);
    }
  }

  /** Gives whether the request may connect now. If not, it has been denied, or is held. */
  private begin(connect: () => void, options?: HttpOptions): boolean {
    const { request, http, frame } = this;
    if (!this.hasWritten && (http.method === 'GET' || http.method === 'HEAD')) this.http.content ??= null;
    const tried = beginHttp(http, frame, options);
    if (!tried) return true;
    // A request that is already connecting cannot be held. That happens only if the mode was changed a moment ago.
    if (this.isConnecting && tried.isHeld) tried.release();
    const attempt = new HttpAttempt(tried, http, frame);
    if (this.isTracedByHost) attempt.trace(this.hostsSpan);
    else attempt.startSpan();
    if (tried.deniedFor) {
      this.endUnsent(attempt);
      return false;
    }
    this.attempt = attempt;
    if (!request.headersSent) {
      setHeaders(request, attempt.span?.traceHeaders);
      setHeaders(request, signalsFor(tried, http));
    }
    if (tried.isHeld) this.hold(attempt, connect);
    else this.limitTime(attempt);
    return !tried.isHeld;
  }

  private hold(attempt: HttpAttempt, connect: () => void): void {
    const { tried } = attempt;
    this.watchTimeout().start();
    // It connects in its caller's context, where Node and the application's instrumentation expect it.
    tried.afterHold(
      bindToCaller((timeout?: Error) => {
        if (timeout || tried.deniedFor) return this.endUnsent(attempt, timeout);
        this.holdTimeout?.stop();
        attempt.trace();
        this.limitTime(attempt);
        this.connectLate(connect);
      }),
    );
  }

  private limitTime(attempt: HttpAttempt): void {
    if (attempt.tried.timeoutMs < Infinity) attempt.onTimeout((error) => this.request.destroy(error));
  }

  private watchTimeout(): HoldTimeout {
    this.holdTimeout ??= new HoldTimeout(this.request, this.isWrapped);
    return this.holdTimeout;
  }

  private connectLate(connect: () => void): void {
    try {
      connect();
    } catch (error) {
      this.fail(error);
    }
  }

  private endUnsent(attempt: HttpAttempt, error?: unknown): void {
    this.attempt = undefined;
    this.http.detach();
    const replay = attempt.endUnsent(error);
    if (this.isConnecting) this.fail('error' in replay ? replay.error : attempt.tried.denial);
    else if (replay.kind === 'response')
      this.giveSocket(ReplaySocket.answering(replay, this.http.method === 'HEAD'));
    else if (replay.kind !== 'silence') this.fail(replay.error);
    else {
      this.silence = setTimeout(() => this.fail(replay.error), replay.forMs);
      this.watchTimeout().start(replay.isSocketTimeout);
    }
  }

  private fail(error: unknown): void {
    clearTimeout(this.silence);
    this.silence = undefined;
    if (this.isConnecting) this.request.destroy(error as Error);
    else this.giveSocket(undefined, error);
  }

  /** A loop that never waits would starve the event loop if this came within the same turn. */
  private giveSocket(socket: Socket | undefined, error?: unknown): void {
    this.holdTimeout?.stop();
    setImmediate(() => (this.request as unknown as Deniable).onSocket(socket, error));
  }
}

function setHeaders(request: ClientRequest, headers: Record<string, string> | undefined): void {
  for (const name in headers) request.setHeader(name, headers[name] ?? '');
}

function socketTimeout(): Error {
  return Object.assign(new Error('The response timed out.'), { code: 'ETIMEDOUT' });
}

/** When the application stops reading a response, that is the dependency's failure only if the reason is a timeout. */
export function timeoutIn(reason: unknown): unknown {
  return outcomeOfAbort(reason).kind === 'timeout' ? reason : undefined;
}
