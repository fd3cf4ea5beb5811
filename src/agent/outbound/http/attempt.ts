// One try of an HTTP request, from any client: what its ending means, its span, and the failure that is kept for a
// denial to repeat. An adapter reports what its client saw. Only the first ending counts.
import { outcomeOfError, outcomeOfStatus } from '../../../policy/classification.js';
import { systemClock } from '../../../policy/clock.js';
import { CANCELLED, isFailure, type Outcome, REJECTED, SUCCESS } from '../../../policy/outcome.js';
import { contain } from '../../faults.js';
import type { Frame } from '../../frame.js';
import { setTimeout } from '../../real-timers.js';
import { copyError } from '../copy-error.js';
import { outcomeOfAbort } from '../errors.js';
import type { Try } from '../try.js';
import { type HttpFailure, httpFailures, type Replay, replayFor } from './replay.js';
import type { HttpRequest } from './request.js';
import type { ResponseBody, ResponseHead } from './response.js';
import { type HttpResult, HttpSpan } from './span.js';

/** What an adapter can see of an attempt. */
export interface Watcher {
  /** With no `body` to follow, the head is all that counts. */
  answered(head: ResponseHead, body: ResponseBody | undefined): void;
  failed(error: unknown): void;
  /** The application, or a setting, stopped waiting for the head. */
  aborted(reason: unknown, by?: 'wrapper'): void;
}

/** A good status counts as a success once its body has come, or after this long, as for a download or a stream. */
const BODY_WAIT_MS = 1000;
const LOOK_EVERY_MS = 50;
/** A body of no stated length that stays open this long is a feed, which may be dropped and reopened for ever. */
const SHORTEST_FEED_MS = 15_000;
const MESSAGE_STREAM = /event-stream|ndjson|jsonl|json-seq|stream\+json|x-mixed-replace/;
/** A call's first abort that comes sooner may only be a lost race, so other calls are not given its timeout. */
const SURE_TIMEOUT_MS = 500;
/** The application's own doing, such as a bad header. */
const MISTAKE =
  /^(?:UND_ERR_(?:INVALID_ARG|NOT_SUPPORTED|REQ_CONTENT_LENGTH_MISMATCH|CLOSED|DESTROYED)|ERR_INVALID_|ERR_STORMGAUGE)/;
const MALFORMED = /^(?:HPE_|UND_ERR_RES_CONTENT_LENGTH|ERR_HTTP2_|ERR_SSL_)/;

interface BodyWait {
  readonly untilMs: number;
  /** Cleared when the body has come. */
  stop: (() => void) | undefined;
}

/**
 * Soonest first. Most bodies come at once, so a timer for each would be wasted. A Map would not do either: V8 leaves
 * deleted entries in the tables that it has outgrown, which would keep their requests alive until a full collection.
 */
let bodyWaits: BodyWait[] = [];

function awaitBody(stop: () => void): BodyWait {
  const wait = { untilMs: systemClock.nowMs() + BODY_WAIT_MS, stop };
  if (bodyWaits.push(wait) === 1) setTimeout(endLongWaits, LOOK_EVERY_MS).unref();
  return wait;
}

function endLongWaits(): void {
  const nowMs = systemClock.nowMs();
  const waits = bodyWaits;
  bodyWaits = waits.filter(({ stop, untilMs }) => stop && untilMs > nowMs);
  if (bodyWaits.length > 0) setTimeout(endLongWaits, LOOK_EVERY_MS).unref();
  for (const { stop, untilMs } of waits) if (stop && untilMs <= nowMs) contain('outcome', stop);
}

export class HttpAttempt implements Watcher {
  /** The wait before a retry of the agent's own, once the try has ended and the policy wants one. */
  retryInMs: number | undefined;
  /** An adapter that can send the request again says here whether it is idempotent. */
  isIdempotent: (() => boolean | undefined) | undefined;
  onFailure: (() => void) | undefined;
  span: HttpSpan | undefined;
  private state: 'asking' | 'reading' | 'over' = 'asking';
  private readonly startedAtMs = systemClock.nowMs();

  constructor(
    readonly tried: Try,
    readonly request: HttpRequest,
    private readonly frame: Frame,
  ) {}

  /** Unless the application's instrumentation makes the span. */
  startSpan(): void {
    this.trace(HttpSpan.start(this.request, this.frame));
  }

  /** Puts the try on the span. Call it again as a hold ends, for how long that lasted. */
  trace(span = this.span): void {
    this.span = span;
    span?.describe(this.tried, this.request);
  }

  /** The `timeout` setting bounds the wait for the head, and not the body. */
  onTimeout(abort: (error: Error) => void): void {
    if (this.tried.timeoutMs < Infinity)
      this.tried.onTimeout((error) => this.state === 'asking' && abort(error));
  }

  /** The try was denied, or given up while it was held. Gives what the application is to get. */
  endUnsent(error: unknown): Replay {
    const { tried } = this;
    this.state = 'over';
    tried.abandon();
    this.trace();
    this.span?.end({ error });
    const { denial } = tried;
    return (denial && contain('replay', () => replayFor(tried, denial))) ?? { kind: 'timeout', error };
  }

