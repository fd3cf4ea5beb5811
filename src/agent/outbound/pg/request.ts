// How pg's arguments are read.
import { type Database, describeStatement, namingOf } from '../database/request.js';
import { readStatement, type Statement } from '../database/statement.js';
import type { Naming } from '../operation.js';
import type { OutboundRequest } from '../request.js';

export interface QueryConfig {
  readonly text?: unknown;
  readonly name?: unknown;
  readonly values?: unknown;
  readonly callback?: unknown;
  readonly submit?: unknown;
  readonly query_timeout?: number;
}

export function statementOf(query: unknown): Statement {
  const text = typeof query === 'string' ? query : (query as QueryConfig).text;
  return readStatement(typeof text === 'string' ? text : '', 'postgresql');
}

/** `timeoutMs` is the connection's `query_timeout`. */
export function describeQuery(
  at: Database,
  args: unknown[],
  mustProceed: boolean,
  timeoutMs?: number,
): OutboundRequest {
  const [query, values] = args;
  const config: QueryConfig = typeof query === 'string' ? { text: query } : (query as QueryConfig);
  const sent = {
    statement: statementOf(query),
    text: config.text ?? config.name,
    values: Array.isArray(values) ? values : config.values,
    timeoutMs: config.query_timeout ?? timeoutMs,
  };
  return describeStatement(at, sent, mustProceed);
}

/** With no statement, names a connect. */
export function naming(at: Database, query?: unknown): Naming {
  return () => namingOf('postgresql', at, query === undefined ? undefined : statementOf(query))();
}
