// A connection whose server says after each statement whether a transaction is open. In doubt, one is.
import { Connection } from './connection.js';
import type { Statement } from './statement.js';

export class SqlConnection extends Connection {
  private isIdle: boolean;
  /** Statements that are not yet answered and may open a transaction. What is queued behind them is inside it. */
  private unsettled = 0;

  constructor({ isIdle }: { isIdle: boolean }) {
    super();
    this.isIdle = isIdle;
  }

  get mustProceed(): boolean {
    return !this.isIdle || this.unsettled > 0;
  }

  /** The statement is about to be queued. Call the result, if there is one, when it has been answered. */
  expect({ kind }: Statement): (() => void) | undefined {
    if (kind !== 'session') return undefined;
    let isUnsettled = true;
    this.unsettled++;
    return () => {
      if (isUnsettled) this.unsettled--;
      isUnsettled = false;
    };
  }

  reported(isIdle: boolean): void {
    this.isIdle = isIdle;
  }

  /** Until the server next reports, assume a transaction. */
  doubt(): void {
    this.isIdle = false;
  }
}