  answered(head: ResponseHead, body: ResponseBody | undefined): void {
    if (this.state !== 'asking') return;
    const { status } = head;
    if (status >= 400) {
      const outcome = contain('outcome', () => outcomeOfStatus(status, head.header, Date.now)) ?? CANCELLED;
      this.end({ status }, outcome, isFailure(outcome), () => responseOf(head, body));
    } else if (!body || body.state === 'whole') this.end({ status }, SUCCESS);
    else this.read(head, body);
  }

  failed(error: unknown): void {
    if (this.state !== 'asking') return;
    const outcome = contain('outcome', () => outcomeOfThrown(error)) ?? CANCELLED;
    this.end({ error }, outcome, isFailure(outcome), () => ({ kind: 'network', error: copyError(error) }));
  }

  /** `by` is given where the application did not get `reason` itself as its error. */
  aborted(reason: unknown, by?: 'socket-timeout' | 'wrapper'): void {
    if (this.state !== 'asking') return;
    const isSocketTimeout = by === 'socket-timeout';
    const stated = contain('outcome', () => outcomeOfAbort(reason)) ?? CANCELLED;
    const outcome: Outcome = isSocketTimeout ? { kind: 'timeout' } : stated;
    const forMs = systemClock.nowMs() - this.startedAtMs;
    const isTimeout = isFailure(outcome) || forMs >= SURE_TIMEOUT_MS || this.tried.call.wasAborted;
    const failure = (): HttpFailure =>
      isFailure(stated) && !by
        ? { kind: 'timeout', error: copyError(reason) }
        : { kind: 'silence', forMs, isSocketTimeout };
    this.end({ error: reason }, outcome, isTimeout, failure, true);
  }

  /** A good status is a success only if its body does not break. For a stream of messages, the first is enough. */
  private read(head: ResponseHead, body: ResponseBody): void {
    const { status } = head;
    this.state = 'reading';
    // The head has come, so a repeat of this request can no longer be a retry after a `Promise.race` timeout.
    this.frame.scope?.tries?.answered(this.tried);
    const succeed = () => this.end({ status }, SUCCESS);
    const wait = awaitBody(succeed);
    const look = () => {
      if (body.state === 'awaited' || (body.state === 'arriving' && !isMessageStream(head))) return;
      wait.stop = undefined;
      body.onChange = undefined;
      const { error } = body;
      const outcome = outcomeOfCut(error);
      if (!isFailure(outcome)) return succeed();
      const failure = () => ({ ...responseOf(head, undefined), breaksWith: copyError(error) });
      if (this.state === 'reading') return this.end({ status, error }, outcome, true, failure);
      // The success has been counted, but a repeat is still a retry, unless this was a feed that had done its work.
      const isOld = systemClock.nowMs() - this.startedAtMs > SHORTEST_FEED_MS;
      if (isOld && head.header('content-length') == null) return;
      httpFailures.keepForCall(this.tried, failure());
      this.tried.giveUp();
    };
    const onChange = () => contain('outcome', look);
    body.onChange = onChange;
    body.onChange();
  }

  /** `isSharable`: the failure is the dependency's own, so denials of other calls may repeat it. */
  private end(
    result: HttpResult,
    outcome: Outcome,
    isSharable = false,
    failure?: () => HttpFailure,
    isAbandoned = false,
  ): void {
    if (this.state === 'over') return;
    const { tried } = this;
    const mayResend = this.state === 'asking' && tried.mayRetry;
    this.state = 'over';
    if (failure) contain('replay', () => httpFailures[isSharable ? 'keep' : 'keepForCall'](tried, failure()));
    this.span?.end(result, outcome, isAbandoned);
    if (isFailure(outcome)) this.onFailure?.();
    this.retryInMs = tried.end(
      outcome,
      mayResend ? contain('outcome', () => this.isIdempotent?.()) : undefined,
    );
  }
}

function responseOf({ status, statusText, headers }: ResponseHead, body: ResponseBody | undefined) {
  return { kind: 'response', status, statusText, headers: headers(), body } as const;
}

function isMessageStream({ header }: ResponseHead): boolean {
  return MESSAGE_STREAM.test(header('content-type') ?? '');
}

/** A network failure always has a code. */
function outcomeOfThrown(error: unknown): Outcome {
  const code = (error as NodeJS.ErrnoException | undefined)?.code;
  return typeof code !== 'string' || MISTAKE.test(code) ? REJECTED : outcomeOfError(error, Date.now);
}

/** An application may stop reading for any reason, so only what the network or a timeout causes is a failure. */
function outcomeOfCut(error: unknown): Outcome {
  if (!error) return SUCCESS;
  const outcome = outcomeOfError(error, Date.now);
  if (outcome.kind === 'timeout' || outcome.kind === 'reset') return outcome;
  return MALFORMED.test(String((error as NodeJS.ErrnoException).code)) ? { kind: 'error' } : SUCCESS;
}
