// One try of an HTTP request, from any client: what its ending means, its span, and the failure that is kept for a
// denial to repeat. An adapter reports what its client saw. Only the first ending counts.
import { outcomeOfError, outcomeOfStatus } from '../../../policy/classification.js';
import { systemClock } from '../../../policy/clock.js';
import type { DeniedError } from '../../../policy/denied-error.js';
import { CANCELLED, isFailure, type Outcome, REJECTED, SUCCESS } from '../../../policy/outcome.js';
import { contain, reportFault } from '../../faults.js';
import type { Frame } from '../../frame.js';
import { setTimeout } from '../../real-timers.js';
import { keptCopy } from '../copy-error.js';
import { outcomeOfAbort } from '../errors.js';
import { SURE_TIMEOUT_MS } from '../judge.js';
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
const SHORTEST_LOOK_GAP_MS = 50;
/** A body of no stated length that stays open this long is a feed, which may be dropped and reopened for ever. */
const SHORTEST_FEED_MS = 15_000;
const MESSAGE_STREAM = /event-stream|ndjson|jsonl|json-seq|stream\+json|x-mixed-replace/;
/** The application's own doing, such as a bad header. */
const MISTAKE =
  /^(?:UND_ERR_(?:INVALID_ARG|NOT_SUPPORTED|REQ_CONTENT_LENGTH_MISMATCH|CLOSED|DESTROYED)|ERR_INVALID_|ERR_STORMGAUGE)/;
const MALFORMED = /^(?:HPE_|UND_ERR_RES_CONTENT_LENGTH|ERR_HTTP2_|ERR_SSL_)/;
/** Stands for a `DeniedError` on a span, which shows only its code. */
const DENIED: Pick<DeniedError, 'code'> = { code: 'ERR_STORMGAUGE_DENIED' };

interface BodyWait {
  readonly untilMs: number;
  /** Cleared when the body has come. */
  attempt: HttpAttempt | undefined;
}

/**
 * Soonest first. Most bodies come at once, so a timer for each would be wasted. A Map would not do either: V8 leaves
 * deleted entries in the tables that it has outgrown, which would keep their requests alive until a full collection.
 */
let bodyWaits: BodyWait[] = [];
let bodyTimer: NodeJS.Timeout | undefined;

function awaitBody(attempt: HttpAttempt): BodyWait {
  const wait = { untilMs: systemClock.nowMs() + BODY_WAIT_MS, attempt };
  bodyWaits.push(wait);
  if (!bodyTimer) bodyTimer = setTimeout(endLongWaits, BODY_WAIT_MS).unref();
  return wait;
}

function stopWaiting(wait: BodyWait): void {
  wait.attempt = undefined;
  if (bodyWaits.at(-1) === wait) bodyWaits.pop();
}

function endLongWaits(): void {
  const nowMs = systemClock.nowMs();
  const waits = bodyWaits;
  bodyWaits = waits.filter(({ attempt, untilMs }) => attempt && untilMs > nowMs);
  const [next] = bodyWaits;
  bodyTimer = next && setTimeout(endLongWaits, Math.max(next.untilMs - nowMs, SHORTEST_LOOK_GAP_MS)).unref();
  for (const { attempt, untilMs } of waits)
    if (attempt && untilMs <= nowMs) contain('outcome', () => attempt.succeed());
}

