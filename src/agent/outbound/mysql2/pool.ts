// A mysql2 pool. `pool.query` is one call from the wait for a connection to the answer, so that a repeat is
// recognised as a retry at whichever step the call failed. `pool.getConnection` is where a transaction can be denied.
import { contain } from '../../faults.js';
import { type Method, watch, wrap } from '../../wrap.js';
import type { Callback } from '../carry-out.js';
import { checkedIn, followCheckout } from '../database/connection.js';
import { Handover } from '../database/handover.js';
import { beginCheckout, describeStatement } from '../database/request.js';
import { sendHeldReadsBefore } from '../held-reads.js';
import { beginOperation, type Operation } from '../operation.js';
import { driver, poolQuery } from './connection.js';
import {
  type Config,
  callbackOf,
  carryOutQuery,
  commandIn,
  databaseOf,
  readQuery,
  withAnswer,
} from './query.js';
import { type Reporting, sessionOf } from './session.js';

interface Pool {
  readonly config: { readonly connectionConfig: Config; readonly connectionLimit: number };
  readonly _closed: boolean;
  readonly _freeConnections: { readonly length: number; peekBack(): Reporting | undefined };
}

/** The `pool.query` that is asking for a connection. */
const asking = new Handover<Operation>();
/** Marks our callbacks. A pool asks again with one of them when one of its connections is lost. */
const IS_WAITER = Symbol('stormgauge.waiter');

export function patchPool({ prototype }: { prototype: Record<string, Method<Pool>> }): void {
  if (!Object.hasOwn(prototype, 'getConnection')) return;
  wrap(prototype, 'query', governQuery);
  wrap(prototype, 'execute', governQuery);
  wrap(prototype, 'getConnection', governCheckout);
  watch('mysql2', prototype, 'releaseConnection', checkedIn);
  sendHeldReadsBefore(prototype, 'end');
}

function marked(waiter: Callback & { [IS_WAITER]?: true }): Callback {
  waiter[IS_WAITER] = true;
  return waiter;
}

function release(connection: unknown): void {
  (connection as { release(): void }).release();
}

function governCheckout(getConnection: Method<Pool>): Method<Pool> {
  return function (...args) {
    const asker = asking.take();
    const callback = args[0] as Callback;
    if (typeof callback !== 'function' || IS_WAITER in callback) return getConnection.apply(this, args);
    if (asker) return getConnection.call(this, waiterFor(asker, callback));

    const checkedOut = followCheckout();
    const send = (answer = callback) => {
      const waiter: Callback = (...results) => {
        checkedOut?.(results[1]);
        answer(...results);
      };
      return getConnection.call(this, marked(waiter));
    };
    const at = databaseOf(this.config.connectionConfig);
    const hasIdle = this._freeConnections.length > 0;
    const operation = !this._closed && contain('mysql2', () => beginCheckout('mysql', at, hasIdle));
    if (!operation) return send();
    operation.trace();
    return driver.carryOut(operation, { callback, send, discard: release });
  };
}

/** Takes the connection for a `pool.query`. */
function waiterFor(asker: Operation, callback: Callback): Callback {
  return marked((error, connection) => {
    // Nobody is waiting any more, so the database is spared the statement.
    if (asker.isTimedOut && !error) release(connection);
    else poolQuery.during(error ? undefined : asker, callback, undefined, [error, connection]);
  });
}

function governQuery(method: Method<Pool>): Method<Pool> {
  return function (...args) {
    const callback = callbackOf(args);
    const operation = callback && contain('mysql2', () => beginQuery(this, args));
    if (!operation) return method.apply(this, args);
    operation.trace();
    return carryOutQuery(driver, operation, args, {
      callback,
      pool: this,
      send: (answer) => asking.during(operation, method, this, withAnswer(args, answer)),
    });
  };
}

function beginQuery(pool: Pool, args: unknown[]): Operation | undefined {
  const query = readQuery(args);
  // A statement that may open a transaction is left to its connection, which has to follow it.
  if (pool._closed || query.statement.kind === 'session') return undefined;
  const at = databaseOf(pool.config.connectionConfig);
  // With a pool of one, `pool.query('BEGIN')` works, and leaves a transaction open on the idle connection.
  const next = pool._freeConnections.peekBack();
  const mustProceed = next !== undefined && sessionOf(next).mustProceed;
  // If the application made the command object, it listens on that, so no stand-in can be returned during a hold.
  const mayWait = pool.config.connectionLimit !== 1 && !commandIn(args);
  return beginOperation(describeStatement(at, query, { mustProceed, mayWait }));
}
