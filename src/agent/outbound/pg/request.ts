// How pg's statements and connects are described to the core.

import type { Naming } from '../operation.js';
import type { OutboundRequest } from '../request.js';
import { digestOf } from '../variant.js';
import { readStatement, type Statement } from './statement.js';

export interface Database {
  readonly host: string;
  readonly port: number;
  readonly database?: string | undefined;
}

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
  const identity = `${host}:${port}/${database} connect`;
  return { host, port, path: '', route: '', identity, variant: () => '', write: true };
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
