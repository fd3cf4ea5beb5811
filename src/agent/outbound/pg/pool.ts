// A pg Pool. `pool.query` is one call from the wait for a connection to the answer, so that its retry is known
// for one wherever it failed. `pool.connect` is where a transaction can be refused before it has begun.
import { contain } from '../../faults.js';
import { wrap } from '../../wrap.js';
import { afterHeldReads, type Callback, callbackIn } from '../carry-out.js';
import { checkedIn, followCheckout } from '../database/connection.js';
import { beginCheckout, type Database, describeStatement, namingOf } from '../database/request.js';
import { beginOperation } from '../operation.js';
import { driver, forPool, hostInstrumentation } from './client.js';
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

type Method = (this: Pool, ...args: unknown[]) => unknown;
type Methods = Record<'connect' | 'query' | 'newClient' | '_release' | 'end', Method>;
type ParametersClass = new (options: object) => Database;

let ConnectionParameters: ParametersClass | undefined;
const databases = new WeakMap<Pool, Database | undefined>();
/** The `pool.query` that is about to ask for a connection. */
let asking: typeof forPool.query;

/** pg's own reading of a pool's options, connection string and environment. */
export function useConnectionParameters(parameters: ParametersClass): void {
  ConnectionParameters = parameters;
}

export function patchPool({ prototype }: { prototype: Methods }): void {
  wrap(prototype, 'query', governQuery);
  wrap(prototype, 'connect', governConnect);
  wrap(
    prototype,
    'newClient',
    (newClient) =>
      function (...args) {
        forPool.isConnecting = true;
        try {
          return newClient.apply(this, args);
        } finally {
          forPool.isConnecting = false;
        }
      },
  );
  wrap(
    prototype,
    '_release',
    (release) =>
      function (...args) {
        checkedIn(args[0] as PgClient);
        return release.apply(this, args);
      },
  );
  wrap(
    prototype,
    'end',
    (end) =>
      function (...args) {
        return afterHeldReads(this, () => end.apply(this, args));
      },
  );
}

function governQuery(query: Method): Method {
  return function (...args) {
    const begun = contain('pg', () => beginQuery(this, args));
    if (!begun) return query.apply(this, args);
    const { operation, naming } = begun;
    const { callback, withCallback } = callbackIn(args);
    // Otherwise `connect` starts the span, once it knows whether the application's instrumentation has one.
    if (operation.tried.denial || operation.isHeld) operation.trace(undefined, naming);
    return driver.carryOut(operation, {
      callback,
      pool: this,
      send: (answer) => {
        asking = begun;
        try {
          return query.apply(this, withCallback(answer));
        } finally {
          asking = undefined;
        }
      },
    });
  };
}

function beginQuery(pool: Pool, args: unknown[]) {
  const at = databaseOf(pool);
  if (!at || args[0] == null || typeof args[0] === 'function') return undefined;
  const { max, query_timeout, connectionTimeoutMillis } = pool.options;
  const sent = readQuery(args, query_timeout || connectionTimeoutMillis);
  if (sent.isSelfDriven) return undefined;
  // With a pool of one, `pool.query('BEGIN')` works, and leaves a transaction open on the idle client.
  const mustProceed = pool._idle.some(({ client }) => sessionOf(client).mustProceed);
  const operation = beginOperation(describeStatement(at, sent, { mustProceed, mayWait: max !== 1 }));
  return operation && { operation, naming: namingOf('postgresql', at, sent.statement) };
}

function governConnect(connect: Method): Method {
  return function (...args) {
    const hostSpan = hostInstrumentation.takeSpan();
    const asker = asking;
    asking = undefined;
    const { callback, withCallback } = callbackIn(args);
    if (asker && callback) {
      const { operation, naming } = asker;
      if (!hostSpan) operation.trace(undefined, naming);
      return connect.call(this, (error: unknown, client: unknown, release: () => void) => {
        if (error && hostSpan) operation.trace(hostSpan, naming);
        // Nobody is waiting any more, so the database is spared the statement.
        if (operation.isTimedOut && !error) return release();
        forPool.query = error ? undefined : asker;
        try {
          callback(error, client, release);
        } finally {
          forPool.query = undefined;
        }
      });
    }

    const checkedOut = followCheckout();
    const send = (answer?: Callback) => {
      if (!checkedOut) return connect.apply(this, withCallback(answer));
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
    const at = contain('pg', () => databaseOf(this));
    const operation = at && contain('pg', () => beginCheckout(at, this.idleCount > this.waitingCount));
    if (!at || !operation) return send(callback);
    operation.trace(hostSpan, namingOf('postgresql', at));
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
