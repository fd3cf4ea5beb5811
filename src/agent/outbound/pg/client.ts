// A pg Client that the application holds, its own or one from a pool. No statement is sent late, or twice.
import { overrideOn } from '../../before-call.js';
import { contain } from '../../faults.js';
import { currentFrame } from '../../frame.js';
import { HostInstrumentation } from '../../telemetry/host-instrumentation.js';
import { type Method, wrap } from '../../wrap.js';
import { type Callback, callbackIn, Driver, withCallback } from '../carry-out.js';
import { Handover } from '../database/handover.js';
import { endingOf, PUBLIC_FIELDS } from '../database/postgres-ending.js';
import { describeConnect, describeStatement } from '../database/request.js';
import { beginOperation, type Operation } from '../operation.js';
import { type QueryConfig, readQuery } from './query.js';
import { type PgClient, sessionOf } from './session.js';

export const driver = new Driver('pg', endingOf, PUBLIC_FIELDS);
export const hostInstrumentation = new HostInstrumentation('pg');

/** A pool is connecting a new client, as part of a call that is already counted. */
export const poolConnect = new Handover<true>();
/** The `pool.query` for which a pool is calling a client's `query`. */
export const poolQuery = new Handover<Operation>();

export function patchClient({
  prototype,
}: {
  prototype: Record<'connect' | 'query', Method<PgClient>>;
}): void {
  wrap(prototype, 'connect', governConnect);
  wrap(prototype, 'query', governQuery);
}

function governConnect(connect: Method<PgClient>): Method<PgClient> {
  return function (...args) {
    const hostSpan = hostInstrumentation.takeSpan();
    const isPooled = poolConnect.take() ?? false;
    const operation = contain('pg', () => {
      // pg refuses a second connect by itself.
      if (this._connecting || this._connected) return undefined;
      sessionOf(this).isPooled = isPooled;
      return isPooled ? undefined : beginOperation(describeConnect('postgresql', this));
    });
    if (!operation) return connect.apply(this, args);
    operation.trace(hostSpan);
    if (operation.isStopped) {
      // A denied connect destroys the socket in place of dialling, so pg ends the client and its queued queries as
      // after a real failure. A connect counts as a write, so it is never sent late: only its denial can be delayed.
      const { stream } = this.connection;
      sessionOf(this).wasDenied = true;
      overrideOn(stream, 'connect', () => {});
      driver.carryOut(operation, { send() {}, callback: (error) => stream.destroy(error as Error) });
      return connect.apply(this, args);
    }
    return driver.carryOut(operation, {
      callback: callbackIn(args),
      send: (answer) => connect.apply(this, withCallback(args, answer)),
      timedOut: (error) => this.connection.stream.destroy(error),
    });
  };
}

function governQuery(query: Method<PgClient>): Method<PgClient> {
  return function (...args) {
    const hostSpan = hostInstrumentation.takeSpan();
    const counted = poolQuery.take();
    if (hostSpan) counted?.trace(hostSpan);
    const begun = counted ? undefined : contain('pg', () => begin(this, args));
    if (!begun) return query.apply(this, args);

    const { operation, session, statement } = begun;
    const callback = callbackIn(args);
    // A Client also takes its callback inside the query's configuration.
    const configured = callback ? undefined : callbackIn([(args[0] as QueryConfig).callback]);
    operation.trace(hostSpan);
    return driver.carryOut(operation, {
      callback: callback ?? configured,
      send: (answer) =>
        query.apply(this, configured ? withConfigured(args, answer) : withCallback(args, answer)),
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
    // Nothing will tell when an uncounted statement is answered, so assume a transaction until the server reports.
    if (!operation) session.isIdle = false;
  }
  return operation && { operation, session, statement };
}

/** The configuration is copied with its prototype and accessors, since query builders give it a getter for `text`. */
function withConfigured(args: unknown[], value: Callback | undefined): unknown[] {
  const callback = { value, enumerable: true, writable: true, configurable: true };
  const fields = { ...Object.getOwnPropertyDescriptors(args[0]), callback };
  return args.with(0, Object.create(Object.getPrototypeOf(args[0]), fields));
}
