// A mysql2 connection that the application holds, its own or one from a pool. No statement is ever sent twice.
import type { EventEmitter } from 'node:events';
import { contain } from '../../faults.js';
import { currentFrame } from '../../frame.js';
import { HostInstrumentation } from '../../telemetry/host-instrumentation.js';
import { describeConnect, describeStatement, namingOf } from '../database/request.js';
import { beginOperation, type Naming, type Operation } from '../operation.js';
import { endingOf } from './ending.js';
import { type Config, databaseOf, readQuery, returningCommand } from './query.js';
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

export const hostInstrumentation = new HostInstrumentation('mysql2');
hostInstrumentation.watch();

/** The `pool.query` that is about to use a connection, and is counted already. It is used once. */
export const forPool: { query: { operation: Operation; naming: Naming } | undefined } = { query: undefined };

export function patchConnection({ prototype }: { prototype: MysqlConnection }): void {
  if (!Object.hasOwn(prototype, 'addCommand')) return;
  const { addCommand, close, _notifyError } = prototype;
  prototype.query = governed(prototype.query);
  prototype.execute = governed(prototype.execute);

  // `end`, `prepare`, `changeUser` and the rest come this way too. The first command is the handshake.
  prototype.addCommand = function (...args) {
    const session = sessionOf(this);
    if (session.isNew) contain('mysql2', () => watchHandshake(this, args[0] as EventEmitter));
    session.isNew = false;
    if (!session.isSending) session.releaseHeld();
    return addCommand.apply(this, args);
  };
  prototype._notifyError = function (...args) {
    contain('mysql2', () => sessionOf(this).handshake?.end(() => endingOf(args[0])));
    return _notifyError.apply(this, args);
  };
  prototype.close = function (...args) {
    sessionOf(this).transactionEnded();
    return close.apply(this, args);
  };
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
    const settle = session.expect(query.statement);
    return returningCommand(query, (callback, send) =>
      session.carryOut(operation, callback, {
        hook: 'mysql2',
        endingOf,
        send: (answer) => {
          const withAnswer = query.withCallback(function (this: unknown, ...results) {
            contain('mysql2', () => session.answered(results[1], frame));
            answer?.apply(this, results);
          });
          return send(() => session.sending(() => method.apply(this, withAnswer)));
        },
        settled: settle,
      }),
    );
  };
}

function begin(connection: MysqlConnection, args: unknown[]) {
  const session = sessionOf(connection);
  const query = readQuery(args);
  const at = databaseOf(connection.config);
  const frame = currentFrame();
  const operation =
    query.callback && beginOperation(describeStatement(at, query, session.mustProceed), frame);
  return operation && { operation, session, query, at, frame };
}

/** A statement with no callback is not counted, but may open a transaction all the same. */
function followUncounted(connection: MysqlConnection, args: unknown[], command: unknown): void {
  const { statement } = readQuery(args);
  if (statement.kind !== 'session') return;
  const session = sessionOf(connection);
  const frame = currentFrame();
  (command as EventEmitter)
    .on('result', (result) => contain('mysql2', () => session.answered(result, frame)))
    .once('end', session.expect(statement));
}

/** A connection dials in its constructor, so a connect can be seen but not stopped. A pool's is part of its checkout. */
function watchHandshake(connection: MysqlConnection, handshake: EventEmitter): void {
  if (connection.config.isServer || connection.constructor.name === 'PoolConnection') return;
  const at = databaseOf(connection.config);
  const operation = beginOperation({ ...describeConnect(at), exempt: true, isEvidence: true });
  operation?.trace(undefined, namingOf('mysql', at));
  sessionOf(connection).handshake = operation;
  handshake.once('end', () => operation?.end(() => endingOf(undefined)));
}
