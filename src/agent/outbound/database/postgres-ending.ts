// What an error from pg or postgres.js says about the database.
// Most errors are the statement's own: a constraint, a typo, a conflict.
import type { Outcome } from '../../../policy/outcome.js';
import type { DriverEnding } from '../carry-out.js';
import { endingOfClientError, endingOfReply } from './ending.js';

interface PostgresError {
  readonly code?: unknown;
  readonly message?: unknown;
  readonly severity?: unknown;
}

export const PUBLIC_FIELDS = ['severity', 'severity_local', 'file', 'line', 'routine'];

/** By SQLSTATE, or by its class. `throttled` is a fault that leaves reads working. */
const BY_STATE = new Map<string, Outcome['kind']>([
  ['08', 'reset'],
  ['25006', 'throttled'], // read_only_sql_transaction, as after a failover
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

/** postgres.js's own errors. */
const BY_CODE = new Map<unknown, Outcome['kind']>([
  ['CONNECTION_CLOSED', 'reset'],
  ['CONNECT_TIMEOUT', 'timeout'],
  ['QUERY_TIMEOUT', 'timeout'],
  ['QUEUE_TIMEOUT', 'timeout'],
  ['CONNECTION_ENDED', 'cancelled'],
  ['CONNECTION_DESTROYED', 'cancelled'],
]);

export function endingOf(error: unknown): DriverEnding {
  const { code, severity, message } = error as PostgresError;
  if (severity === undefined || typeof code !== 'string')
    return endingOfClientError(error, BY_MESSAGE.get(message) ?? BY_CODE.get(code));
  // SQL cannot raise a FATAL error, and the server puts any name of a role or database in quotes.
  const isMessagePublic = severity === 'FATAL' && !/["«»„“]/.test(String(message));
  return { ...endingOfReply(code, kindOfState(code, severity)), isMessagePublic };
}

function kindOfState(state: string, severity: unknown): Outcome['kind'] {
  // To PostgreSQL this is a wrong number of parameters. PgBouncer ends a connection with it when it is full.
  if (state === '08P01') return severity === 'FATAL' ? 'unavailable' : 'rejected';
  return BY_STATE.get(state) ?? BY_STATE.get(state.slice(0, 2)) ?? 'rejected';
}