export class HttpAttempt implements Watcher {
  /** The wait before a retry of the agent's own, once the try has ended and the policy wants one. */
  retryInMs: number | undefined = undefined;
  /** An adapter that can send the request again says here whether it is idempotent. */
  isIdempotent: (() => boolean | undefined) | undefined = undefined;
  onFailure: (() => void) | undefined = undefined;
  span: HttpSpan | undefined = undefined;
  private state: 'asking' | 'reading' | 'over' = 'asking';
  /** These two are set once a good status has come, and its body has not. */
  private head: ResponseHead | undefined = undefined;
  private bodyWait: BodyWait | undefined = undefined;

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
    // `endUnsent` describes a denied try.
    if (!this.tried.deniedFor) span?.describe(this.tried, this.request);
  }

  /** The `timeout` setting bounds the wait for the head, and not the body. */
  onTimeout(abort: (error: Error) => void): void {
    if (this.tried.timeoutMs < Infinity)
      this.tried.onTimeout((error) => this.state === 'asking' && abort(error));
  }

  /** The try was denied, or was given up with `error` while it was held. Gives what the application is to get. */
  endUnsent(error?: unknown): Replay {
    const { tried } = this;
    const reason = tried.deniedFor;
    this.state = 'over';
    tried.abandon();
    this.span?.describe(tried, this.request);
    this.span?.end({ error: reason ? DENIED : error });
    const replay = reason && contain('replay', () => replayFor(tried, reason));
    return replay ?? { kind: 'timeout', error: tried.denial ?? error };
  }

  answered(head: ResponseHead, body: ResponseBody | undefined): void {
    if (this.state !== 'asking') return;
    const { status } = head;
    if (status >= 400) this.refused(head, body);
    else if (!body || body.state === 'whole') this.end({ status }, SUCCESS);
    else {
      // A good status is a success only if its body does not break.
      this.state = 'reading';
      this.tried.answerBegan();
      this.head = head;
      this.bodyWait = awaitBody(this);
      body.watcher = this;
      this.onBodyChange(body);
    }
  }

  onBodyChange(body: ResponseBody): void {
    const head = this.head as ResponseHead;
    try {
      // For a stream of messages, the first one is success enough.
      if (body.state === 'awaited' || (body.state === 'arriving' && !isMessageStream(head))) return;
      stopWaiting(this.bodyWait as BodyWait);
      body.watcher = undefined;
      const outcome = outcomeOfCut(body.error);
      if (isFailure(outcome)) this.broke(head, body.error, outcome);
      else this.succeed();
    } catch (error) {
      reportFault('outcome', error);
    }
  }

  succeed(): void {
    this.end({ status: this.head?.status }, SUCCESS);
  }

  failed(error: unknown): void {
    if (this.state !== 'asking') return;
    const outcome = contain('outcome', () => outcomeOfThrown(error)) ?? CANCELLED;
    this.end({ error }, outcome, isFailure(outcome), () => ({ kind: 'network', error: keptCopy(error) }));
  }

  /** `by` is given where the application did not get `reason` itself as its error. */
  aborted(reason: unknown, by?: 'socket-timeout' | 'wrapper'): void {
    if (this.state !== 'asking') return;
    const isSocketTimeout = by === 'socket-timeout';
    const stated = contain('outcome', () => outcomeOfAbort(reason)) ?? CANCELLED;
    const outcome: Outcome = isSocketTimeout ? { kind: 'timeout' } : stated;
    const forMs = systemClock.nowMs() - this.tried.startedAtMs;
    // A call's first quick abort may only be a lost race, so other calls are not given its timeout.
    const isTimeout = isFailure(outcome) || forMs >= SURE_TIMEOUT_MS || this.tried.call.wasAborted;
    const failure = (): HttpFailure =>
      isFailure(stated) && !by
        ? { kind: 'timeout', error: keptCopy(reason) }
        : { kind: 'silence', forMs, isSocketTimeout };
    this.end({ error: reason }, outcome, isTimeout, failure, true);
  }

  private refused(head: ResponseHead, body: ResponseBody | undefined): void {
    const { status } = head;
    const read = () => outcomeOfStatus(status, (name) => head.header(name), Date.now);
    const outcome = contain('outcome', read) ?? CANCELLED;
    this.end({ status }, outcome, isFailure(outcome), () => responseOf(head, body, undefined));
  }

  /** The body of a good status has failed. */
  private broke(head: ResponseHead, error: unknown, outcome: Outcome): void {
    const failure = () => responseOf(head, undefined, keptCopy(error));
    const isOld = systemClock.nowMs() - this.tried.startedAtMs > SHORTEST_FEED_MS;
    const isFeed = isOld && head.header('content-length') == null;
    if (this.state === 'reading') this.end({ status: head.status, error }, outcome, true, failure);
    else if (!isFeed) {
      // The success has been counted, but a repeat is still a retry.
      httpFailures.keepForCall(this.tried, failure());
      this.tried.giveUp();
    }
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
    if (failure) this.keep(failure, isSharable);
    this.span?.end(result, outcome, isAbandoned);
    if (isFailure(outcome)) this.onFailure?.();
    const { isIdempotent } = this;
    this.retryInMs = tried.end(
      outcome,
      mayResend && isIdempotent ? contain('outcome', isIdempotent) : undefined,
    );
  }

  private keep(failure: () => HttpFailure, isSharable: boolean): void {
    contain('replay', () => httpFailures[isSharable ? 'keep' : 'keepForCall'](this.tried, failure()));
  }
}

function responseOf(head: ResponseHead, body: ResponseBody | undefined, breaksWith: unknown): HttpFailure {
  const { status, statusText } = head;
  return { kind: 'response', status, statusText, headers: head.headers(), body, breaksWith };
}

function isMessageStream(head: ResponseHead): boolean {
  const type = head.header('content-type');
  return type != null && MESSAGE_STREAM.test(type);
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
