// What a denied HTTP try is given in place of an answer. `fetch`, `node:http` and undici keep their failures in one
// form, so one of them that has met no failure yet can repeat another's.
import { IncomingMessage, STATUS_CODES } from 'node:http';
import { Readable } from 'node:stream';
import type { DenialReason } from '../../../conventions/reasons.js';
import { Answers, DENIED_HEADER, isWitnessed, markDenied } from '../answers.js';
import { anonymousCopy, copyError } from '../copy-error.js';
import type { Try } from '../try.js';
import { type HeaderList, SMALL_BODY_BYTES } from './response.js';

interface Responded {
  readonly kind: 'response';
  readonly status: number;
  readonly statusText: string;
  readonly headers: HeaderList;
  readonly body: { readonly content: Buffer | undefined } | undefined;
  /** The status was good, and then the body failed with this. */
  readonly breaksWith?: unknown;
  /** Its latest repeat. In an outage, thousands of denials in a row repeat one failure. */
  replayed?: {
    readonly reason: DenialReason;
    readonly content: Buffer | undefined;
    readonly response: ReplayedResponse;
  };
}

/** `network` is the connection's own error. `timeout` is one that the application, or a setting, stopped with. */
interface Thrown {
  readonly kind: 'network' | 'timeout';
  readonly error: unknown;
}

/**
 * No answer came, and the application gave up without saying why. Its own timer made the error that it saw, as
 * ky's and axios's do, so the only way to repeat that error is to let the timer fire again.
 */
interface Silent {
  readonly kind: 'silence';
  readonly forMs: number;
  /** It gave up on a `timeout` event of `node:http`, which can be sent without the wait. */
  readonly isSocketTimeout: boolean;
}

export type HttpFailure = Responded | Thrown | Silent;

export interface ReplayedResponse extends Omit<Responded, 'body' | 'replayed'> {
  /** Still encoded, as its headers say. Many denials share it, so the application must get a copy. */
  readonly content: Buffer;
}

/** Each is marked as a denial. A silence ends with its `error` if the application has not given up by then. */
export type Replay = ReplayedResponse | Thrown | (Silent & { readonly error: unknown });

export const httpFailures = new Answers<HttpFailure>();

const ABOUT_BODY = /^(?:content-(?:length|type|encoding|range|md5)|transfer-encoding|etag|trailer)$/i;
/** The application's timer may be longer this time, as when it backs off. */
const SILENCE_MARGIN = 2;
/**
 * For a retry whose previous attempt is still unanswered, as after a `Promise.race`. The denial stays silent too, since
 * an error now would win the race against that attempt's late answer.
 */
const UNANSWERED: Silent = { kind: 'silence', forMs: 5000, isSocketTimeout: false };

export function replayFor(tried: Try, reason: DenialReason): Replay {
  const isRaced =
    tried.attempt > 1 && tried.request.markedAttempt === undefined && !httpFailures.hasOwn(tried);
  const failure = isRaced ? UNANSWERED : httpFailures.toRepeat(tried, anonymiseOnce);
  if (!failure) return { kind: 'timeout', error: tried.denial };
  if (failure.kind === 'silence')
    return { ...failure, forMs: failure.forMs * SILENCE_MARGIN, error: tried.denial };
  if (failure.kind !== 'response') return { kind: failure.kind, error: markedCopy(failure.error, tried) };
  const content = failure.body?.content;
  // Kept in `replayed`, a large body would outlast the limit on such bodies.
  if (content && content.length > SMALL_BODY_BYTES) return markedResponse(failure, content, reason);
  if (failure.replayed?.reason !== reason || failure.replayed.content !== content)
    failure.replayed = { reason, content, response: markedResponse(failure, content, reason) };
  const { response } = failure.replayed;
  return failure.breaksWith ? { ...response, breaksWith: markedCopy(failure.breaksWith, tried) } : response;
}

