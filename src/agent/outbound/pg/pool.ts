// A pg Pool. `pool.query` is one call from the wait for a connection to the answer, so that a repeat is
// recognised as a retry at whichever step the call failed. `pool.connect` is where a transaction can be denied.
import { contain } from '../../faults.js';
import { type Method, watch, wrap } from '../../wrap.js';
import { type Callback, callbackIn, withCallback } from '../carry-out.js';
import { checkedIn, followCheckout } from '../database/connection.js';
import { Handover } from '../database/handover.js';
import { beginCheckout, type Database, describeStatement } from '../database/request.js';
import { sendHeldReadsBefore } from '../held-reads.js';
import { beginOperation, type Operation } from '../operation.js';
import { driver, hostInstrumentation, poolConnect, poolQuery } from './client.js';
import { readQuery } from './query.js';
import { type PgClient, sessionOf } from './session.js';

interface Pool {
  readonly options: {
    readonly max?: number;
    readonly query_timeout?: number;
    readonly connectionTimeoutMillis?: number;
  };
  readonly ending: boolean;
  readonly idleCount: number;
  readonly waitingCount: number;
  readonly _idle: readonly { readonly client: PgClient }[];
}

type ParametersClass = new (options: object) => Database;

let ConnectionParameters: ParametersClass | undefined;
const databases = new WeakMap<Pool, Database | undefined>();
/** The `pool.query` that is asking for a connection. */
const asking = new Handover<Operation>();

/** pg's own reading of a pool's options, connection string and environment. */
export function useConnectionParameters(parameters: ParametersClass): void {
  ConnectionParameters = parameters;
}

export function patchPool({ prototype }: { prototype: Record<string, Method<Pool>> }): void {
  wrap(prototype, 'query', governQuery);
  wrap(prototype, 'connect', governConnect);
  wrap(prototype, 'newClient', connectingAsPool);
  watch('pg', prototype, '_release', checkedIn);
  sendHeldReadsBefore(prototype, 'end');
}

function connectingAsPool(newClient: Method<Pool>): Method<Pool> {
  return function (...args) {
    return poolConnect.during(true, newClient, this, args);
  };
}

function governQuery(query: Method<Pool>): Method<Pool> {
  return function (...args) {
    const operation = contain('pg', () => beginQuery(this, args));
    if (!operation) return query.apply(this, args);
    // For a query that is sent, `connect` starts the span, once it knows if the application's instrumentation has one.
    if (operation.isStopped) operation.trace();
    return driver.carryOut(operation, {
      callback: callbackIn(args),
      pool: this,
      send: (answer) => asking.during(operation, query, this, withCallback(args, answer)),
    });
  };
}

function beginQuery(pool: Pool, args: unknown[]): Operation | undefined {
  const at = databaseOf(pool);
  if (!at || args[0] == null || typeof args[0] === 'function') return undefined;
  const { max, query_timeout, connectionTimeoutMillis } = pool.options;
  const sent = readQuery(args, query_timeout || connectionTimeoutMillis);
  if (sent.isSelfDriven) return undefined;
  // With a pool of one, `pool.query('BEGIN')` works, and leaves a transaction open on the idle client.
  const mustProceed = pool._idle.some(({ client }) => sessionOf(client).mustProceed);
  return beginOperation(describeStatement(at, sent, { mustProceed, mayWait: max !== 1 }));
}

function governConnect(connect: Method<Pool>): Method<Pool> {
  return function (...args) {
    const hostSpan = hostInstrumentation.takeSpan();
    const asker = asking.take();
    const callback = callbackIn(args);
    if (asker && callback) {
      if (!hostSpan) asker.trace();
      return connect.call(this, (error: unknown, client: unknown, release: () => void) => {
        if (error && hostSpan) asker.trace(hostSpan);
        // Nobody is waiting any more, so the database is spared the statement.
        if (asker.isTimedOut && !error) return release();
        poolQuery.during(error ? undefined : asker, callback, undefined, [error, client, release]);
      });
    }

    const checkedOut = followCheckout();
    const send = (answer?: Callback) => {
      if (!checkedOut) return connect.apply(this, withCallback(args, answer));
      if (!answer)
        return (connect.apply(this, args) as Promise<unknown>).then((client) => {
          checkedOut(client);
          return client;
        });
      return connect.call(this, (...results: Parameters<Callback>) => {
        checkedOut(results[1]);
        return answer(...results);
      });
    };
    const operation = contain('pg', () => {
      const at = databaseOf(this);
      return at && beginCheckout('postgresql', at, this.idleCount > this.waitingCount);
    });
    if (!operation) return send(callback);
    operation.trace(hostSpan);
    return driver.carryOut(operation, {
      // A pool gives a `done` function even with an error, and applications call it.
      callback: callback && ((error, client, release = () => {}) => callback(error, client, release)),
      send,
      discard: (client) => (client as { release(): void }).release(),
    });
  };
}

function databaseOf(pool: Pool): Database | undefined {
  // dd-trace probes `query` on an object that only inherits from the class, and has no options.
  if (!pool.options || pool.ending || !ConnectionParameters) return undefined;
  if (!databases.has(pool)) {
    // Options that pg cannot read are not read again: the application hears of them from pg.
    databases.set(pool, undefined);
    const { host, port, database } = new ConnectionParameters(pool.options);
    databases.set(pool, { host, port, database });
  }
  return databases.get(pool);
}
