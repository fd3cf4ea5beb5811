// What an ioredis error says about the server. An error reply is the command's own fault unless it is listed here.
import { outcomeOfError } from '../../../policy/classification.js';
import { type Outcome, SUCCESS } from '../../../policy/outcome.js';
import { errorTypeOf } from '../errors.js';
import type { Ending } from '../operation.js';

const BY_REPLY = new Map<string, Outcome['kind']>([
  ['LOADING', 'unavailable'],
  ['BUSY', 'unavailable'],
  ['MASTERDOWN', 'unavailable'],
  ['CLUSTERDOWN', 'unavailable'],
  // These leave reads working, and `throttled` opens no breaker.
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

export function endingOf(error: Error | undefined): Ending {
  if (!error) return { outcome: SUCCESS };
  if (error.name === 'ReplyError') {
    const code = /^[A-Z]{2,20}\b/.exec(error.message)?.[0] ?? 'ERR';
    const outcome = { kind: BY_REPLY.get(code) ?? 'rejected' };
    return { outcome, errorType: code, attributes: { 'db.response.status_code': code } };
  }
  const kind = BY_MESSAGE.find(([pattern]) => pattern.test(error.message))?.[1];
  if (kind) return { outcome: { kind }, errorType: kind };
  const outcome = outcomeOfError(error, Date.now);
  return {
    outcome: outcome.kind === 'error' ? { kind: 'rejected' } : outcome,
    errorType: errorTypeOf(error),
  };
}
