// One trip of a `fetch` to the network, with its span and its timer. It ends when the response's headers arrive.

import { onAbort } from '../../../policy/abort.js';
import { isIdempotent, outcomeOfError, outcomeOfStatus } from '../../../policy/classification.js';
import { CANCELLED, type Outcome, REJECTED } from '../../../policy/outcome.js';
import { contain } from '../../faults.js';
import { type Frame, inFrame } from '../../frame.js';
import { contextReportingSpan, inHostContext } from '../../telemetry/host.js';
import { outcomeOfAbort } from '../errors.js';
import { idempotencyKeyOf, signalsFor } from '../http/request.js';
import { HttpSpan } from '../http/span.js';
import type { Try } from '../try.js';
import { isMistake, isUndiciTracedByHost, whenBodyFails } from '../undici/core.js';
import type { Fetching } from './fetching.js';
import { type FetchArguments, type FetchRequest, withController } from './request.js';

export type Send = (...args: FetchArguments) => Promise<Response>;
export type Result = { readonly response: Response } | { readonly error: unknown };

export class FetchAttempt {
  private span: HttpSpan | undefined;
  private fetching: Fetching | undefined;
  private controlled: ReturnType<typeof withController>;
  /** The error with which the agent itself cut the attempt short. */
  stoppedWith: Error | undefined;

  constructor(
    private readonly tried: Try,
    private readonly request: FetchRequest,
    private readonly frame: Frame,
  ) {}

  /** Waits out a hold. Gives the error to fail with, if the try is not to be sent. */
  async hold(): Promise<{ error: unknown } | undefined> {
    const { tried, request, frame } = this;
    const { signal } = request;
    if (!isUndiciTracedByHost()) this.adopt(HttpSpan.start(request, frame));
    let stopListening: (() => void) | undefined;
    const stopped = await new Promise<{ error: unknown } | undefined>((resolve) => {
      const abandon = (error: unknown) => {
        tried.abandon();
        resolve({ error });
      };
      tried.whenReleased((error) => resolve(error && { error }));
      whenBodyFails(request.args[1]?.body, (cause) => abandon(new TypeError('fetch failed', { cause })));
      if (signal?.aborted) abandon(signal.reason);
      else stopListening = signal && contain('fetch', () => onAbort(signal, () => abandon(signal.reason)));
    });
    stopListening?.();
    if (stopped) this.endUnsent(stopped.error);
    else this.span?.describe(tried, request);
    return stopped;
  }

  endUnsent(error: unknown): void {
    this.adopt(this.span ?? HttpSpan.start(this.request, this.frame));
    this.span?.end({ error });
  }

  send(send: Send): Promise<Response> {
    const { tried, request, frame } = this;
    const args = contain('fetch', () => this.arm()) ?? request.args;
    const isTracedByHost = isUndiciTracedByHost();
    if (!isTracedByHost && !this.span) this.adopt(HttpSpan.start(request, frame));
    const fetching: Fetching = {
      origin: request.origin,
      traceHeaders: this.span?.traceHeaders,
      signalHeaders: contain('fetch', () => signalsFor(tried, request)),
      requests: 0,
      ended: false,
      handOver: (result, outcome) => {
        this.span?.end(result, outcome);
        tried.expectRepeat();
        tried.end(outcome);
        return tried.repeat();
      },
    };
    this.fetching = fetching;
    const run = () =>
      inFrame({ scope: frame.scope, trace: frame.trace, exempt: frame.exempt, fetching }, () =>
        send(...args),
      );
    if (!isTracedByHost) return run();
    // Only the first span is the attempt; any others follow redirects.
    const watch = () => contextReportingSpan((span) => this.span ?? this.adopt(HttpSpan.borrow(span)));
    return inHostContext(contain('span', watch), run);
  }

  /** Gives the wait before a retry of the agent's own, if there is to be one. */
  end(result: Result): number | undefined {
    const { tried, request } = this;
    if (this.fetching) this.fetching.ended = true;
    this.controlled?.ended('response' in result ? result.response?.body : undefined);
    const isAborted = 'error' in result && request.signal?.aborted === true;
    const outcome = contain('fetch', () => this.outcomeOf(result, isAborted)) ?? CANCELLED;
    const isAbandoned = isAborted || this.stoppedWith !== undefined;
    this.span?.end('response' in result ? { status: result.response.status } : result, outcome, isAbandoned);
    return tried.end(
      outcome,
      isAborted || !tried.mayRetry ? undefined : contain('fetch', () => this.isIdempotent()),
    );
  }

  /** Undefined if the request cannot be sent again at all. */
  private isIdempotent(): boolean | undefined {
    const { request } = this;
    if (!request.isReplayable()) return undefined;
    const idempotent = isIdempotent(request.method, idempotencyKeyOf(request.header) !== undefined);
    // A write that was answered with a redirect has been processed, whatever happened at the next address.
    const wasRedirected = (this.fetching?.requests ?? 0) > 1;
    return wasRedirected && !idempotent ? undefined : idempotent;
  }

  private adopt(span: HttpSpan | undefined): void {
    this.span = span;
    span?.describe(this.tried, this.request);
  }

  private arm(): FetchArguments {
    const { tried, request } = this;
    if (tried.mayRetry) request.keepArguments();
    if (!Number.isFinite(tried.timeoutMs)) return request.args;
    const controller = new AbortController();
    this.controlled = withController(request, controller);
    tried.onTimeout((error) => {
      this.stoppedWith = error;
      controller.abort(error);
    });
    return this.controlled?.args ?? request.args;
  }

  private outcomeOf(result: Result, isAborted: boolean): Outcome {
    if ('response' in result) {
      const { response } = result;
      return outcomeOfStatus(response.status, (name) => response.headers.get(name), Date.now);
    }
    if (isAborted) return outcomeOfAbort(this.request.signal?.reason);
    if (this.stoppedWith) return outcomeOfAbort(this.stoppedWith);
    const cause = (result.error as Error | undefined)?.cause;
    return isMistake(cause) ? REJECTED : outcomeOfError(result.error, Date.now);
  }
}
