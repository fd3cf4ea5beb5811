// A pg Client that the application holds, its own or one from a pool. No statement is sent late, or twice.
import { overrideOn } from '../../before-call.js';
import { contain } from '../../faults.js';
import { currentFrame } from '../../frame.js';
import { HostInstrumentation } from '../../telemetry/host-instrumentation.js';
import { wrap } from '../../wrap.js';
import { type Callback, callbackIn, Driver } from '../carry-out.js';
import { endingOf, PUBLIC_FIELDS } from '../database/postgres-ending.js';
import { describeConnect, describeStatement, namingOf } from '../database/request.js';
import { beginOperation, type Naming, type Operation } from '../operation.js';
import { type QueryConfig, readQuery } from './query.js';
import { type PgClient, sessionOf } from './session.js';

type Method = (this: PgClient, ...args: unknown[]) => unknown;

export const driver = new Driver('pg', endingOf, PUBLIC_FIELDS);
export const hostInstrumentation = new HostInstrumentation('pg');
hostInstrumentation.watch();

/** What a pool is about to do with a client, as part of a call that is already counted. Each is used once. */
export const forPool: { isConnecting: boolean; query: { operation: Operation; naming: Naming } | undefined } =
  {
    isConnecting: false,
    query: undefined,
  };

export function patchClient({ prototype }: { prototype: Record<'connect' | 'query', Method> }): void {
  wrap(prototype, 'connect', governConnect);
  wrap(prototype, 'query', governQuery);
}

function governConnect(connect: Method): Method {
  return function (...args) {
    const hostSpan = hostInstrumentation.takeSpan();
    const isPooled = forPool.isConnecting;
    forPool.isConnecting = false;
    const operation = contain('pg', () => {
      // pg refuses a second connect by itself.
      if (this._connecting || this._connected) return undefined;
      sessionOf(this).isPooled = isPooled;
      return isPooled ? undefined : beginOperation(describeConnect(this));
    });
    if (!operation) return connect.apply(this, args);
    operation.trace(hostSpan, namingOf('postgresql', this));
    if (operation.tried.denial || operation.isHeld) {
      // A denied connect destroys the socket in place of dialling, so pg ends the client and its queued queries as
      // after a real failure. A connect counts as a write, so it is never sent late: only its denial can be delayed.
      const { stream } = this.connection;
      sessionOf(this).wasDenied = true;
      overrideOn(stream, 'connect', () => {});
      driver.carryOut(operation, { send() {}, callback: (error) => stream.destroy(error as Error) });
      return connect.apply(this, args);
    }
    const { callback, withCallback } = callbackIn(args);
    return driver.carryOut(operation, {
      callback,
      send: (answer) => connect.apply(this, withCallback(answer)),
      timedOut: (error) => this.connection.stream.destroy(error),
    });
  };
}

function governQuery(query: Method): Method {
  return function (...args) {
    const hostSpan = hostInstrumentation.takeSpan();
    const counted = forPool.query;
    forPool.query = undefined;
    if (hostSpan) counted?.operation.trace(hostSpan, counted.naming);
    const begun = counted ? undefined : contain('pg', () => begin(this, args));
    if (!begun) return query.apply(this, args);

    const { operation, session, statement } = begun;
    const { callback, withCallback } = callbackOf(args);
    operation.trace(hostSpan, namingOf('postgresql', this, statement));
    return driver.carryOut(operation, {
      callback,
      send: (answer) => query.apply(this, withCallback(answer)),
      settled: session.expect(statement),
    });
  };
}

function begin(client: PgClient, args: unknown[]) {
  if (args[0] == null) return undefined;
  const session = sessionOf(client);
  if (session.wasDenied) return undefined;
  const sent = readQuery(args, client.connectionParameters?.query_timeout);
  const { statement } = sent;
  const operation = sent.isSelfDriven ? undefined : beginOperation(describeStatement(client, sent, session));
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
  const fields = Object.getOwnPropertyDescriptors(config);
  return {
    callback: config.callback as Callback,
    withCallback(value) {
      const callback = { value, enumerable: true, writable: true, configurable: true };
      return args.with(0, Object.create(Object.getPrototypeOf(config), { ...fields, callback }));
    },
  };
}
