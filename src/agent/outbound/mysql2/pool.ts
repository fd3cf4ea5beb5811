// A mysql2 pool. `pool.query` is one call from the wait for a connection to the answer, so that its retry is known
// for one wherever it failed. `pool.getConnection` is where a transaction can be stopped before it has begun.
import { contain } from '../../faults.js';
import { type Callback, carryOut } from '../carry-out.js';
import {
  beginCheckout,
  describeConnect,
  describeStatement,
  inPoolOf,
  namingOf,
} from '../database/request.js';
import { beginOperation } from '../operation.js';
import { forPool } from './connection.js';
import { endingOf } from './ending.js';
import { type Config, databaseOf, readQuery, returningCommand } from './query.js';
import { type Reporting, sessionOf } from './session.js';

type Method = (this: Pool, ...args: unknown[]) => unknown;

export interface Pool {
  readonly config: { readonly connectionConfig: Config; readonly connectionLimit: number };
  readonly _closed: boolean;
  readonly _freeConnections: { readonly length: number; peekBack(): Reporting | undefined };
  getConnection(this: Pool, callback: Callback): unknown;
  query: Method;
  execute: Method;
}

interface PoolConnection {
  release(): void;
}

/** The `pool.query` that is about to ask for a connection. */
let asking: typeof forPool.query;
/** A pool asks again on behalf of a waiter when one of its connections is lost. */
const waiters = new WeakSet<Callback>();

export function patchPool({ prototype }: { prototype: Pool }): void {
  if (!Object.hasOwn(prototype, 'getConnection')) return;
  const { getConnection } = prototype;
  prototype.query = governed(prototype.query);
  prototype.execute = governed(prototype.execute);

  prototype.getConnection = function (callback) {
    const asker = asking;
    asking = undefined;
    if (typeof callback !== 'function' || waiters.has(callback)) return getConnection.call(this, callback);
    const wait = (waiter = callback) => {
      waiters.add(waiter);
      return getConnection.call(this, waiter);
    };
    if (asker)
      return wait((error, connection) => {
        // Nobody is waiting any more, so the database is spared the statement.
        if (asker.operation.isTimedOut && !error) return (connection as PoolConnection).release();
        forPool.query = error ? undefined : asker;
        try {
          callback(error, connection);
        } finally {
          forPool.query = undefined;
        }
      });

    const begun = contain('mysql2', () => beginConnect(this));
    if (!begun) return getConnection.call(this, callback);
    begun.operation.trace(undefined, namingOf('mysql', begun.at));
    return carryOut(begun.operation, callback, {
      hook: 'mysql2',
      endingOf,
      send: wait,
      discard: (connection) => (connection as PoolConnection).release(),
    });
  };
}

function governed(method: Method): Method {
  return function (...args) {
    const begun = contain('mysql2', () => beginQuery(this, args));
    if (!begun) return method.apply(this, args);
    const { operation, naming, query } = begun;
    operation.trace(undefined, naming);
    return returningCommand(query, (callback, send) =>
      carryOut(operation, callback, {
        hook: 'mysql2',
        endingOf,
        send: (answer) => {
          asking = begun;
          try {
            return send(() => method.apply(this, query.withCallback(answer)));
          } finally {
            asking = undefined;
          }
        },
      }),
    );
  };
}

function beginConnect(pool: Pool) {
  const at = databaseOf(pool.config.connectionConfig);
  const request = inPoolOf(pool.config.connectionLimit, describeConnect(at));
  const operation = pool._closed ? undefined : beginCheckout(request, pool._freeConnections.length > 0);
  return operation && { operation, at };
}

function beginQuery(pool: Pool, args: unknown[]) {
  const query = readQuery(args);
  // A statement that may open a transaction is left to its connection, which has to follow it.
  if (pool._closed || !query.callback || query.statement.kind === 'session') return undefined;
  const at = databaseOf(pool.config.connectionConfig);
  // With a pool of one, `pool.query('BEGIN')` works, and leaves a transaction open on the idle connection.
  const next = pool._freeConnections.peekBack();
  const mayJoinTransaction = next !== undefined && sessionOf(next).mustProceed;
  const request = describeStatement(at, query, mayJoinTransaction);
  const operation = beginOperation(inPoolOf(pool.config.connectionLimit, request));
  return operation && { operation, query, naming: namingOf('mysql', at, query.statement) };
}
