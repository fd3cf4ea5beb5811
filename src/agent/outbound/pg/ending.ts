// What a pg error says about the database. Most errors are the statement's own: a constraint, a typo, a conflict.
import { outcomeOfError } from '../../../policy/classification.js';
import { type Outcome, SUCCESS } from '../../../policy/outcome.js';
import { errorTypeOf } from '../errors.js';
import type { Ending } from '../operation.js';

interface PgError {
  readonly code?: unknown;
  readonly message?: unknown;
  readonly severity?: unknown;
  readonly errno?: unknown;
  readonly syscall?: unknown;
}

/** By SQLSTATE, or by its class. `throttled` opens no breaker, which suits a fault that leaves reads working. */
const BY_STATE = new Map<string, Outcome['kind']>([
  ['08', 'reset'],
  ['53', 'error'],
  ['53100', 'throttled'], // disk_full
  ['53300', 'unavailable'], // too_many_connections
  ['57014', 'timeout'], // query_canceled, as by statement_timeout
  ['57P01', 'reset'], // admin_shutdown
  ['57P02', 'reset'], // crash_shutdown
  ['57P03', 'unavailable'], // cannot_connect_now
  ['58', 'error'],
  ['XX', 'error'],
]);

/** pg's own errors have no code. */
const BY_MESSAGE = new Map<unknown, Outcome['kind']>([
  ['Connection terminated unexpectedly', 'reset'],
  ['Connection terminated due to connection timeout', 'timeout'],
  ['timeout exceeded when trying to connect', 'timeout'],
  ['timeout expired', 'timeout'],
  ['Query read timeout', 'timeout'],
  ['Connection terminated', 'cancelled'],
  ['Client was closed and is not queryable', 'cancelled'],
  ['Client has encountered a connection error and is not queryable', 'cancelled'],
]);

export function endingOf(error: unknown): Ending {
  if (!error) return { outcome: SUCCESS };
  const { code, severity, message, syscall } = error as PgError;
  if (severity !== undefined && typeof code === 'string') {
    const outcome = { kind: kindOfState(code, severity) };
    return { outcome, errorType: code, attributes: { 'db.response.status_code': code } };
  }
  const kind = BY_MESSAGE.get(message);
  if (kind) return { outcome: { kind }, errorType: kind };
  const outcome = outcomeOfError(error, Date.now);
  // What is neither the server's nor the network's is the application's: a bad value, a missing password.
  const otherwise: Outcome = { kind: syscall === 'connect' ? 'unreachable' : 'rejected' };
  return { outcome: outcome.kind === 'error' ? otherwise : outcome, errorType: errorTypeOf(error) };
}

function kindOfState(state: string, severity: unknown): Outcome['kind'] {
  // To PostgreSQL this is a wrong number of parameters. PgBouncer ends a connection with it when it is full.
  if (state === '08P01') return severity === 'FATAL' ? 'unavailable' : 'rejected';
  return BY_STATE.get(state) ?? BY_STATE.get(state.slice(0, 2)) ?? 'rejected';
}
