// What an error from ioredis or node-redis says about the server.
// An error reply is the command's own fault unless it is listed here.
import { type Outcome, REJECTED } from '../../../policy/outcome.js';
import type { DriverEnding } from '../carry-out.js';
import { endingOfClientError, endingOfReply } from './ending.js';

const BY_REPLY = new Map<string, Outcome['kind']>([
  ['LOADING', 'unavailable'],
  ['BUSY', 'unavailable'],
  ['MASTERDOWN', 'unavailable'],
  ['CLUSTERDOWN', 'unavailable'],
  // These leave reads working.
  ['OOM', 'throttled'],
  ['MISCONF', 'throttled'],
  ['READONLY', 'throttled'],
  ['NOREPLICAS', 'throttled'],
]);

/** ioredis's own errors have no code. */
const BY_MESSAGE: readonly (readonly [RegExp, Outcome['kind']])[] = [
  [/^Reached the max retries per request limit|^Stream isn't writeable/, 'unreachable'],
  [/^Connection is closed|^Command aborted due to connection close/, 'reset'],
  [/^Command timed out/, 'timeout'],
];

/** node-redis's own errors have no code either, and the `name` of each is just `Error`. */
const BY_CLASS = new Map<string, Outcome['kind']>([
  ['ClientOfflineError', 'unreachable'],
  ['ReconnectStrategyError', 'unreachable'],
  ['SocketClosedUnexpectedlyError', 'reset'],
  ['ConnectionTimeoutError', 'timeout'],
  ['SocketTimeoutError', 'timeout'],
  ['TimeoutError', 'timeout'],
  ['TimeoutReadError', 'timeout'],
  ['AbortError', 'cancelled'],
  ['AbortReadError', 'cancelled'],
  ['DisconnectsClientError', 'cancelled'],
]);

const REPLY_CLASSES = new Set(['ReplyError', 'ErrorReply', 'SimpleError', 'BlobError']);
/** The server points the client to another node, or asks for a script's text. Both are the protocol at work. */
const DETOURS = new Set(['MOVED', 'ASK', 'NOSCRIPT']);

export function endingOf(error: unknown): DriverEnding {
  const { message } = error as Error;
  const className = (error as Error).constructor.name;
  if (!REPLY_CLASSES.has(className)) {
    const kind = BY_MESSAGE.find(([pattern]) => pattern.test(message))?.[1];
    return endingOfClientError(error, kind ?? BY_CLASS.get(className));
  }
  const code = /^[A-Z]{2,20}\b/.exec(message)?.[0] ?? 'ERR';
  if (DETOURS.has(code)) return { outcome: REJECTED, attributes: { 'db.response.status_code': code } };
  return endingOfReply(code, BY_REPLY.get(code));
}
