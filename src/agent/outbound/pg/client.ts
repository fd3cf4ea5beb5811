// A pg Client that the application holds, its own or one from a pool. No statement is ever sent twice.
import { contain } from '../../faults.js';
import { currentFrame } from '../../frame.js';
import { HostInstrumentation } from '../../telemetry/host-instrumentation.js';
import { type Callback, callbackIn } from '../carry-out.js';
import { endingOf } from '../database/postgres-ending.js';
import { describeConnect } from '../database/request.js';
import { beginOperation, type Operation } from '../operation.js';
import { describeQuery, naming, type QueryConfig, statementOf } from './request.js';
import { type Client, sessionOf } from './session.js';

interface ClientMethods {
  connect(this: Client, callback?: Callback): unknown;
  query(this: Client, ...args: unknown[]): unknown;
  end(this: Client, ...args: unknown[]): unknown;
}

export const hostInstrumentation = new HostInstrumentation('pg');
hostInstrumentation.watch();

/** What a pool is about to do with a client, as part of a call that is already counted. Each is used once. */
export const forPool: { isConnecting: boolean; query: Operation | undefined } = {
  isConnecting: false,
  query: undefined,
};

export function patchClient({ prototype }: { prototype: ClientMethods }): void {
  const { connect, query, end } = prototype;

  prototype.end = function (...args) {
    contain('pg', () => sessionOf(this).releaseHeld());
    return end.apply(this, args);
  };

  prototype.connect = function (callback) {
    const hostSpan = hostInstrumentation.takeSpan();
    const isPooled = forPool.isConnecting;
    forPool.isConnecting = false;
    const operation = contain('pg', () => {
      sessionOf(this).isPooled = isPooled;
      return isPooled ? undefined : beginOperation(describeConnect(this, this._connectionTimeoutMillis));
    });
    if (!operation) return connect.call(this, callback);
    operation.trace(hostSpan, naming(this));
    return sessionOf(this).carryOut(operation, callback, {
      hook: 'pg',
      endingOf,
      send: (answer) => connect.call(this, answer),
      stopped: (error) => {
        if (operation.isTimedOut) this.connection.stream?.destroy(error);
        // Statements may be queued before the connection is made, and would wait for ever.
        this._errorAllQueries?.(error);
      },
    });
  };

  prototype.query = function (...args) {
    const hostSpan = hostInstrumentation.takeSpan();
    const counted = forPool.query;
    forPool.query = undefined;
    if (hostSpan) counted?.trace(hostSpan, naming(this, args[0]));
    const begun = counted ? undefined : contain('pg', () => begin(this, args));
    if (!begun) {
      contain('pg', () => sessionOf(this).releaseHeld());
      return query.apply(this, args);
    }

    const { operation, session, statement } = begun;
    const { callback, withCallback } = callbackOf(args);
    operation.trace(hostSpan, naming(this, args[0]));
    return session.carryOut(operation, callback, {
      hook: 'pg',
      endingOf,
      send: (answer) => query.apply(this, withCallback(answer)),
      settled: session.expect(statement),
    });
  };
}

function begin(client: Client, args: unknown[]) {
  const [query] = args;
  if (query == null) return undefined;
  const session = sessionOf(client);
  const statement = statementOf(query);
  // A cursor or a stream speaks the protocol by itself, and has no common way to report its end.
  const isSelfDriven = typeof (query as QueryConfig).submit === 'function';
  const operation = isSelfDriven
    ? undefined
    : beginOperation(
        describeQuery(client, args, session.mustProceed, client.connectionParameters?.query_timeout),
      );
  if (statement.kind === 'session') {
    session.opener = currentFrame();
    if (!operation) session.doubt();
  }
  return operation && { operation, session, statement };
}

/** A Client also takes its callback inside the query's configuration. */
function callbackOf(args: unknown[]): ReturnType<typeof callbackIn> {
  const found = callbackIn(args);
  const config = args[0] as QueryConfig;
  if (found.callback || typeof config.callback !== 'function') return found;
  return {
    callback: config.callback as Callback,
    withCallback: (callback) =>
      args.with(0, Object.setPrototypeOf({ ...config, callback }, Object.getPrototypeOf(config))),
  };
}
