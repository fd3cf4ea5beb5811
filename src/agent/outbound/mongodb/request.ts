// How the MongoDB driver's operations are described to the core. A deployment is one dependency, whatever its size.
import type { Database } from '../database/request.js';
import type { Naming } from '../operation.js';
import type { OutboundRequest } from '../request.js';
import { digestOf } from '../variant.js';

export interface MongoClient {
  readonly topology?: { isConnected(): boolean };
  readonly options: {
    readonly srvHost?: string;
    readonly hosts: readonly { host?: string; port?: number; socketPath?: string }[];
  };
}

export interface Session {
  inTransaction(): boolean;
}

export interface MongoOperation {
  readonly commandName?: string;
  readonly ns?: { readonly db: string; readonly collection?: string };
  readonly session?: Session;
  readonly hasWriteStage?: boolean;
  readonly options: { readonly signal?: AbortSignal; readonly [name: string]: unknown };
  readonly [field: string]: unknown;
}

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
const FIELDS = ['filter', 'query', 'key', 'pipeline', 'statements', 'doc', 'command', 'cmdBase', 'indexes'];
const OPTIONS = ['skip', 'limit', 'sort', 'projection'];

let serialize: ((document: object) => Uint8Array) | undefined;

/** JSON would make every regular expression look the same. */
export function useBson(bson: { serialize: typeof serialize }): void {
  serialize = bson.serialize;
}

export function databaseOf({ options: { srvHost, hosts } }: MongoClient): Database {
  const { host = 'localhost', port = 27017, socketPath } = srvHost ? { host: srvHost } : (hosts[0] ?? {});
  return { host: socketPath ?? host, port };
}

function nameOf({ commandName = 'command', command }: MongoOperation): string {
  return commandName === 'runCommand' ? (Object.keys(Object(command))[0] ?? commandName) : commandName;
}

export function describeOperation({ host, port }: Database, operation: MongoOperation): OutboundRequest {
  const name = nameOf(operation);
  const route = `${name} ${operation.ns ?? ''}`;
  const mustProceed = MUST_PROCEED.has(name);
  return {
    host,
    port,
    path: '',
    route,
    identity: mustProceed ? undefined : `${host}:${port} ${route}`,
    variant: () => variantOf(operation),
    traits: () => ({ ...Object(operation.filter ?? operation.query) }),
    timeoutMs: Number(operation.options.timeoutMS) || undefined,
    write: !READS.has(name) || operation.hasWriteStage === true,
    exempt: mustProceed || operation.session?.inTransaction(),
    isEvidence: !mustProceed,
  };
}

function variantOf(operation: MongoOperation): string | undefined {
  const documents = (operation.documents ?? operation.docs) as object[] | undefined;
  const fields = [...FIELDS.map((name) => operation[name]), documents?.map(withoutGeneratedId)];
  if (!serialize || fields.every((field) => field === undefined)) return undefined;
  try {
    return digestOf([serialize({ fields, options: OPTIONS.map((name) => operation.options[name]) })]);
  } catch {
    return undefined;
  }
}

/** The driver gives a new `_id` to each copy of a document that an application tries to insert. */
function withoutGeneratedId(document: { _id?: { _bsontype?: string } }): object {
  return document._id?._bsontype === 'ObjectId' ? { ...document, _id: null } : document;
}

export function naming(operation: MongoOperation): Naming {
  return () => {
    const name = nameOf(operation);
    const { db, collection: written } = operation.ns ?? {};
    const collection = written === '$cmd' ? undefined : written;
    return {
      name: `${name} ${collection ?? db ?? 'mongodb'}`,
      attributes: {
        'db.system.name': 'mongodb',
        'db.namespace': db,
        'db.collection.name': collection,
        'db.operation.name': name,
      },
    };
  };
}
