// A pg Pool. `pool.query` is one call from the wait for a connection to the answer, so that its retry is known
// for one wherever it failed. `pool.connect` is where a transaction can be refused before it has begun.
import { contain } from '../../faults.js';
import { type Callback, callbackIn, carryOut } from '../carry-out.js';
import { endingOf } from '../database/postgres-ending.js';
import { beginCheckout, type Database, describeConnect, inPoolOf } from '../database/request.js';
import { beginOperation, type Operation } from '../operation.js';
import { forPool, hostInstrumentation } from './client.js';
import { describeQuery, naming, type QueryConfig } from './request.js';
import { type Client, sessionOf } from './session.js';

interface Pool {
  readonly options: {
    readonly max?: number;
    readonly query_timeout?: number;
    readonly connectionTimeoutMillis?: number;
  };
  readonly ending: boolean;
  readonly idleCount: number;
  readonly waitingCount: number;
  readonly _idle: readonly { readonly client: Client }[];
}

interface PoolMethods {
  connect(this: Pool, callback?: Callback): unknown;
  query(this: Pool, ...args: unknown[]): unknown;
  newClient(this: Pool, ...args: unknown[]): unknown;
}

export type Parameters = new (options: object) => Database;

let ConnectionParameters: Parameters | undefined;
const databases = new WeakMap<Pool, Database | undefined>();
/** The `pool.query` that is about to ask for a connection. */
let asking: { readonly operation: Operation; readonly query: unknown; readonly at: Database } | undefined;

/** pg's own reading of a pool's options, connection string and environment. */
export function useConnectionParameters(parameters: Parameters): void {
  ConnectionParameters = parameters;
}

function databaseOf(pool: Pool): Database | undefined {
  if (pool.ending || !ConnectionParameters) return undefined;
  if (!databases.has(pool)) {
    // Options that pg cannot read are not read again: the application hears of them from pg.
    databases.set(pool, undefined);
    const { host, port, database } = new ConnectionParameters(pool.options);
    databases.set(pool, { host, port, database });
  }
  return databases.get(pool);
}

export function patchPool({ prototype }: { prototype: PoolMethods }): void {
  const { connect, query, newClient } = prototype;

  prototype.newClient = function (...args) {
    forPool.isConnecting = true;
    try {
      return newClient.apply(this, args);
    } finally {
      forPool.isConnecting = false;
    }
  };

  prototype.query = function (...args) {
    const begun = contain('pg', () => beginQuery(this, args));
    if (!begun) return query.apply(this, args);
    const { callback, withCallback } = callbackIn(args);
    if (begun.operation.tried.denial) begun.operation.trace(undefined, naming(begun.at, begun.query));
    return carryOut(begun.operation, callback, {
      hook: 'pg',
      endingOf,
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

  prototype.connect = function (callback) {
    const hostSpan = hostInstrumentation.takeSpan();
    const asker = asking;
    asking = undefined;
    if (asker && callback) {
      const { operation } = asker;
      const named = naming(asker.at, asker.query);
      if (!hostSpan) operation.trace(undefined, named);
      return connect.call(this, (error, client, release) => {
        if (error && hostSpan) operation.trace(hostSpan, named);
        // Nobody is waiting any more, so the database is spared the statement.
        if (operation.isTimedOut && !error) return (release as () => void)();
        forPool.query = error ? undefined : operation;
        try {
          callback(error, client, release);
        } finally {
          forPool.query = undefined;
        }
      });
    }

    const begun = contain('pg', () => beginConnect(this));
    if (!begun) return connect.call(this, callback);
    begun.operation.trace(hostSpan, naming(begun.at));
    return carryOut(begun.operation, callback && withRelease(callback), {
      hook: 'pg',
      endingOf,
      send: (answer) => connect.call(this, answer),
      discard: (client) => (client as { release(): void }).release(),
    });
  };
}

function beginQuery(pool: Pool, args: unknown[]) {
  const [query] = args;
  const at = databaseOf(pool);
  if (!at || query == null || typeof query === 'function' || (query as QueryConfig).submit) return undefined;
  // With a pool of one, `pool.query('BEGIN')` works, and leaves a transaction open on the idle client.
  const mayJoinTransaction = pool._idle.some(({ client }) => sessionOf(client).mustProceed);
  const { max, query_timeout, connectionTimeoutMillis } = pool.options;
  const request = describeQuery(at, args, mayJoinTransaction, query_timeout || connectionTimeoutMillis);
  const operation = beginOperation(inPoolOf(max, request));
  return operation && { operation, query, at };
}

function beginConnect(pool: Pool) {
  const at = databaseOf(pool);
  if (!at) return undefined;
  const { max, connectionTimeoutMillis } = pool.options;
  const request = inPoolOf(max, describeConnect(at, connectionTimeoutMillis));
  const operation = beginCheckout(request, pool.idleCount > pool.waitingCount);
  return operation && { operation, at };
}

/** A pool gives a `done` function even with an error, and applications call it. */
function withRelease(callback: Callback): Callback {
  return (error, client, release = () => {}) => callback(error, client, release);
}
