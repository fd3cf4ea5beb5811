// Wraps the global `fetch`. The application's arguments reach the real one unchanged and at once, unless a wait needs
// a copy of them or a timeout needs a signal.
import { disguise } from '../../before-call.js';
import { contain, reportFault } from '../../faults.js';
import { currentFrame, type Frame } from '../../frame.js';
import { sleep } from '../../real-timers.js';
import { beginHttp, identityOf } from '../http/request.js';
import { mayBeRepeat } from '../recognise.js';
import type { Try } from '../try.js';
import { watchWire } from '../undici/wire.js';
import { FetchAttempt, type FetchResult, type Send } from './attempt.js';
import { replayToFetch } from './replay.js';
import { type FetchArguments, type FetchRequest, readFetch } from './request.js';

export function installFetch(): void {
  watchWire();
  const original = globalThis.fetch;
  if (typeof original !== 'function') return;
  function fetch(this: unknown, ...args: FetchArguments) {
    const frame = currentFrame();
    const send: Send = (...sent) => original.apply(this, sent);
    let request: FetchRequest | undefined;
    try {
      request = readFetch(args, frame);
    } catch (error) {
      reportFault('fetch', error);
    }
    return request ? govern(request, frame, send) : send(...args);
  }
  globalThis.fetch = Object.assign(disguise(fetch, original), original);
}

async function govern(request: FetchRequest, frame: Frame, send: Send): Promise<Response> {
  if (request.bodyRead && needsBody(request, frame)) await request.bodyRead;
  let tried = beginHttp(request, frame);
  if (!tried) return send(...request.args);

  for (let failed: FetchResult | undefined; ; ) {
    const attempt = new FetchAttempt(tried, request, frame);
    const unsent = tried.isHeld ? await attempt.hold() : tried.deniedFor && attempt.endUnsent();
    // The application never asked for a retry of the agent's own, so when that is denied it gets the real failure.
    if (failed && tried.deniedFor) return settle(failed);
    if (failed) discard(failed);
    if (unsent) return replayToFetch(unsent, request);

    let result: FetchResult;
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

/** Whether only a Request's body, of which a copy is being read, can tell if it repeats a failed one. */
function needsBody(request: FetchRequest, frame: Frame): boolean | undefined {
  return contain('fetch', () => mayBeRepeat(identityOf(request), frame) && request.keepArguments());
}

function settle(result: FetchResult): Response {
  if ('response' in result) return result.response;
  throw result.error;
}

/** The failed response is kept through the wait, since it is the answer if the retry is denied. */
async function retryAfter(waitMs: number, tried: Try, { signal }: FetchRequest, failed: FetchResult) {
  try {
    await sleep(waitMs, undefined, { signal });
  } catch {
    contain('fetch', () => tried.giveUp());
    discard(failed);
    throw signal?.reason;
  }
  return contain('begin', () => tried.again());
}

function discard(result: FetchResult): void {
  if ('response' in result) result.response.body?.cancel().catch(() => {});
}
