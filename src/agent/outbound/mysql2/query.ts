// How the arguments of mysql2's `query` and `execute` are read, on a connection and on a pool alike.
import { EventEmitter } from 'node:events';
import { type Callback, callbackIn, type Driver, type Steps, withCallback } from '../carry-out.js';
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

export function databaseOf({ socketPath, host, port, database }: Config): Database {
  return { host: socketPath ?? host, port, database };
}

export function readQuery(args: unknown[]) {
  const [first, second] = args;
  const object = (typeof first === 'string' ? { sql: first } : Object(first)) as QueryObject;
  const text = typeof object.sql === 'string' ? object.sql : '';
  return {
    statement: readStatement(text, 'mysql'),
    text,
    values: (typeof second === 'function' ? undefined : second) ?? object.values,
    timeoutMs: object.timeout,
  };
}

/** The command object, where the application has made it. */
export function commandIn([first]: unknown[]): (QueryObject & EventEmitter) | undefined {
  return first instanceof EventEmitter ? first : undefined;
}

/** A query with no callback is read as a stream. */
export function callbackOf(args: unknown[]): Callback | undefined {
  const command = commandIn(args);
  return command ? command.onResult : callbackIn(args);
}

export function withAnswer(args: unknown[], answer: Callback | undefined): unknown[] {
  const command = commandIn(args);
  if (!command) return withCallback(args, answer);
  command.onResult = answer;
  return args;
}

/** mysql2 returns its command, on which libraries listen for the end. A call that is held or denied gets a stand-in. */
export function carryOutQuery(driver: Driver, operation: Operation, args: unknown[], steps: Steps): unknown {
  if (!operation.isStopped) return driver.carryOut(operation, steps);
  const standIn = commandIn(args) ?? Object.assign(new EventEmitter(), { sql: readQuery(args).text });
  driver.carryOut(operation, {
    ...steps,
    callback(this: unknown, ...results) {
      steps.callback?.apply(this, results);
      standIn.emit('end');
    },
  });
  return standIn;
}
