/** One try at a receiver. What it reports never holds the URL, a header or the answer's body. */
import dns, { type LookupAddress } from 'node:dns';
import { once } from 'node:events';
import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import type { LookupFunction } from 'node:net';
import { outcomeOfStatus } from '../../policy/classification.js';
import { isFailure } from '../../policy/outcome.js';
import type { ReceiverRequest } from './receiver.js';

const TIMEOUT_MS = 10_000;
const LONGEST_WAIT_MS = 60_000;
/**
 * These statuses mean that the message is at fault. Any other refusal means that the address or the credentials are.
 */
const BAD_MESSAGE = new Set([400, 413, 422]);

export type PostResult =
  | { result: 'delivered' }
  | { result: 'rejected'; problem: string }
  /** `waitMs` delays this message only, and `retryAfterMs` every message to the receiver. */
  | { result: 'failed'; problem: string; waitMs?: number; retryAfterMs?: number };

export async function post(
  { url, headers, method = 'POST', body }: ReceiverRequest,
  signal: AbortSignal,
): Promise<PostResult> {
  const request = (url.protocol === 'https:' ? httpsRequest : httpRequest)(url, {
    method,
    headers: { 'content-type': 'application/json', 'user-agent': 'stormgauge', ...headers },
    lookup: sharedLookup,
  });
  let timedOut = false;
  const cancel = () => request.destroy();
  const timer = setTimeout(() => {
    timedOut = true;
    cancel();
  }, TIMEOUT_MS).unref();
  signal.addEventListener('abort', cancel);
  request
    .on('error', () => {})
    .on('close', () => {
      clearTimeout(timer);
      signal.removeEventListener('abort', cancel);
    });
  try {
    const [response] = (await once(request.end(JSON.stringify(body)), 'response')) as [IncomingMessage];
    return answerOf(response.resume());
  } catch (error) {
    const { code, name } = error as NodeJS.ErrnoException;
    return {
      result: 'failed',
      problem: timedOut ? 'it did not answer in time' : `it cannot be reached (${code ?? name})`,
    };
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
