// A mysql2 connection that the application holds, its own or one from a pool. No statement is sent late, or twice.
import type { EventEmitter } from 'node:events';
import { contain } from '../../faults.js';
import { currentFrame } from '../../frame.js';
import { HostInstrumentation } from '../../telemetry/host-instrumentation.js';
import { wrap } from '../../wrap.js';
import { Driver } from '../carry-out.js';
import { describeConnect, describeStatement, namingOf } from '../database/request.js';
import { beginOperation, type Naming, type Operation } from '../operation.js';
import { endingOf, PUBLIC_FIELDS } from './ending.js';
import { type Config, carryOutQuery, databaseOf, readQuery } from './query.js';
import { type Reporting, sessionOf } from './session.js';

type Method = (this: MysqlConnection, ...args: unknown[]) => unknown;

export interface MysqlConnection extends Reporting {
  readonly config: Config & { readonly isServer?: boolean };
  query: Method;
  execute: Method;
  addCommand: Method;
  close: Method;
  _notifyError: Method;
}

export const driver = new Driver('mysql2', endingOf, PUBLIC_FIELDS);
export const hostInstrumentation = new HostInstrumentation('mysql2');
hostInstrumentation.watch();

/** The `pool.query` that is about to use a connection, and is counted already. It is used once. */
export const forPool: { query: { operation: Operation; naming: Naming } | undefined } = { query: undefined };

export function patchConnection({ prototype }: { prototype: MysqlConnection }): void {
  if (!Object.hasOwn(prototype, 'addCommand')) return;
  wrap(prototype, 'query', governed);
  wrap(prototype, 'execute', governed);
  // The first command is the handshake.
  wrap(
    prototype,
    'addCommand',
    (addCommand) =>
      function (...args) {
        const session = sessionOf(this);
        if (session.isNew) contain('mysql2', () => watchHandshake(this, args[0] as EventEmitter));
        session.isNew = false;
        return addCommand.apply(this, args);
      },
  );
  wrap(
    prototype,
    '_notifyError',
    (notifyError) =>
      function (...args) {
        const { handshake } = sessionOf(this);
        if (handshake) driver.end(handshake, args[0]);
        return notifyError.apply(this, args);
      },
  );
  wrap(
    prototype,
    'close',
    (close) =>
      function (...args) {
        sessionOf(this).transactionEnded();
        return close.apply(this, args);
      },
  );
}

function governed(method: Method): Method {
  return function (...args) {
    const hostSpan = hostInstrumentation.takeSpan();
    const counted = forPool.query;
    forPool.query = undefined;
    if (hostSpan) counted?.operation.trace(hostSpan, counted.naming);
    const begun = counted ? undefined : contain('mysql2', () => begin(this, args));
    if (!begun) {
      const command = method.apply(this, args);
      if (!counted) contain('mysql2', () => followUncounted(this, args, command));
      return command;
    }

    const { operation, session, query, at, frame } = begun;
    operation.trace(hostSpan, namingOf('mysql', at, query.statement));
    return carryOutQuery(driver, operation, query, {
      send: (answer) =>
        method.apply(
          this,
          query.withCallback(function (this: unknown, ...results) {
            contain('mysql2', () => session.answered(results[1], frame));
            answer?.apply(this, results);
          }),
        ),
      settled: session.expect(query.statement),
    });
  };
}

function begin(connection: MysqlConnection, args: unknown[]) {
  const session = sessionOf(connection);
  const query = readQuery(args);
  const at = databaseOf(connection.config);
  const frame = currentFrame();
  const operation = query.callback && beginOperation(describeStatement(at, query, session), frame);
  return operation && { operation, session, query, at, frame };
}

/** A statement with no callback is not counted, but may open a transaction all the same. */
function followUncounted(connection: MysqlConnection, args: unknown[], command: unknown): void {
  const { statement } = readQuery(args);
  const session = sessionOf(connection);
  const settled = session.expect(statement);
  if (!settled) return;
  const frame = currentFrame();
  (command as EventEmitter)
    .on('result', (result) => contain('mysql2', () => session.answered(result, frame)))
    .once('end', settled);
}

/** A connection dials in its constructor, so a connect can be seen but not stopped. A pool's is part of its checkout. */
function watchHandshake(connection: MysqlConnection, handshake: EventEmitter): void {
  if (connection.config.isServer || connection.constructor.name === 'PoolConnection') return;
  const at = databaseOf(connection.config);
  const operation = beginOperation({ ...describeConnect(at), exempt: true, isEvidence: true });
  if (!operation) return;
  operation.trace(undefined, namingOf('mysql', at));
  sessionOf(connection).handshake = operation;
  handshake.once('end', () => driver.end(operation, undefined));
}
