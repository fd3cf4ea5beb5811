// What a mysql2 error says about MySQL or MariaDB. Most errors are the statement's own: a constraint, a typo, a deadlock.
import type { Outcome } from '../../../policy/outcome.js';
import type { DriverEnding } from '../carry-out.js';
import { endingOfClientError, endingOfReply } from '../database/ending.js';

interface MysqlError {
  readonly code?: unknown;
  readonly errno?: number;
  readonly message?: unknown;
  readonly sqlMessage?: unknown;
}

export const PUBLIC_FIELDS = ['sqlState', 'fatal'];

/** `throttled` is a fault that leaves reads working. */
const BY_NUMBER = new Map<unknown, Outcome['kind']>([
  [1021, 'throttled'], // disk full
  [1030, 'error'], // from the storage engine
  [1037, 'error'], // out of memory
  [1040, 'unavailable'], // too many connections
  [1041, 'error'], // out of resources
  [1047, 'unavailable'], // a Galera node that is not ready
  [1053, 'reset'], // shutdown in progress
  [1114, 'throttled'], // table full
  [1135, 'unavailable'], // cannot create a thread
  [1152, 'reset'], // connection aborted
  [1203, 'unavailable'], // too many connections of this user
  [1226, 'throttled'], // the user's quota
  [1290, 'throttled'], // --read-only, as after a failover
  [1836, 'throttled'], // read-only mode
  [1927, 'reset'], // connection killed, in MariaDB
  [1969, 'timeout'], // max_statement_time, in MariaDB
  [3024, 'timeout'], // max_execution_time
]);

const BY_CODE_OR_MESSAGE = new Map<unknown, Outcome['kind']>([
  ['PROTOCOL_CONNECTION_LOST', 'reset'],
  ['PROTOCOL_SEQUENCE_TIMEOUT', 'timeout'],
  ["Can't add new command when connection is in closed state", 'cancelled'],
  ['Pool is closed.', 'cancelled'],
]);

export function endingOf(error: unknown): DriverEnding {
  const { code, errno, message, sqlMessage } = error as MysqlError;
  if (sqlMessage !== undefined) return endingOfReply(String(errno), BY_NUMBER.get(errno));
  return endingOfClientError(error, BY_CODE_OR_MESSAGE.get(code) ?? BY_CODE_OR_MESSAGE.get(message));
}
