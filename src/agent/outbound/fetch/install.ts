// Wraps the global `fetch`. The application's arguments reach the real one unchanged, unless a timeout needs a signal.
import { subscribe } from 'node:diagnostics_channel';
import { setImmediate as nextTurn, setTimeout as wait } from 'node:timers/promises';
import { DeniedError } from '../../../policy/denied-error.js';
import { contain } from '../../faults.js';
import { currentFrame, type Frame } from '../../frame.js';
import { describeHttp } from '../http/request.js';
import { mayBeRepeat } from '../recognise.js';
import { beginTry, type Try } from '../try.js';
import { FetchAttempt, type Result, type Send } from './attempt.js';
import { fetchingIn } from './fetching.js';
import { type FetchArguments, type FetchRequest, readFetch } from './request.js';

export function installFetch(): void {
  const original = globalThis.fetch;
  if (typeof original !== 'function') return;
  subscribe('undici:request:create', (message) => contain('fetch', () => addHeaders(message)));
  globalThis.fetch = Object.assign(function fetch(this: unknown, input: FetchArguments[0], init = undefined) {
    const frame = currentFrame();
    const send: Send = (...args) => original.apply(this, args);
    const request = contain('fetch', () => readFetch([input, init], frame));
    return request ? govern(request, frame, send) : send(input, init);
  }, original);
}

/** Headers are added to each request that undici makes, so that a redirect cannot carry our signals elsewhere. */
function addHeaders(message: unknown): void {
  const fetching = fetchingIn(currentFrame());
  if (!fetching) return;
  fetching.requests++;
  const { request } = message as { request: { origin: unknown; headers: unknown[] } };
  if (fetching.traceHeaders) setHeaders(request.headers, fetching.traceHeaders);
  if (fetching.signalHeaders && String(request.origin).replace(/\/$/, '') === fetching.origin)
    setHeaders(request.headers, fetching.signalHeaders);
}

function setHeaders(pairs: unknown[], headers: Readonly<Record<string, string>>): void {
  // Version 5 of undici keeps them as text.
  if (!Array.isArray(pairs)) return;
  for (const name in headers) {
    const at = pairs.findIndex((each, index) => index % 2 === 0 && String(each).toLowerCase() === name);
    if (at < 0) pairs.push(name, headers[name]);
    else pairs[at + 1] = headers[name];
  }
}

async function govern(request: FetchRequest, frame: Frame, send: Send): Promise<Response> {
  const described = contain('fetch', () => describeHttp(request, frame));
  if (request.bodyRead && contain('fetch', () => mayBeRepeat(described?.identity, frame)))
    await request.bodyRead;
  let tried = described && beginTry(described, frame);
  if (!tried) return send(...request.args);

  for (let failed: Result | undefined; ; ) {
    const attempt = new FetchAttempt(tried, request, frame);
    if (tried.denial) attempt.endUnsent(tried.denial);
    if (tried.isHeld) contain('fetch', () => request.keepArguments());
    const stopped = tried.isHeld ? await attempt.hold() : tried.denial && { error: tried.denial };
    if (stopped && !(failed && tried.denial)) {
      if (failed) discard(failed);
      // A loop that never waits would starve the event loop if this were only a microtask.
      await nextTurn();
      throw tried.denial && request.base ? asNetworkError(tried.denial) : stopped.error;
    }
    if (stopped && failed) return settle(failed);
    if (failed) discard(failed);

    let result: Result;
    try {
      result = { response: await attempt.send(send) };
    } catch (error) {
      result = { error: attempt.stoppedWith ?? error };
    }
    const waitMs = attempt.end(result);
    tried = waitMs === undefined ? undefined : await retryAfter(waitMs, tried, request, result);
    if (!tried) return settle(result);
    failed = result;
  }
}

function settle(result: Result): Response {
  if ('response' in result) return result.response;
  throw result.error;
}

/**
 * Wrappers such as ky call `fetch` with a Request, and go on retrying only after what `fetch` itself throws for
 * a network failure. This is that, and still a DeniedError with its code and reason.
 */
function asNetworkError(denial: DeniedError): DeniedError {
  const error = new DeniedError(denial.dependency, denial.reason, { cause: denial });
  return Object.assign(error, { name: 'TypeError', message: 'fetch failed' });
}

/** The failed response is kept through the wait, since it is the answer if the retry is denied. */
async function retryAfter(waitMs: number, tried: Try, { signal }: FetchRequest, failed: Result) {
  try {
    await wait(waitMs, undefined, { signal });
  } catch {
    contain('fetch', () => tried.giveUp());
    discard(failed);
    throw signal?.reason;
  }
  return contain('begin', () => tried.again());
}

function discard(result: Result): void {
  if ('response' in result) result.response.body?.cancel().catch(() => {});
}
