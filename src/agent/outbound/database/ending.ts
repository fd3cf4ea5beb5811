// The two ways in which any driver's call goes wrong: the server says no, or the client gets no answer.
import { outcomeOfError } from '../../../policy/classification.js';
import { type Outcome, REJECTED } from '../../../policy/outcome.js';
import type { DriverEnding } from '../carry-out.js';
import { errorTypeOf } from '../errors.js';

/** An error from the server is the request's own fault, unless its code has a `kind`. */
export function endingOfReply(code: string, kind: Outcome['kind'] = 'rejected'): DriverEnding {
  return { outcome: { kind }, errorType: code, attributes: { 'db.response.status_code': code } };
}

/** `kind` is given for an error of the driver's own that the adapter knows. */
export function endingOfClientError(error: unknown, kind?: Outcome['kind']): DriverEnding {
  if (kind) return { outcome: { kind }, errorType: kind, isMessagePublic: true };
  const outcome = outcomeOfError(error, Date.now);
  // What is neither the server's nor the network's is the application's: a bad value, a missing password.
  const otherwise: Outcome =
    (error as NodeJS.ErrnoException).syscall === 'connect' ? { kind: 'unreachable' } : REJECTED;
  return { outcome: outcome.kind === 'error' ? otherwise : outcome, errorType: errorTypeOf(error) };
}
