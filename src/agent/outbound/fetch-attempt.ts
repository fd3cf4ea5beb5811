// One trip of a `fetch` to the network, with its span and its timer. It ends when the response's headers arrive.
import { channel } from 'node:diagnostics_channel';
import { isIdempotent, outcomeOfError, outcomeOfStatus } from '../../policy/classification.js';
import type { Outcome } from '../../policy/outcome.js';
import { contain } from '../faults.js';
import { type Fetching, type Frame, inFrame } from '../frame.js';
import { contextReportingSpan, hostHasSdk, inHostContext } from '../telemetry/tracing.js';
import { type FetchArguments, type FetchRequest, withSignal } from './fetch-request.js';
import { outcomeOfAbort } from './http-outcome.js';
import { idempotencyKeyOf } from './http-request.js';
import { HttpSpan } from './http-span.js';
import type { Replay, Try } from './try.js';

export type Send = (...args: FetchArguments) => Promise<Response>;
export type Result = { readonly response: Response } | { readonly error: unknown };

/** OpenTelemetry's undici instrumentation listens here, and the agent never does. */
const hostInstrumentation = channel('undici:client:sendHeaders');
export const MISTAKES =
  /^(?:UND_ERR_(?:INVALID_ARG|NOT_SUPPORTED|REQ_CONTENT_LENGTH_MISMATCH)|ERR_INVALID_|ERR_STORMGAUGE)/;

export const isUndiciTracedByHost = () => hostInstrumentation.hasSubscribers && contain('span', hostHasSdk);

export class FetchAttempt {
  private span: HttpSpan | undefined;
  private fetching: Fetching | undefined;
  /** The error with which the agent itself cut the attempt short. */
  stoppedWith: Error | undefined;

  constructor(
    private readonly tried: Try,
    private readonly request: FetchRequest,
    private readonly frame: Frame,
  ) {}

  send(send: Send): Promise<Response> {
    const { tried, request, frame } = this;
    const args = contain('fetch', () => this.arm()) ?? request.args;
    const isTracedByHost = isUndiciTracedByHost();
    if (!isTracedByHost) this.adopt(HttpSpan.start(request, frame));
    const fetching: Fetching = {
      origin: request.origin,
      traceHeaders: this.span?.traceHeaders,
      signalHeaders: tried.headers,
      requests: 0,
      latest: undefined,
      ended: false,
      handOver: (result, outcome) => {
        this.span?.end(result, outcome);
        tried.expectRepeat();
        tried.end(outcome);
        return tried.repeat();
      },
    };
    this.fetching = fetching;
    const run = () => inFrame({ scope: frame.scope, trace: frame.trace, fetching }, () => send(...args));
    if (!isTracedByHost) return run();
    // Only the first span is the attempt; any others follow redirects.
    const watch = () => contextReportingSpan((span) => this.span ?? this.adopt(HttpSpan.borrow(span)));
    return inHostContext(contain('span', watch), run);
  }

  /** Gives the wait before a retry of the agent's own, if there is to be one. */
  end(result: Result, lastWaitMs: number): number | undefined {
    const { tried, request } = this;
    if (this.fetching) {
      this.fetching.ended = true;
      this.fetching.latest = undefined;
    }
    const isAborted = 'error' in result && request.signal?.aborted === true;
    const outcome = contain('fetch', () => this.outcomeOf(result, isAborted)) ?? { kind: 'cancelled' };
    const isAbandoned = isAborted || this.stoppedWith !== undefined;
    this.span?.end('response' in result ? { status: result.response.status } : result, outcome, isAbandoned);
    return tried.end(
      outcome,
      isAborted || !tried.mayRetry ? undefined : contain('fetch', () => this.replay(lastWaitMs)),
    );
  }

  private replay(lastWaitMs: number): Replay | undefined {
    const { request } = this;
    if (!request.isReplayable()) return undefined;
    const idempotent = isIdempotent(request.method, idempotencyKeyOf(request.header) !== undefined);
    // A write that was answered with a redirect has been processed, whatever happened at the next address.
    const wasRedirected = (this.fetching?.requests ?? 0) > 1;
    return wasRedirected && !idempotent ? undefined : { idempotent, lastWaitMs };
  }

  private adopt(span: HttpSpan | undefined): void {
    this.span = span;
    span?.describe(this.tried, this.request);
  }

  private arm(): FetchArguments {
    const { tried, request } = this;
    tried.onCallerLeft((error) => this.stop(error));
    if (tried.mayRetry) request.keepBody();
    if (!Number.isFinite(tried.timeoutMs)) return request.args;
    const controller = new AbortController();
    const args = withSignal(request, controller.signal);
    tried.onTimeout((error) => {
      this.stoppedWith = error;
      controller.abort(error);
    });
    return args;
  }

  /** Through undici's own request, since a signal for every fetch would cost more than all the rest of the agent. */
  private stop(error: Error): void {
    const sent = this.fetching?.latest;
    if (!sent) return;
    this.stoppedWith = error;
    if (sent.abort) sent.abort(error);
    else sent.error = error;
  }

  private outcomeOf(result: Result, isAborted: boolean): Outcome {
    if ('response' in result) {
      const { response } = result;
      return outcomeOfStatus(response.status, (name) => response.headers.get(name), Date.now);
    }
    if (isAborted) return outcomeOfAbort(this.request.signal?.reason);
    if (this.stoppedWith) return outcomeOfAbort(this.stoppedWith);
    // A network failure has a cause with a code. The rest are the application's own mistakes, such as a bad header.
    const cause = (result.error as Error | undefined)?.cause as NodeJS.ErrnoException | undefined;
    const isMistake = typeof cause?.code !== 'string' || MISTAKES.test(cause.code);
    return isMistake ? { kind: 'rejected' } : outcomeOfError(result.error, Date.now);
  }
}
