// How the arguments of mysql2's `query` and `execute` are read, on a connection and on a pool alike.
import { EventEmitter } from 'node:events';
import { type Callback, callbackIn, type Driver, type Steps } from '../carry-out.js';
import type { Database } from '../database/request.js';
import { readStatement } from '../database/statement.js';
import type { Operation } from '../operation.js';

export interface Config {
  readonly host: string;
  readonly port: number;
  readonly socketPath?: string;
  readonly database?: string;
}

/** Options, or a command that `createQuery` has made. */
interface QueryObject {
  readonly sql?: unknown;
  readonly values?: unknown;
  readonly timeout?: number;
  onResult?: Callback;
}

export type Query = ReturnType<typeof readQuery>;

export function databaseOf({ socketPath, host, port, database }: Config): Database {
  return { host: socketPath ?? host, port, database };
}

export function readQuery(args: unknown[]) {
  const [first, second] = args;
  const object = (typeof first === 'string' ? { sql: first } : Object(first)) as QueryObject;
  const text = typeof object.sql === 'string' ? object.sql : '';
  const command = first instanceof EventEmitter ? object : undefined;
  const found = callbackIn(args);
  return {
    statement: readStatement(text, 'mysql'),
    text,
    values: (typeof second === 'function' ? undefined : second) ?? object.values,
    timeoutMs: object.timeout,
    /** A query without one is read as a stream. */
    callback: command ? command.onResult : found.callback,
    withCallback(callback?: Callback): unknown[] {
      if (!command) return found.withCallback(callback);
      command.onResult = callback;
      return args;
    },
    command: command as EventEmitter | undefined,
  };
}

/** mysql2 returns its command, on which libraries listen for the end. A call that is held or denied gets a stand-in. */
export function carryOutQuery(driver: Driver, operation: Operation, query: Query, steps: Steps): unknown {
  const { callback } = query;
  if (!operation.isHeld && !operation.tried.denial) return driver.carryOut(operation, { ...steps, callback });
  const standIn = query.command ?? Object.assign(new EventEmitter(), { sql: query.text });
  driver.carryOut(operation, {
    ...steps,
    callback(this: unknown, ...results) {
      callback?.apply(this, results);
      standIn.emit('end');
    },
  });
  return standIn;
}
