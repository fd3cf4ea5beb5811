// What a MongoDB driver's error says about the deployment. Most are the operation's own: a duplicate key, a conflict.
import type { Outcome } from '../../../policy/outcome.js';
import type { DriverEnding } from '../carry-out.js';
import { endingOfClientError, endingOfReply } from '../database/ending.js';

interface MongoError {
  readonly name: string;
  readonly code?: unknown;
  readonly errorLabels?: readonly string[];
}

/** The labels decide whether the driver, or `withTransaction`, tries again. `reason` is the state of the servers. */
export const PUBLIC_FIELDS = ['ok', 'codeName', 'errorLabelSet', 'errorLabels', 'beforeHandshake', 'reason'];

/** `throttled` is a fault that leaves reads working. */
const BY_CODE = new Map<unknown, Outcome['kind']>([
  [1, 'error'], // InternalError
  [6, 'unavailable'], // HostUnreachable
  [7, 'unavailable'], // HostNotFound
  [50, 'timeout'], // MaxTimeMSExpired
  [64, 'timeout'], // WriteConcernTimeout
  [89, 'timeout'], // NetworkTimeout
  [91, 'unavailable'], // ShutdownInProgress
  [133, 'unavailable'], // FailedToSatisfyReadPreference
  [134, 'unavailable'], // ReadConcernMajorityNotAvailableYet
  [189, 'unavailable'], // PrimarySteppedDown
  [262, 'timeout'], // ExceededTimeLimit
  [9001, 'reset'], // SocketException
  [10107, 'unavailable'], // NotWritablePrimary
  [11600, 'reset'], // InterruptedAtShutdown
  [11602, 'reset'], // InterruptedDueToReplStateChange
  [13435, 'unavailable'], // NotPrimaryNoSecondaryOk
  [13436, 'unavailable'], // NotPrimaryOrSecondary
  [14031, 'throttled'], // OutOfDiskSpace
  [16500, 'throttled'], // Azure Cosmos DB's rate limit
]);

const BY_NAME = new Map<string, Outcome['kind']>([
  ['MongoServerSelectionError', 'unreachable'],
  ['MongoPoolClearedError', 'unreachable'],
  ['PoolClearedOnNetworkError', 'reset'],
  ['MongoNetworkError', 'reset'],
  ['MongoNetworkTimeoutError', 'timeout'],
  ['MongoOperationTimeoutError', 'timeout'],
  ['MongoWaitQueueTimeoutError', 'timeout'],
  ['MongoClientClosedError', 'cancelled'],
  ['MongoTopologyClosedError', 'cancelled'],
]);

export function endingOf(error: unknown): DriverEnding {
  const { name, code, errorLabels } = error as MongoError;
  if (typeof code !== 'number') return endingOfClientError(error, BY_NAME.get(name));
  const isShed = errorLabels?.includes('SystemOverloadedError');
  return endingOfReply(String(code), isShed ? 'throttled' : BY_CODE.get(code));
}
