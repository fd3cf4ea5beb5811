// How the MongoDB driver's operations are described to the core. A deployment is one dependency, whatever its size.
import { companionOf } from '../../memo.js';
import type { Database } from '../database/request.js';
import type { OperationRequest } from '../operation.js';
import { digestOf } from '../variant.js';

export interface MongoClient {
  readonly topology?: { isConnected(): boolean };
  readonly options: {
    readonly srvHost?: string;
    readonly hosts: readonly { host?: string; port?: number; socketPath?: string }[];
  };
}

export interface MongoOperation {
  readonly commandName?: string;
  readonly ns?: { readonly db: string; readonly collection?: string };
  readonly session?: { inTransaction(): boolean };
  /** An aggregation's collection, or a number if it has none. */
  readonly target?: unknown;
  readonly pipeline?: readonly object[];
  readonly collection?: { readonly dbName?: string; readonly collectionName?: string };
  readonly options?: { readonly signal?: AbortSignal; readonly [name: string]: unknown };
  readonly [field: string]: unknown;
}

/** A `runCommand` is never a read, whatever command it carries. */
const READS = new Set(['find', 'aggregate', 'count', 'distinct', 'listCollections', 'listIndexes']);
/** These carry on with, or clear up after, what has begun. */
const MUST_PROCEED = new Set([
  'getMore',
  'killCursors',
  'endSessions',
  'commitTransaction',
  'abortTransaction',
]);
/** Where the operations keep what the application asked for. */
const FIELDS = [
  'operations',
  'collectionName',
  'filter',
  'query',
  'key',
  'pipeline',
  'statements',
  'doc',
  'command',
  'cmdBase',
  'indexes',
];
const OPTIONS = ['skip', 'limit', 'sort', 'projection'];

let serialize: ((document: object) => Uint8Array) | undefined;

/** Filters are compared as BSON, since JSON would make every regular expression look the same. */
export function useBson(bson: { serialize: typeof serialize }): void {
  serialize = bson.serialize;
}

/** Cached, since early 6.x versions copy all of a client's options each time that they are read. */
export const databaseOf = companionOf(({ options: { srvHost, hosts } }: MongoClient): Database => {
  const { host = 'localhost', port = 27017, socketPath } = srvHost ? { host: srvHost } : (hosts[0] ?? {});
  return { host: socketPath ?? host, port };
});

/** Before version 6.4 only an operation's class says what it is. */
const BY_CLASS: readonly (readonly [RegExp, string])[] = [
  [/^FindOneAnd/, 'findAndModify'],
  [/^Insert/, 'insert'],
  [/^(?:Update|Replace)(?:One|Many)/, 'update'],
  [/^Delete/, 'delete'],
  [/^CountDocuments/, 'aggregate'],
  [/^EstimatedDocumentCount/, 'count'],
  [/^Run/, 'runCommand'],
];

function commandOfClass(name: string): string {
  return (
    BY_CLASS.find(([pattern]) => pattern.test(name))?.[1] ??
    name.replace(/Operation$/, '').replace(/^./, (letter) => letter.toLowerCase())
  );
}

function hasStage({ pipeline }: MongoOperation, name: string): boolean {
  return Array.isArray(pipeline) && pipeline.some((stage) => name in Object(stage));
}

export function describeOperation({ host, port }: Database, operation: MongoOperation): OperationRequest {
  const { ns, collection: owner, target } = operation;
  const command = operation.commandName ?? commandOfClass(operation.constructor.name);
  const name = command === 'runCommand' ? (Object.keys(Object(operation.command))[0] ?? command) : command;
  const db = ns?.db ?? owner?.dbName;
  const named = ns?.collection === '$cmd' ? undefined : ns?.collection;
  const collection = named ?? owner?.collectionName ?? (typeof target === 'string' ? target : undefined);
  const route = `${name} ${db}.${collection ?? ''}`;
  // A change stream that starts late misses events.
  const mustProceed = MUST_PROCEED.has(name) || hasStage(operation, '$changeStream');
  return {
    host,
    port,
    path: '',
    route,
    identity: mustProceed ? undefined : `${host}:${port} ${route}`,
    variant: () => variantOf(operation),
    traits: () => ({ ...Object(operation.filter ?? operation.query), $database: db, $client: 'mongodb' }),
    timeoutMs: Number(operation.options?.timeoutMS) || undefined,
    write: !READS.has(command) || hasStage(operation, '$out') || hasStage(operation, '$merge'),
    exempt: mustProceed || operation.session?.inTransaction(),
    isEvidence: !mustProceed,
    span: () => ({
      name: `${name} ${collection ?? db ?? 'mongodb'}`,
      attributes: {
        'db.system.name': 'mongodb',
        'db.namespace': db,
        'db.collection.name': collection,
        'db.operation.name': name,
      },
    }),
  };
}

function variantOf(operation: MongoOperation): string | undefined {
  const documents = (operation.documents ?? operation.docs) as object[] | undefined;
  const fields = [...FIELDS.map((name) => operation[name]), documents?.map(withoutGeneratedId)];
  if (!serialize || fields.every((field) => field === undefined)) return undefined;
  try {
    return digestOf([serialize({ fields, options: OPTIONS.map((name) => operation.options?.[name]) })]);
  } catch {
    return undefined;
  }
}

/** The driver gives a new `_id` to each copy of a document that an application tries to insert. */
function withoutGeneratedId(document: { _id?: { _bsontype?: string } }): object {
  return document._id?._bsontype === 'ObjectId' ? { ...document, _id: null } : document;
}
