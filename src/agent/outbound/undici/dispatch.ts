// One request that is handed to an undici dispatcher. It ends when the response's headers arrive.
import type { Span } from '@opentelemetry/api';
import { onAbort } from '../../../policy/abort.js';
import { outcomeOfError, outcomeOfStatus } from '../../../policy/classification.js';
import { isFailure, type Outcome, REJECTED } from '../../../policy/outcome.js';
import { contain } from '../../faults.js';
import { currentFrame, type Frame, inFrame } from '../../frame.js';
import { contextReportingSpan, inHostContext, registered } from '../../telemetry/host.js';
import { outcomeOfAbort } from '../errors.js';
import { fetchingIn } from '../fetch/fetching.js';
import { describeHttp, signalsFor } from '../http/request.js';
import { type HttpResult, HttpSpan } from '../http/span.js';
import { beginTry, type Try } from '../try.js';
import { isMistake, isUndiciTracedByHost, whenBodyFails } from './core.js';
import { failHandler, type Handler, StandIn, type Watcher, type Within } from './handler.js';
import { type DispatchOptions, readRequest, withHeaders } from './request.js';

export type Dispatch = (options: DispatchOptions, handler: Handler) => boolean;
type Ended = (result: HttpResult, outcome: Outcome, isAbandoned: boolean) => void;

/** Marks options on their way from an Agent to a Pool to a Client, and leads back to their caller's context. */
const DISPATCHED = Symbol('dispatched');
type Marked = DispatchOptions & { readonly [DISPATCHED]?: Within };

/** A property, since a composed dispatcher is a proxy of the one that holds the requests. */
const HELD = Symbol('held');
export type Holder = object & { [HELD]?: Set<Try> };

/** A dispatcher that is closing takes no new request, and finishes those that it has. */
export function releaseHeld(dispatcher: Holder): void {
  for (const tried of dispatcher[HELD] ?? []) tried.release();
}

/** How to go on from a failed attempt, by its handler or its `fetch`: sending for either one again is a retry. */
const failed = new WeakMap<object, () => Try>();

function within(frame: Frame, hostContext = registered()?.context?.active()): Within {
  return (work) => inFrame(frame, () => inHostContext(hostContext, work));
}

export function prepareDispatch(
  dispatcher: Holder,
  options: Marked,
  handler: Handler,
): ((send: Dispatch) => boolean) | undefined {
  // A request that waited in a pool is passed on in the context of whichever one made room for it.
  const resume = options[DISPATCHED];
  if (resume) return (send) => resume(() => send(options, handler));

  const frame = currentFrame();
  const fetching = fetchingIn(frame);
  const owner = fetching ?? handler;
  const repeat = failed.get(owner);
  failed.delete(owner);
  const asCaller = within(frame);
  const marked = { ...options, [DISPATCHED]: asCaller };

  if (fetching && !repeat) {
    // The fetch adapter has counted this attempt. It is only watched, in case the dispatcher retries it.
    const ended: Ended = (result, outcome) => {
      if (isFailure(outcome)) failed.set(owner, () => fetching.handOver(result, outcome));
    };
    const standIn = new StandIn(handler, asCaller, watcher(ended));
    return (send) => send(marked, standIn.handler);
  }

  const request = readRequest(dispatcher, options);
  if (!request) return undefined;
  const isTracedByHost = isUndiciTracedByHost();
  const tried =
    repeat?.() ??
    beginTry({ ...describeHttp(request, frame), timeoutMs: options.headersTimeout || undefined }, frame);
  if (!tried) return (send) => send(marked, handler);

  let span = isTracedByHost && !tried.denial ? undefined : HttpSpan.start(request, frame);
  span?.describe(tried, request);
  const failUnsent = (error: Error) => {
    span ??= HttpSpan.start(request, frame);
    span?.describe(tried, request);
    span?.end({ error });
    failed.set(owner, () => tried.repeat());
    asCaller(() => setImmediate(failHandler, handler, error));
    return true;
  };
  if (tried.denial) {
    failUnsent(tried.denial);
    return () => true;
  }

  const ended: Ended = (result, outcome, isAbandoned) => {
    span?.end(result, outcome, isAbandoned);
    if (isFailure(outcome)) failed.set(owner, () => tried.repeat());
  };
  const borrow = (hostSpan: Span) => {
    if (span) return;
    span = HttpSpan.borrow(hostSpan);
    span.describe(tried, request);
  };
  // With no `fetching` in the frame, the fetch adapter leaves this request's headers alone.
  const asSender = within(
    { scope: frame.scope, trace: frame.trace, exempt: frame.exempt },
    isTracedByHost ? contextReportingSpan(borrow) : undefined,
  );
  marked[DISPATCHED] = asSender;
  const added = { ...span?.traceHeaders, ...signalsFor(tried, request) };
  // A held request gets a copy in any case, since the application may change its own in the meantime.
  if (tried.isHeld && options.query) marked.query = { ...options.query };
  if (tried.isHeld || Object.keys(added).length > 0)
    marked.headers = contain('undici', () => withHeaders(options.headers, added)) ?? options.headers;
  const sendNow = (send: Dispatch) =>
    asSender(() => send(marked, standInFor(tried, handler, asCaller, ended).handler));
  if (!tried.isHeld) return sendNow;
  return (send) => {
    const abandon = (error: Error) => {
      if (!tried.isHeld) return;
      stopWaiting();
      tried.abandon();
      failUnsent(error);
    };
    dispatcher[HELD] ??= new Set();
    const held = dispatcher[HELD].add(tried);
    const stopListening = whenAborted(options.signal, abandon);
    const stopWaiting = () => {
      held.delete(tried);
      stopListening();
    };
    whenBodyFails(options.body, abandon);
    tried.whenReleased((error) => {
      stopWaiting();
      if (error) return void failUnsent(error);
      span?.describe(tried, request);
      sendNow(send);
    });
    return true;
  };
}

/** undici hears of an abort only once a request has a connection. It takes an EventEmitter for a signal too. */
function whenAborted(signal: DispatchOptions['signal'], react: (error: Error) => void) {
  if (signal instanceof AbortSignal) {
    if (signal.aborted) queueMicrotask(() => react(signal.reason));
    return onAbort(signal, () => react(signal.reason));
  }
  const abort = () => react(new DOMException('This operation was aborted', 'AbortError'));
  signal?.once?.('abort', abort);
  return () => signal?.off?.('abort', abort);
}

/** Ends the try with its request, and stops the request when the policy says so. */
function standInFor(tried: Try, handler: Handler, asCaller: Within, ended: Ended): StandIn {
  const watching = watcher((result, outcome, isAbandoned) => {
    ended(result, outcome, isAbandoned);
    tried.expectRepeat();
    tried.end(outcome);
  });
  const standIn = new StandIn(handler, asCaller, watching);
  const stop = (error: Error) => {
    contain('undici', () => watching.failed(error, true));
    standIn.stop(error);
  };
  tried.onTimeout(stop);
  return standIn;
}

/** Reports only the first ending: an error in the body comes after the attempt. */
function watcher(ended: Ended): Watcher {
  let isOver = false;
  const once: Ended = (...ending) => {
    if (!isOver) ended(...ending);
    isOver = true;
  };
  return {
    answered: (status, header) => once({ status }, outcomeOfStatus(status, header, Date.now), false),
    failed: (error, isAborted) =>
      once({ error }, isAborted ? outcomeOfAbort(error) : outcomeOf(error), isAborted),
  };
}

function outcomeOf(error: unknown): Outcome {
  return isMistake(error) ? REJECTED : outcomeOfError(error, Date.now);
}
