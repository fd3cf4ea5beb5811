// One request that is handed to an undici dispatcher.
import { Stream } from 'node:stream';
import type { Span } from '@opentelemetry/api';
import { onAbort } from '../../../policy/abort.js';
import { contain } from '../../faults.js';
import { currentFrame, type Frame, inFrame } from '../../frame.js';
import { clearTimeout, setImmediate, setTimeout } from '../../real-timers.js';
import { contextReportingSpan, inHostContext, registered } from '../../telemetry/host.js';
import { HttpAttempt, type Watcher } from '../http/attempt.js';
import { discardBody, lastNetworkError } from '../http/replay.js';
import { beginHttp } from '../http/request.js';
import { HttpSpan } from '../http/span.js';
import type { Try } from '../try.js';
import { failHandler, type Handler, StandIn, type Within } from './handler.js';
import { respondTo } from './replay.js';
import { copyOptions, type DispatchOptions, keepWhileHeld, readRequest } from './request.js';
import {
  type Fetching,
  fetchingIn,
  isUndiciTracedByHost,
  listenLast,
  sendingOf,
  whileSending,
} from './wire.js';

export type Dispatch = (options: DispatchOptions, handler: Handler) => boolean;

/** Marks options on their way from an Agent to a Pool to a Client, and leads back to their caller's context. */
const DISPATCHED = Symbol('dispatched');
type Marked = DispatchOptions & { [DISPATCHED]?: Within };

/** A dispatcher's held tries. A WeakMap would miss them, since `compose` gives a Proxy of the dispatcher. */
const HELD = Symbol('held');
type Holder = object & { [HELD]?: Set<Try> };

/** A dispatcher that is closing takes no new request, and finishes those that it has. */
export function releaseHeld(dispatcher: Holder): void {
  for (const tried of dispatcher[HELD] ?? []) tried.release();
}

/**
 * For each handler or `fetch` whose attempt failed, the function that begins its next try. Dispatching with the same
 * one again is a retry.
 */
const failed = new WeakMap<object, () => Try>();

function within(frame: Frame, hostContext = registered()?.context?.active()): Within {
  return (work) => inFrame(frame, () => inHostContext(hostContext, work));
}

export function prepareDispatch(
  dispatcher: Holder,
  given: Marked,
  handler: Handler,
): (send: Dispatch) => boolean {
  // A request that waited in a pool is passed on in the context of whichever one made room for it.
  const resume = given[DISPATCHED];
  if (resume) return (send) => resume(() => send(given, handler));

  const frame = currentFrame();
  const fetching = fetchingIn(frame);
  const owner = fetching ?? handler;
  const repeat = failed.get(owner);
  failed.delete(owner);
  const inCallersFrame = within(frame);
  const asCaller: Within = (work) => inCallersFrame(() => whileSending(undefined, work));
  const options = copyOptions(given);
  options[DISPATCHED] = asCaller;
  if (fetching && !repeat) {
    const standIn = new StandIn(handler, asCaller, watchForRetry(fetching));
    return (send) => asCaller(() => send(options, standIn.handler));
  }

  const request = readRequest(dispatcher, options);
  const timeoutMs = options.headersTimeout || undefined;
  const tried = request && (repeat?.() ?? beginHttp(request, frame, { timeoutMs }));
  if (!tried) return (send) => asCaller(() => send(options, handler));

  const attempt = new HttpAttempt(tried, request, frame);
  const isTracedByHost = isUndiciTracedByHost();
  if (!isTracedByHost) attempt.startSpan();
  const onFailure = () => failed.set(owner, () => tried.repeat());
  attempt.onFailure = onFailure;
  tried.expectRepeat();

  const endUnsent = (error?: unknown) => {
    attempt.span ??= HttpSpan.start(request, frame);
    attempt.onFailure?.();
    asCaller(() => answerUnsent(attempt, error, options, handler));
    return true;
  };
  if (tried.deniedFor) return () => endUnsent();

  const borrow = (span: Span) => attempt.span ?? attempt.trace(HttpSpan.borrow(span));
  const inSendersFrame = within(
    { ...frame, fetching: undefined },
    isTracedByHost ? contextReportingSpan(borrow) : undefined,
  );
  const added = sendingOf(attempt, request);
  const asSender: Within = (work) => inSendersFrame(() => whileSending(added, work));
  options[DISPATCHED] = asSender;
  const sendNow = (send: Dispatch) => {
    const standIn = new StandIn(handler, asCaller, attempt, options.signal != null);
    listenLast();
    attempt.onTimeout((error) => standIn.stop(error));
    return asSender(() => send(options, standIn.handler));
  };
  if (!tried.isHeld) return sendNow;
  contain('undici', () => keepWhileHeld(options));
  return (send) => {
    dispatcher[HELD] ??= new Set();
    const held = dispatcher[HELD].add(tried);
    const stopListening = whenGivenUp(options, (error) => {
      held.delete(tried);
      endUnsent(error);
    });
    tried.afterHold((timeout) => {
      held.delete(tried);
      stopListening();
      if (tried.deniedFor) return void endUnsent();
      if (timeout) {
        const isUndicisTimeout = (timeoutMs ?? Infinity) < tried.timeoutMs;
        return void endUnsent(
          (isUndicisTimeout && contain('replay', () => lastNetworkError(tried))) || timeout,
        );
      }
      attempt.trace();
      sendNow(send);
    });
    return true;
  };
}

