// One try of a `fetch`: its hold, its trip to the network and its timer.
import { Stream } from 'node:stream';
import { onAbort } from '../../../policy/abort.js';
import { isIdempotent } from '../../../policy/classification.js';
import { contain, reportFault } from '../../faults.js';
import { type Frame, inFrame } from '../../frame.js';
import { contextReportingSpan, inHostContext } from '../../telemetry/host.js';
import { HttpAttempt } from '../http/attempt.js';
import type { Replay } from '../http/replay.js';
import { idempotencyKeyOf } from '../http/request.js';
import type { HeaderList, ResponseHead } from '../http/response.js';
import { HttpSpan } from '../http/span.js';
import type { Try } from '../try.js';
import {
  type Fetching,
  type FetchingInFrame,
  isUndiciTracedByHost,
  listenLast,
  sendingOf,
} from '../undici/wire.js';
import { type FetchArguments, type FetchRequest, withController } from './request.js';

export type Send = (...args: FetchArguments) => Promise<Response>;
export type FetchResult = { readonly response: Response } | { readonly error: unknown };

/** All that can be asked of a stand-in for `fetch` whose headers cannot be listed. */
const RETRY_HEADERS = ['retry-after', 'retry-after-ms', 'x-should-retry'];

export class FetchAttempt {
  private readonly attempt: HttpAttempt;
  private readonly isTracedByHost = isUndiciTracedByHost();
  private fetching: Fetching | undefined = undefined;
  private readonly inFrame: FetchingInFrame = { ended: false, running: undefined };
  private controlled: ReturnType<typeof withController> = undefined;
  /** The error with which the agent itself cut the attempt short. */
  stoppedWith: Error | undefined = undefined;

  constructor(
    private readonly tried: Try,
    private readonly request: FetchRequest,
    private readonly frame: Frame,
  ) {
    this.attempt = new HttpAttempt(tried, request, frame);
    if (!this.isTracedByHost) this.attempt.startSpan();
  }

  /** Waits out a hold. Gives what to answer with, if the try is not to be sent. */
  async hold(): Promise<Replay | undefined> {
    const { tried, request } = this;
    const { signal } = request;
    // A write is never sent after a wait: only its denial can be delayed. So its arguments need no copy.
    if (!tried.request.write) contain('fetch', () => request.keepArguments());
    let stopListening: (() => void) | undefined;
    const stopped = await new Promise<{ error: unknown } | undefined>((resolve) => {
      const abandon = (error: unknown) => {
        tried.abandon();
        resolve({ error });
      };
      tried.afterHold((error) => resolve(error || tried.deniedFor ? { error } : undefined));
      // Until `fetch` has the stream, nothing else listens, and its error would crash the process.
      const body = request.args[1]?.body;
      if (body instanceof Stream)
        body.once('error', (cause) => abandon(new TypeError('fetch failed', { cause })));
      if (signal?.aborted) abandon(signal.reason);
      else stopListening = signal && contain('fetch', () => onAbort(signal, () => abandon(signal.reason)));
    });
    stopListening?.();
    if (stopped) return this.endUnsent(stopped.error);
    this.attempt.trace();
    return undefined;
  }

  /** The application's instrumentation never sees a try that is not sent, so the span is always ours. */
  endUnsent(error?: unknown): Replay {
    this.attempt.span ??= HttpSpan.start(this.request, this.frame);
    return this.attempt.endUnsent(error);
  }

  send(send: Send): Promise<Response> {
    const { attempt, request } = this;
    const { scope, trace, exempt } = this.frame;
    const needsArming = this.tried.mayRetry || this.tried.timeoutMs < Infinity;
    const args = (needsArming && contain('fetch', () => this.arm())) || request.args;
    const { span, signals } = sendingOf(attempt, request);
    const fetching = { span, signals, attempt, requests: 0, body: undefined };
    this.fetching = fetching;
    this.inFrame.running = fetching;
    listenLast();
    const run = () => inFrame({ scope, trace, exempt, fetching: this.inFrame }, () => send(...args));
    if (!this.isTracedByHost) return run();
    // Only the first span is the attempt; any others follow redirects.
    const watch = () => contextReportingSpan((span) => attempt.span ?? attempt.trace(HttpSpan.borrow(span)));
    return inHostContext(contain('span', watch), run);
  }

  /** Gives the wait before a retry of the agent's own, if there is to be one. */
  end(result: FetchResult): number | undefined {
    const { attempt, request, fetching } = this;
    this.inFrame.ended = true;
    this.inFrame.running = undefined;
    try {
      this.controlled?.ended('response' in result ? result.response?.body : undefined);
      if ('response' in result) attempt.answered(new FetchedHead(result.response), fetching?.body);
      else if (request.signal?.aborted) {
        attempt.isIdempotent = undefined;
        attempt.aborted(request.signal.reason);
      } else if (this.stoppedWith) attempt.aborted(this.stoppedWith);
      // `fetch` wraps what the network gave it in a TypeError. An error with no cause is the application's mistake.
      else attempt.failed((result.error as Error | undefined)?.cause);
    } catch (error) {
      reportFault('fetch', error);
    }
    return attempt.retryInMs;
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

  private arm(): FetchArguments {
    const { tried, request, attempt } = this;
    if (tried.mayRetry) {
      request.keepArguments();
      const isIdempotent = () => this.isIdempotent();
      attempt.isIdempotent = isIdempotent;
    }
    if (!Number.isFinite(tried.timeoutMs)) return request.args;
    const controller = new AbortController();
    this.controlled = withController(request, controller);
    attempt.onTimeout((error) => {
      this.stoppedWith = error;
      controller.abort(error);
    });
    return this.controlled?.args ?? request.args;
  }
}

/** It must not keep the Response alive: `fetch` frees the connection of an unread one when that is collected. */
class FetchedHead implements ResponseHead {
  readonly status: number;
  readonly statusText: string;
  private readonly given: Headers;

  constructor({ status, statusText = '', headers }: Response) {
    this.status = status;
    this.statusText = statusText;
    this.given = headers;
  }

  header(name: string): string | null {
    return this.given.get(name);
  }

  headers(): HeaderList {
    if (Symbol.iterator in (this.given as object)) return [...this.given];
    return RETRY_HEADERS.flatMap((name) =>
      this.header(name) == null ? [] : [[name, `${this.header(name)}`] as const],
    );
  }
}
