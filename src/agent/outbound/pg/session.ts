// Follows each connection's transaction state, as the server reports it, to know when a statement must go through.
import type { EventEmitter } from 'node:events';
import type { Frame } from '../../frame.js';
import { companionOf } from '../../memo.js';
import { SqlConnection } from '../database/connection.js';
import type { Database } from '../database/request.js';

export interface PgClient extends Database {
  readonly connection: EventEmitter & { readonly stream: { destroy(error: Error): void } };
  readonly connectionParameters?: { readonly query_timeout?: number };
  readonly _connecting?: boolean;
  readonly _connected?: boolean;
  /** A pool sets this when it first hands the client out. */
  readonly release?: unknown;
}

class Session extends SqlConnection {
  isPooled = false;
  /** Its connect was denied, so the failure of its statements says nothing about the server. */
  wasDenied = false;
  /** Whoever last sent a statement that may open a transaction. */
  opener: Frame | undefined;

  constructor(private readonly client: PgClient) {
    super(false);
    client.connection?.prependListener('readyForQuery', (message?: { status?: string }) => {
      this.isIdle = message?.status === 'I';
      if (this.isIdle) this.transactionEnded();
      else if (this.opener) this.transactionBegan(this.opener);
      if (!super.mustProceed) this.opener = undefined;
    });
    client.connection?.once('end', () => this.transactionEnded());
  }

  /** Inside a transaction, or being set up by its pool's `connect` listeners. */
  override get mustProceed(): boolean {
    return super.mustProceed || (this.isPooled && !this.client.release);
  }
}

export const sessionOf = companionOf((client: PgClient) => new Session(client));
