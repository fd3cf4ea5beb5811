// Follows each connection's transaction state, as the server reports it, to know when a statement must go through.
import type { EventEmitter } from 'node:events';
import type { Database } from './request.js';

export interface Client extends Database {
  readonly connection: EventEmitter & { readonly stream?: { destroy(error: Error): void } };
  /** A pool sets this when it first hands the client out. */
  readonly release?: unknown;
  _errorAllQueries?(error: Error): void;
}

class Session {
  isPooled = false;
  /** Statements that are not yet answered and may open a transaction. What is queued behind them is inside it. */
  unsettled = 0;
  private isIdle = false;

  constructor(private readonly client: Client) {
    client.connection?.prependListener('readyForQuery', (message?: { status?: string }) => {
      this.isIdle = message?.status === 'I';
    });
  }

  /** Until the server next answers, assume a transaction. */
  doubt(): void {
    this.isIdle = false;
  }

  /** Inside a transaction, or being set up by its pool's `connect` listeners. */
  get mustProceed(): boolean {
    return !this.isIdle || this.unsettled > 0 || (this.isPooled && !this.client.release);
  }
}

const sessions = new WeakMap<Client, Session>();

export function sessionOf(client: Client): Session {
  const session = sessions.get(client) ?? new Session(client);
  sessions.set(client, session);
  return session;
}
