/** One request to a receiver. A `problem` is logged, so it never quotes the URL, a header or the answer's body. */
import dns, { type LookupAddress } from 'node:dns';
import { once } from 'node:events';
import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import type { LookupFunction } from 'node:net';
import { outcomeOfStatus } from '../../policy/classification.js';
import { isFailure } from '../../policy/outcome.js';
import type { ReceiverRequest } from './receiver.js';

const TIMEOUT_MS = 10_000;
const TIMED_OUT = new Error('it did not answer in time');
const LONGEST_WAIT_MS = 60_000;
/** These statuses blame the message. Any other refusal blames the address or the credentials. */
const BAD_MESSAGE = new Set([400, 413, 422]);

export type PostResult =
  | { result: 'delivered' }
  | { result: 'rejected'; problem: string }
  /** `waitMs` delays this message only, and `retryAfterMs` every message to the receiver. */
  | { result: 'failed'; problem: string; waitMs?: number; retryAfterMs?: number };

export async function post(
  { url, headers, method = 'POST', body }: ReceiverRequest,
  signal?: AbortSignal,
): Promise<PostResult> {
  const request = (url.protocol === 'https:' ? httpsRequest : httpRequest)(url, {
    method,
    headers: { 'content-type': 'application/json', 'user-agent': 'stormgauge', ...headers },
    lookup: sharedLookup,
    signal,
  });
  // The timer runs until the answer's body has ended, so that an endless one does not keep its socket.
  const timer = setTimeout(() => request.destroy(TIMED_OUT), TIMEOUT_MS).unref();
  request.on('error', () => {}).on('close', () => clearTimeout(timer));
  try {
    const [response] = (await once(request.end(JSON.stringify(body)), 'response')) as [IncomingMessage];
    return answerOf(response.resume());
  } catch (error) {
    const { code, name } = error as NodeJS.ErrnoException;
    const problem = error === TIMED_OUT ? TIMED_OUT.message : `it cannot be reached (${code ?? name})`;
    return { result: 'failed', problem };
  }
}

function answerOf({ statusCode: status = 0, headers }: IncomingMessage): PostResult {
  if (status >= 200 && status < 300) return { result: 'delivered' };
  const problem = `it answered ${status}`;
  if (BAD_MESSAGE.has(status)) return { result: 'rejected', problem };
  if (status === 408) return { result: 'failed', problem };
  const outcome = outcomeOfStatus(status, (name) => headers[name]?.toString() ?? null, Date.now);
  if (!isFailure(outcome)) return { result: 'failed', problem, waitMs: LONGEST_WAIT_MS };
  return { result: 'failed', problem, retryAfterMs: Math.min(outcome.retryAfterMs ?? 0, LONGEST_WAIT_MS) };
}

const lookups = new Map<string, Promise<LookupAddress[]>>();

/** Node resolves two names at a time, so repeated lookups of one that hangs would hold up every other receiver. */
const sharedLookup: LookupFunction = (host, options, callback) => {
  const lookup =
    lookups.get(host) ??
    dns.promises.lookup(host, { ...options, all: true }).finally(() => lookups.delete(host));
  lookups.set(host, lookup);
  lookup.then(
    (found) =>
      options.all ? callback(null, found) : callback(null, found[0]?.address ?? '', found[0]?.family),
    (error) => callback(error, []),
  );
};
