// postgres.js: a query is handed to its `handler` when it is first awaited, and ends in `resolve` or `reject`.
// Its diagnostics channels cannot deny a query, and serve only to follow transactions. No query is sent late: the
// agent cannot see `sql.end()`, which would fail one that waited.
import { subscribe } from 'node:diagnostics_channel';
import { contain } from '../../faults.js';
import { currentFrame } from '../../frame.js';
import { companionOf } from '../../memo.js';
import { watch } from '../../wrap.js';
import { type Callback, Driver, intercept } from '../carry-out.js';
import { connectionOf, SqlConnection } from '../database/connection.js';
import { endingOf, PUBLIC_FIELDS } from '../database/postgres-ending.js';
import { beginSeenConnect, type Database, describeStatement } from '../database/request.js';
import { readStatement } from '../database/statement.js';
import { beginOperation, type Operation } from '../operation.js';

interface Options {
  readonly host: readonly string[];
  readonly port: readonly number[];
  readonly path?: string | false;
  readonly database?: string;
  readonly max: number;
}

interface Handler {
  (query: Query): void;
  readonly options: Options;
}

interface Query {
  handler: Handler;
  readonly strings: readonly string[];
  readonly text: string;
  readonly parameters: readonly unknown[];
  /** Set on a batch, a cursor and a stream. */
  readonly parts?: unknown;
  readonly cursorFn?: unknown;
  readonly streaming?: boolean;
  /** Set once the pool has given it one. */
  readonly connection?: unknown;
  cancel(): Promise<void>;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

/** What the driver publishes of `sql.begin`. */
interface Transaction {
  readonly database?: string;
  /** Null until the pool has given one. */
  readonly connection: unknown;
  readonly error?: { readonly address?: string; readonly port?: number };
}

const driver = new Driver('postgres-js', endingOf, PUBLIC_FIELDS);
/** Only a pool of one lets a plain `BEGIN` open a transaction. */
const onlyConnectionOf = companionOf((_: Options) => new SqlConnection(true));
/** A `sql.begin` that fails to connect names only its database. This finds the server that earlier queries used. */
const serversByDatabase = new Map<string | undefined, Database>();

const databaseOf = companionOf(({ host, port, path, database }: Options): Database => {
  const at = { host: path || (host[0] ?? 'localhost'), port: Number(port[0]), database };
  serversByDatabase.set(database, at);
  return at;
});

subscribe('tracing:postgres:transaction:start', (message) => {
  contain('postgres-js', () => connectionOf(message as Transaction).transactionBegan(currentFrame()));
});
subscribe('tracing:postgres:transaction:asyncStart', (message) => {
  contain('postgres-js', () => transactionEnded(message as Transaction));
});

export function patchQuery({ Query: { prototype } }: { Query: { prototype: Query } }): void {
  watch('postgres-js', prototype, 'run', (query: Query) => {
    query.handler = gateOf(query.handler);
  });
}

/**
 * The driver's own tracing starts in `run`, and must see a denied query too. So the policy is applied in the handler,
 * which `run` calls.
 */
const gateOf = companionOf((handler: Handler): Handler => {
  const gate = (query: Query) => {
    query.handler = handler;
    govern(query);
  };
  return Object.assign(gate, handler);
});

function govern(query: Query): unknown {
  const { handler, resolve, reject } = query;
  const operation = contain('postgres-js', () => begin(query));
  if (!operation) return handler(query);
  operation.trace();
  return driver.carryOut(operation, {
    settlesPromise: true,
    callback: (error, value) => (error ? reject.call(query, error) : resolve.call(query, value)),
    send: (answer) => {
      intercept(query, answer as Callback);
      handler(query);
    },
    // A query that still waits for a connection is taken out of the pool's queue, and so is never written.
    timedOut: () => void (query.connection || query.cancel()),
  });
}

function begin(query: Query): Operation | undefined {
  const { name, options } = query.handler;
  const at = databaseOf(options);
  const connection = options.max === 1 ? onlyConnectionOf(options) : undefined;
  const text = textOf(query);
  const statement = readStatement(text, 'postgresql');
  // The handlers of transactions and reserved connections are nameless.
  const isLeased = name !== 'handler';
  const mustProceed = isLeased || connection?.mustProceed || query.cursorFn || query.streaming;
  if (connection && !isLeased) followTransaction(connection, statement.shape);
  const sent = { statement, text, values: text && query.parameters, client: 'postgres' };
  return beginOperation(describeStatement(at, sent, { mustProceed: Boolean(mustProceed) }));
}

/** A batch and a file have no text yet. The driver reports a query that cannot be built when it runs it. */
function textOf(query: Query): string {
  try {
    return query.strings.length > 0 ? query.text : '';
  } catch {
    return '';
  }
}

function followTransaction(connection: SqlConnection, shape: string): void {
  const last = shape.match(/(?<=^|;)\s*(?:begin|start|commit|end|abort|rollback(?!\s+to))\b/gi)?.at(-1);
  if (!last) return;
  connection.isIdle = !/begin|start/i.test(last);
  if (connection.isIdle) connection.transactionEnded();
  else connection.transactionBegan(currentFrame());
}

/** A transaction that never got a connection ran no query, so its failure is counted here, as a connect's. */
function transactionEnded(transaction: Transaction): void {
  connectionOf(transaction).transactionEnded();
  const { connection, error, database } = transaction;
  if (connection !== null || !error) return;
  const named = error.address ? { host: error.address, port: error.port ?? 0, database } : undefined;
  const at = serversByDatabase.get(database) ?? named;
  const operation = at && beginSeenConnect('postgresql', at);
  if (operation) driver.end(operation, error);
}
