// Tracks what a request or job has taken from a database: a transaction's locks, or one of a pool's connections. Others
// may be waiting for either, so the policy never holds a call of that request meanwhile.
import { currentFrame, type Frame, scopeOf } from '../../frame.js';
import { beginTransaction } from '../../transactions.js';

export class Connection {
  private endTransaction: (() => void) | undefined;

  transactionBegan(frame: Frame): void {
    this.endTransaction ??= beginTransaction(frame);
  }

  transactionEnded(): void {
    this.endTransaction?.();
    this.endTransaction = undefined;
  }
}

const checkouts = new WeakMap<object, () => void>();

/**
 * Call it as the application asks a pool for a connection, and call the result with that connection. Work outside a
 * request or job is not followed, since it may keep a connection for good, as `LISTEN` does.
 */
export function followCheckout(): ((connection: unknown) => void) | undefined {
  const frame = currentFrame();
  const scope = scopeOf(frame);
  if (!scope || scope.kind === 'timer') return undefined;
  return (connection) => {
    if (connection && scopeOf(frame)) checkouts.set(connection, beginTransaction(frame));
  };
}

export function checkedIn(connection: object): void {
  checkouts.get(connection)?.();
  checkouts.delete(connection);
}