/** The fetch adapter ends its own attempt, unless its dispatcher retries first. Then that attempt ends as seen here. */
function watchForRetry(fetching: Fetching): Watcher {
  const { attempt } = fetching;
  const ifRetried = (end: () => void) =>
    failed.set(fetching, () => {
      attempt.isIdempotent = undefined;
      attempt.tried.expectRepeat();
      end();
      return attempt.tried.repeat();
    });
  return {
    answered: (head, body) => head.status >= 429 && ifRetried(() => attempt.answered(head, body)),
    failed: (error) => ifRetried(() => attempt.failed(error)),
    aborted: () => {},
  };
}

/** A loop that never waits would starve the event loop if the answer came within this turn. */
function answerUnsent(
  attempt: HttpAttempt,
  error: unknown,
  options: DispatchOptions,
  handler: Handler,
): void {
  const replay = attempt.endUnsent(error);
  discardBody(options.body);
  if (replay.kind === 'response') setImmediate(respondTo, handler, replay);
  else if (replay.kind !== 'silence') setImmediate(failHandler, handler, replay.error);
  else {
    const timer = setTimeout(() => {
      stopListening();
      failHandler(handler, replay.error);
    }, replay.forMs);
    const stopListening = whenGivenUp(options, (reason) => {
      clearTimeout(timer);
      setImmediate(failHandler, handler, reason);
    });
  }
}

/**
 * undici hears of an abort, or of an error in the request's body, only once it has the request. It takes an
 * EventEmitter for a signal too. `react` is called at most once, and not after the returned function.
 */
function whenGivenUp({ signal, body }: DispatchOptions, react: (error: unknown) => void): () => void {
  let isListening = true;
  let stopFollowing: (() => unknown) | undefined;
  const stop = () => {
    isListening = false;
    stopFollowing?.();
  };
  const giveUp = (error: unknown) => {
    if (!isListening) return;
    stop();
    react(error);
  };
  if (body instanceof Stream) body.once('error', giveUp);
  if (signal instanceof AbortSignal) {
    if (signal.aborted) setImmediate(giveUp, signal.reason);
    stopFollowing = onAbort(signal, () => giveUp(signal.reason));
  } else {
    const abort = () => giveUp(new DOMException('This operation was aborted', 'AbortError'));
    signal?.once?.('abort', abort);
    stopFollowing = () => signal?.off?.('abort', abort);
  }
  return stop;
}
