// Tracks what a request or job has taken from a database: a transaction's locks, or one of a pool's connections. Others
// may be waiting for either, so the policy never holds a call of that request meanwhile.
import { currentFrame, type Frame, scopeOf } from '../../frame.js';
import { companionOf } from '../../memo.js';
import { beginTransaction } from '../../transactions.js';
import type { Statement } from './statement.js';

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

/** A connection whose server says after each statement whether a transaction is open. In doubt, one is. */
export class SqlConnection extends Connection {
  /** Statements that are not yet answered and may open a transaction. What is queued behind them may be inside it. */
  private unanswered = 0;

  /** `isIdle` says that no transaction is open. Adapters set it from what the server reports. */
  constructor(public isIdle: boolean) {
    super();
  }

  get mustProceed(): boolean {
    return !this.isIdle || this.unanswered > 0;
  }

  /** The statement is about to be queued. Call the result, if there is one, when it has been answered. */
  expect({ kind }: Statement): (() => void) | undefined {
    if (kind !== 'session') return undefined;
    let isAnswered = false;
    this.unanswered++;
    return () => {
      if (!isAnswered) this.unanswered--;
      isAnswered = true;
    };
  }
}

/** For a driver's object that needs no other state: a session, a transaction, or a pool's connection. */
export const connectionOf = companionOf((_: object) => new Connection());

/**
 * Call it as the application asks a pool for a connection, and call the result with that connection. Work outside a
 * request or job is not followed, since it may keep a connection for good, as `LISTEN` does.
 */
export function followCheckout(): ((connection: unknown) => void) | undefined {
  const frame = currentFrame();
  const scope = scopeOf(frame);
  if (!scope || scope.kind === 'timer') return undefined;
  return (connection) => {
    if (connection && scopeOf(frame)) connectionOf(connection).transactionBegan(frame);
  };
}

/** Watches the pool's method that takes a connection back. */
export function checkedIn(_pool: unknown, [connection]: unknown[]): void {
  connectionOf(connection as object).transactionEnded();
}
