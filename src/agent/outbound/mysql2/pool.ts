// A mysql2 pool. `pool.query` is one call from the wait for a connection to the answer, so that its retry is known
// for one wherever it failed. `pool.getConnection` is where a transaction can be stopped before it has begun.
import { contain } from '../../faults.js';
import { wrap } from '../../wrap.js';
import { afterHeldReads, type Callback } from '../carry-out.js';
import { checkedIn, followCheckout } from '../database/connection.js';
import { beginCheckout, describeStatement, namingOf } from '../database/request.js';
import { beginOperation } from '../operation.js';
import { driver, forPool } from './connection.js';
import { type Config, carryOutQuery, databaseOf, readQuery } from './query.js';
import { type Reporting, sessionOf } from './session.js';

type Method = (this: Pool, ...args: unknown[]) => unknown;

export interface Pool {
  readonly config: { readonly connectionConfig: Config; readonly connectionLimit: number };
  readonly _closed: boolean;
  readonly _freeConnections: { readonly length: number; peekBack(): Reporting | undefined };
  getConnection: Method;
  releaseConnection: Method;
  end: Method;
  query: Method;
  execute: Method;
}

interface PoolConnection {
  release(): void;
}

/** The `pool.query` that is about to ask for a connection. */
let asking: typeof forPool.query;
/** Marks our callbacks. A pool asks again with one of them when one of its connections is lost. */
const IS_WAITER = Symbol('stormgauge.waiter');

export function patchPool({ prototype }: { prototype: Pool }): void {
  if (!Object.hasOwn(prototype, 'getConnection')) return;
  wrap(prototype, 'query', governQuery);
  wrap(prototype, 'execute', governQuery);
  wrap(prototype, 'getConnection', governCheckout);
  wrap(
    prototype,
    'releaseConnection',
    (release) =>
      function (...args) {
        checkedIn(args[0] as PoolConnection);
        return release.apply(this, args);
      },
  );
  wrap(
    prototype,
    'end',
    (end) =>
      function (...args) {
        afterHeldReads(this, () => end.apply(this, args));
      },
  );
}

function governCheckout(getConnection: Method): Method {
  return function (...args) {
    const asker = asking;
    asking = undefined;
    const callback = args[0] as Callback;
    if (typeof callback !== 'function' || IS_WAITER in callback) return getConnection.apply(this, args);
    const wait = (waiter: Callback) => getConnection.call(this, Object.assign(waiter, { [IS_WAITER]: true }));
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

    const checkedOut = followCheckout();
    const send = (answer = callback) =>
      wait((...results) => {
        checkedOut?.(results[1]);
        answer(...results);
      });
    const at = databaseOf(this.config.connectionConfig);
    const operation = this._closed
      ? undefined
      : contain('mysql2', () => beginCheckout(at, this._freeConnections.length > 0));
    if (!operation) return send();
    operation.trace(undefined, namingOf('mysql', at));
    const discard = (connection: unknown) => (connection as PoolConnection).release();
    return driver.carryOut(operation, { callback, send, discard });
  };
}

function governQuery(method: Method): Method {
  return function (...args) {
    const begun = contain('mysql2', () => beginQuery(this, args));
    if (!begun) return method.apply(this, args);
    const { operation, naming, query } = begun;
    operation.trace(undefined, naming);
    return carryOutQuery(driver, operation, query, {
      pool: this,
      send: (answer) => {
        asking = begun;
        try {
          return method.apply(this, query.withCallback(answer));
        } finally {
          asking = undefined;
        }
      },
    });
  };
}

function beginQuery(pool: Pool, args: unknown[]) {
  const query = readQuery(args);
  // A statement that may open a transaction is left to its connection, which has to follow it.
  if (pool._closed || !query.callback || query.statement.kind === 'session') return undefined;
  const at = databaseOf(pool.config.connectionConfig);
  // With a pool of one, `pool.query('BEGIN')` works, and leaves a transaction open on the idle connection.
  const next = pool._freeConnections.peekBack();
  const mustProceed = next !== undefined && sessionOf(next).mustProceed;
  // If the application made the command object, it listens on that, so no stand-in can be returned during a hold.
  const mayWait = pool.config.connectionLimit !== 1 && !query.command;
  const operation = beginOperation(describeStatement(at, query, { mustProceed, mayWait }));
  return operation && { operation, query, naming: namingOf('mysql', at, query.statement) };
}
