// Follows each connection's transaction state, as the server reports it, to know when a statement must go through.
import { contain } from '../../faults.js';
import type { Frame } from '../../frame.js';
import { companionOf } from '../../memo.js';
import type { Callback } from '../carry-out.js';
import { SqlConnection } from '../database/connection.js';
import type { Operation } from '../operation.js';

/** A result's header, and in newer versions the connection, give the server's status flags. */
export interface Reporting {
  readonly serverStatus?: number;
}

const IN_TRANSACTION = 1;
const AUTOCOMMIT = 2;

class Session extends SqlConnection {
  isNew = true;
  handshake: Operation | undefined;

  constructor(private readonly connection: Reporting) {
    super(true);
  }

  /** With autocommit off, every statement is part of a transaction. */
  answered(result: unknown, frame: Frame): void {
    const status = this.connection.serverStatus ?? contain('mysql2', () => statusIn(result));
    if (status === undefined) return;
    this.isIdle = (status & (IN_TRANSACTION | AUTOCOMMIT)) === AUTOCOMMIT;
    if (status & IN_TRANSACTION) this.transactionBegan(frame);
    else this.transactionEnded();
  }

  /** Gives a callback that reads the server's status from a statement's result, and then calls `answer`. */
  reporting(frame: Frame, answer: Callback | undefined): Callback {
    const session = this;
    return function (this: unknown, ...results) {
      session.answered(results[1], frame);
      answer?.apply(this, results);
    };
  }
}

/** Several statements in one text give a list of results. A list of rows has no status. */
function statusIn(result: unknown): number | undefined {
  const last = (Array.isArray(result) ? result.at(-1) : result) as Reporting | undefined;
  return last?.constructor?.name === 'ResultSetHeader' ? last.serverStatus : undefined;
}

export const sessionOf = companionOf((connection: Reporting) => new Session(connection));