function markedCopy(error: unknown, { denial }: Try): unknown {
  return denial && error instanceof Error ? markDenied(copyError(error), denial) : error;
}

function markedResponse(
  failure: Responded,
  content: Buffer | undefined,
  reason: DenialReason,
): ReplayedResponse {
  const { kind, status, statusText, breaksWith } = failure;
  // A proxy passes on the marks of the hops below it.
  let headers = failure.headers.filter(([name]) => name.toLowerCase() !== DENIED_HEADER);
  if (!content && !breaksWith)
    headers = [...headers.filter(([name]) => !ABOUT_BODY.test(name)), ['content-length', '0']];
  headers.push([DENIED_HEADER, reason]);
  return { kind, status, statusText, headers, content: content ?? Buffer.alloc(0), breaksWith: undefined };
}

/** For a hold that outlasted the client's own timeout. The client never had the request, so it has made no error for it. */
export function lastNetworkError(tried: Try): unknown {
  const failure = httpFailures.toRepeat(tried, anonymise);
  return failure?.kind === 'network' ? copyError(failure.error) : undefined;
}

/** A client uses up or closes the stream that it is given to send, and nobody else will. */
export function discardBody(body: unknown): void {
  // Destroying a request that is being passed on would close its caller's connection.
  if (body instanceof IncomingMessage) body.resume();
  else if (body instanceof Readable) body.on('error', () => {}).destroy();
}

/**
 * The last result of `anonymise`, by the newest of the failures that it was given. It holds until their `count`, or the
 * number of their `bodies` that have arrived, changes.
 */
const anonymised = new WeakMap<
  HttpFailure,
  { count: number; bodies: number; result: HttpFailure | undefined }
>();

function anonymiseOnce(recent: readonly [HttpFailure, ...HttpFailure[]]): HttpFailure | undefined {
  const [newest] = recent;
  let bodies = 0;
  for (const each of recent) if (each.kind === 'response' && each.body?.content) bodies++;
  const known = anonymised.get(newest);
  if (known?.count === recent.length && known.bodies === bodies) return known.result;
  const result = anonymise(recent);
  anonymised.set(newest, { count: recent.length, bodies, result });
  return result;
}

function anonymise(recent: readonly [HttpFailure, ...HttpFailure[]]): HttpFailure | undefined {
  const [newest] = recent;
  if (newest.kind === 'silence') return newest;
  // A caller that looks only at the status must not take a request that was never sent for a success.
  const error = errorOf(newest);
  if (newest.kind !== 'response' || error) {
    if (!(error instanceof Error)) return undefined;
    const isShared = isWitnessed(recent, (each) => (errorOf(each) as Error)?.message === error.message);
    const kind = newest.kind === 'timeout' || error.name === 'TimeoutError' ? 'timeout' : 'network';
    return { kind, error: anonymousCopy(error, isShared) };
  }
  const alike = recent.filter((each): each is Responded => each.kind === 'response');
  const content = newest.body?.content;
  const isBodyShared = content?.length && isWitnessed(alike, ({ body }) => !!body?.content?.equals(content));
  const isTextShared = isWitnessed(alike, ({ statusText }) => statusText === newest.statusText);
  const isShared = ([name, value]: HeaderList[number]) =>
    name.toLowerCase() !== 'set-cookie' &&
    isWitnessed(alike, ({ headers }) =>
      headers.some((each) => each[1] === value && each[0].toLowerCase() === name.toLowerCase()),
    );
  return {
    kind: 'response',
    status: newest.status,
    statusText: isTextShared ? newest.statusText : (STATUS_CODES[newest.status] ?? ''),
    headers: newest.headers.filter(isShared),
    body: isBodyShared ? { content } : undefined,
  };
}

function errorOf(failure: HttpFailure): unknown {
  if (failure.kind === 'silence') return undefined;
  return failure.kind === 'response' ? failure.breaksWith : failure.error;
}
