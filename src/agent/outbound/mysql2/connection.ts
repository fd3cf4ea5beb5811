// A mysql2 connection that the application holds, its own or one from a pool. No statement is sent late, or twice.
import type { EventEmitter } from 'node:events';
import { contain } from '../../faults.js';
import { currentFrame } from '../../frame.js';
import { HostInstrumentation } from '../../telemetry/host-instrumentation.js';
import { type Method, watch, wrap } from '../../wrap.js';
import { Driver } from '../carry-out.js';
import { Handover } from '../database/handover.js';
import { beginSeenConnect, describeStatement } from '../database/request.js';
import { beginOperation, type Operation } from '../operation.js';
import { endingOf, PUBLIC_FIELDS } from './ending.js';
import { type Config, callbackOf, carryOutQuery, databaseOf, readQuery, withAnswer } from './query.js';
import { type Reporting, sessionOf } from './session.js';

interface MysqlConnection extends Reporting {
  readonly config: Config & { readonly isServer?: boolean };
}

export const driver = new Driver('mysql2', endingOf, PUBLIC_FIELDS);
const hostInstrumentation = new HostInstrumentation('mysql2');

/** The `pool.query` for which a pool is calling a connection's `query`. */
export const poolQuery = new Handover<Operation>();

export function patchConnection({ prototype }: { prototype: Record<string, Method<MysqlConnection>> }): void {
  if (!Object.hasOwn(prototype, 'addCommand')) return;
  wrap(prototype, 'query', governed);
  wrap(prototype, 'execute', governed);
  watch('mysql2', prototype, 'addCommand', watchHandshake);
  watch('mysql2', prototype, '_notifyError', (connection: MysqlConnection, [error]) => {
    const { handshake } = sessionOf(connection);
    if (handshake) driver.end(handshake, error);
  });
  watch('mysql2', prototype, 'close', (connection: MysqlConnection) =>
    sessionOf(connection).transactionEnded(),
  );
}

function governed(method: Method<MysqlConnection>): Method<MysqlConnection> {
  return function (...args) {
    const hostSpan = hostInstrumentation.takeSpan();
    const counted = poolQuery.take();
    if (hostSpan) counted?.trace(hostSpan);
    if (counted) return method.apply(this, args);
    const callback = callbackOf(args);
    const begun = callback && contain('mysql2', () => begin(this, args));
    if (!begun) {
      const command = method.apply(this, args);
      contain('mysql2', () => followUncounted(this, args, command));
      return command;
    }

    const { operation, session, statement } = begun;
    operation.trace(hostSpan);
    return carryOutQuery(driver, operation, args, {
      callback,
      send: (answer) => method.apply(this, withAnswer(args, session.reporting(operation.frame, answer))),
      settled: session.expect(statement),
    });
  };
}

function begin(connection: MysqlConnection, args: unknown[]) {
  const session = sessionOf(connection);
  const query = readQuery(args);
  const operation = beginOperation(describeStatement(databaseOf(connection.config), query, session));
  return operation && { operation, session, statement: query.statement };
}

/** A statement with no callback is not counted, but may open a transaction all the same. */
function followUncounted(connection: MysqlConnection, args: unknown[], command: unknown): void {
  const { statement } = readQuery(args);
  const session = sessionOf(connection);
  const settled = session.expect(statement);
  if (!settled) return;
  const frame = currentFrame();
  (command as EventEmitter).on('result', (result) => session.answered(result, frame)).once('end', settled);
}

/**
 * A connection's first command is its handshake. It dials in its constructor, so a connect can be seen but not stopped.
 * A pool's connect is part of its checkout.
 */
function watchHandshake(connection: MysqlConnection, [command]: unknown[]): void {
  const session = sessionOf(connection);
  if (!session.isNew) return;
  session.isNew = false;
  if (connection.config.isServer || connection.constructor.name === 'PoolConnection') return;
  const operation = beginSeenConnect('mysql', databaseOf(connection.config));
  session.handshake = operation;
  if (operation) (command as EventEmitter).once('end', () => driver.end(operation, undefined));
}
