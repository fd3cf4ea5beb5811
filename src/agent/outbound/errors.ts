// What a client's error says about the dependency.
import { outcomeOfError } from '../../policy/classification.js';
import { DeniedError } from '../../policy/denied-error.js';
import { CANCELLED, type Outcome } from '../../policy/outcome.js';

const TIMEOUT: Outcome = { kind: 'timeout' };

/** The application gave up on a request, for a reason that it may have stated in any form. */
export function outcomeOfAbort(reason: unknown): Outcome {
  if (reason instanceof DeniedError) return CANCELLED;
  const { name, code, message, cause } = Object(reason) as Partial<NodeJS.ErrnoException>;
  const words = typeof reason === 'string' ? reason : `${name} ${code} ${message}`;
  if (/timed? ?out|deadline/i.test(words)) return TIMEOUT;
  return cause && cause !== reason && outcomeOfError(cause, Date.now).kind === 'timeout'
    ? TIMEOUT
    : CANCELLED;
}

/** A low-cardinality name for `error.type`. */
export function errorTypeOf(error: unknown): string {
  const { name, code, cause } = Object(error) as Partial<NodeJS.ErrnoException>;
  const codes = [(cause as NodeJS.ErrnoException | undefined)?.code, code, name];
  return codes.find((each) => typeof each === 'string') ?? 'Error';
}
