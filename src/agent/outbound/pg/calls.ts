// How pg's statements and connects are described to the core, and run in either of pg's styles: promise or callback.
import { contain } from '../../faults.js';
import { digestOf } from '../digest.js';
import type { Naming, Operation } from '../operation.js';
import type { OutboundRequest } from '../request.js';
import { endingOf } from './ending.js';
import { readStatement, type Statement } from './statement.js';

export interface Database {
  readonly host: string;
  readonly port: number;
  readonly database?: string | undefined;
}

export type Callback = (error: unknown, ...results: unknown[]) => void;

export interface QueryConfig {
  readonly text?: unknown;
  readonly name?: unknown;
  readonly values?: unknown;
  readonly callback?: unknown;
  readonly submit?: unknown;
}

const LONGEST_SHAPE = 1000;

export function statementOf(query: unknown): Statement {
  const text = typeof query === 'string' ? query : (query as QueryConfig).text;
  return readStatement(typeof text === 'string' ? text : '');
}

export function describeQuery(at: Database, args: unknown[], mustProceed: boolean): OutboundRequest {
  const [query, values] = args;
  const config: QueryConfig = typeof query === 'string' ? { text: query } : (query as QueryConfig);
  const { kind, shape } = statementOf(query);
  const route = shape.slice(0, LONGEST_SHAPE);
  return {
    host: at.host,
    port: at.port,
    path: '',
    route,
    identity: kind === 'session' ? undefined : `${at.host}:${at.port}/${at.database} ${route}`,
    variant: () => digestOf([config.text, config.name, Array.isArray(values) ? values : config.values]),
    write: kind !== 'read',
    exempt: mustProceed || kind === 'session',
    isEvidence: kind !== 'session',
  };
}

export function describeConnect({ host, port, database }: Database): OutboundRequest {
  // Nothing shows yet what the connection is for, so it may be a write.
  return { host, port, path: '', route: '', identity: `${host}:${port}/${database} connect`, write: true };
}

/** With no statement, names a connect. */
export function naming({ database }: Database, query?: unknown): Naming {
  return () => {
    const statement = query === undefined ? undefined : statementOf(query);
    const operation = statement?.operation ?? 'connect';
    return {
      name: `${operation} ${database ?? 'postgresql'}`,
      attributes: {
        'db.system.name': 'postgresql',
        'db.namespace': database,
        'db.operation.name': operation,
        'db.query.text': statement?.shape.slice(0, LONGEST_SHAPE),
      },
    };
  };
}

export interface Steps {
  /** Calls pg, with this in place of the application's callback if it gave one. */
  send(callback?: Callback): unknown;
  /** pg has answered, in time or not, or has thrown. */
  settled?(): void;
  /** Disposes of a result that came after the caller was told of a timeout. */
  discard?(result: unknown): void;
  /** The policy has stopped the call. */
  stopped?(error: Error): void;
}

export function carryOut(operation: Operation, callback: Callback | undefined, steps: Steps): unknown {
  const { denial, timeoutMs } = operation.tried;
  const end = (error: unknown, result?: unknown) => {
    operation.end(() => endingOf(error));
    steps.settled?.();
    if (operation.isTimedOut && !error) contain('pg', () => steps.discard?.(result));
  };
  const send = (answer?: Callback) => {
    try {
      return steps.send(answer);
    } catch (error) {
      end(error);
      throw error;
    }
  };
  const watch = (fail: Callback) =>
    operation.whenStopped((error) => {
      contain('pg', () => steps.stopped?.(error));
      fail(error);
    });

  if (callback) {
    watch(callback);
    if (denial) return undefined;
    return send(function (this: unknown, ...results) {
      end(results[0], results[1]);
      if (!operation.isTimedOut) operation.resume(() => callback.apply(this, results));
    });
  }

  if (denial) return new Promise((_, reject) => watch(reject));
  // A plain chain of promises keeps the application's frames in pg's stack traces.
  const ended = (send() as Promise<unknown>).then(
    (result) => {
      end(undefined, result);
      return result;
    },
    (error) => {
      end(error);
      throw error;
    },
  );
  return Number.isFinite(timeoutMs)
    ? Promise.race([ended, new Promise((_, reject) => watch(reject))])
    : ended;
}

/** Finds the callback among a query's arguments, and gives a way to put another in its place. */
export function callbackIn(args: unknown[]) {
  const at = args.findLastIndex((each) => typeof each === 'function');
  return {
    callback: args[at] as Callback | undefined,
    withCallback: (callback?: Callback) => (callback ? args.with(at, callback) : args),
  };
}
