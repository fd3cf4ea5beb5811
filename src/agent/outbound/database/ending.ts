// The two ways in which any driver's call goes wrong: the server says no, or the client gets no answer.
import { outcomeOfError } from '../../../policy/classification.js';
import { DeniedError } from '../../../policy/denied-error.js';
import { CANCELLED, type Outcome, REJECTED, SUCCESS } from '../../../policy/outcome.js';
import { errorTypeOf } from '../errors.js';
import type { Ending } from '../operation.js';

export const SUCCEEDED: Ending = { outcome: SUCCESS };

/** An error from the server is the request's own fault, unless its code has a `kind`. */
export function endingOfReply(code: string, kind: Outcome['kind'] = 'rejected'): Ending {
  return { outcome: { kind }, errorType: code, attributes: { 'db.response.status_code': code } };
}

/** `kind` is given for an error of the driver's own that the adapter knows. */
export function endingOfClientError(error: unknown, kind: Outcome['kind'] | undefined): Ending {
  // A denied connect fails the statements that were queued behind it.
  if (error instanceof DeniedError) return { outcome: CANCELLED };
  if (kind) return { outcome: { kind }, errorType: kind };
  const outcome = outcomeOfError(error, Date.now);
  // What is neither the server's nor the network's is the application's: a bad value, a missing password.
  const otherwise: Outcome =
    (error as NodeJS.ErrnoException).syscall === 'connect' ? { kind: 'unreachable' } : REJECTED;
  return { outcome: outcome.kind === 'error' ? otherwise : outcome, errorType: errorTypeOf(error) };
}
