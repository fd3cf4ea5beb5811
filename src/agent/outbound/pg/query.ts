// How the arguments of pg's `query` are read, on a client and on a pool alike.
import { readStatement } from '../database/statement.js';

export interface QueryConfig {
  readonly text?: unknown;
  readonly name?: unknown;
  readonly values?: unknown;
  readonly callback?: unknown;
  readonly submit?: unknown;
  readonly query_timeout?: number;
}

/** `timeoutMs` is the connection's `query_timeout`. */
export function readQuery([query, values]: unknown[], timeoutMs: number | undefined) {
  const config: QueryConfig = typeof query === 'string' ? { text: query } : (query as QueryConfig);
  const { text } = config;
  return {
    statement: readStatement(typeof text === 'string' ? text : '', 'postgresql'),
    text: text ?? config.name,
    values: Array.isArray(values) ? values : config.values,
    timeoutMs: config.query_timeout ?? timeoutMs,
    /** A cursor or a stream speaks the protocol by itself, and has no common way to report its end. */
    isSelfDriven: typeof config.submit === 'function',
  };
}
