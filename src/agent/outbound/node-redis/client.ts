// Sends one of a node-redis client's commands, or a batch of them, under the policy. None is ever sent twice.
import { beforeCall } from '../../before-call.js';
import { contain } from '../../faults.js';
import { currentFrame } from '../../frame.js';
import { companionOf } from '../../memo.js';
import { hostSpan, isWrappedByHost } from '../../telemetry/host.js';
import type { Method } from '../../wrap.js';
import { Driver } from '../carry-out.js';
import { type RedisCommand, RedisConnection } from '../database/redis-connection.js';
import { endingOf } from '../database/redis-ending.js';
import { type Database, describeConnect } from '../database/request.js';
import { beginOperation, type Operation } from '../operation.js';
import { mayBeRepeat } from '../recognise.js';

export interface CommandOptions {
  readonly abortSignal?: AbortSignal;
  /** In version 4. */
  readonly signal?: AbortSignal;
  readonly isolated?: boolean;
}

interface NodeRedisClient {
  /** From version 5, what the application holds is one of several objects that inherit from the client itself. */
  readonly _self?: NodeRedisClient;
  readonly _commandOptions?: CommandOptions;
  readonly isOpen: boolean;
  /** Version 4.0 lacks it. */
  readonly isReady?: boolean;
  readonly options?: {
    readonly database?: number;
    readonly socket?: { readonly host?: string; readonly port?: number; readonly path?: string };
  };
  readonly emit: unknown;
  readonly sendCommand: unknown;
}

export interface Command extends Pick<RedisCommand, 'name' | 'args'> {
  readonly options?: CommandOptions | undefined;
  /** The application's instrumentation, if it has one, has made this call's span the active one. */
  readonly hasActiveSpan?: boolean;
}

export type NodeRedisMethod = Method<NodeRedisClient>;

/** A `ReconnectStrategyError` has the connection's error in these. */
const driver = new Driver('node-redis', endingOf, ['originalError', 'socketError']);

const companion = companionOf((client: NodeRedisClient) => {
  const connection = new RedisConnection('redis');
  // A listener for `error` would keep alive a process that has none of its own.
  beforeCall('node-redis', client, 'emit', ([event]) => {
    const isLost = event === 'error' && !client.isReady;
    if (isLost) connection.connectFailed();
    if (isLost || event === 'end') connection.transactionEnded();
  });
  return connection;
});

const connectionOf = (client: NodeRedisClient) => companion(client._self ?? client);

export function governCommand(
  method: NodeRedisMethod,
  commandOf: (args: unknown[]) => Command,
): NodeRedisMethod {
  return function (...args) {
    const begun = contain('node-redis', () => begin(this, commandOf(args)));
    return begun ? carryOut(this, begun, () => method.apply(this, args)) : method.apply(this, args);
  };
}

export function governConnect(connect: NodeRedisMethod): NodeRedisMethod {
  return function (...args) {
    const operation = contain('node-redis', () => beginConnect(this));
    if (!operation) return connect.apply(this, args);
    return carryOut(this, { operation, hasActiveSpan: true }, () => connect.apply(this, args));
  };
}

interface Begun {
  readonly operation: Operation;
  readonly hasActiveSpan?: boolean | undefined;
  readonly signal?: AbortSignal | undefined;
}

function carryOut(client: NodeRedisClient, { operation, hasActiveSpan, signal }: Begun, send: () => unknown) {
  const isTracedByHost = isWrappedByHost(client.sendCommand);
  const span = isTracedByHost && hasActiveSpan ? hostSpan() : undefined;
  // An instrumentation that has no span yet makes one further in, which a denied command never reaches.
  if (!isTracedByHost || span || operation.tried.denial) operation.trace(span);
  const offline = client.isReady ? undefined : connectionOf(client).offline.add(operation);
  return driver.carryOut(operation, { signal, send, settled: offline && (() => offline.delete(operation)) });
}

function begin(client: NodeRedisClient, command: Command): Begun | undefined {
  const { name, options, hasActiveSpan } = command;
  // A closed client refuses every command by itself, `pingInterval` only keeps a connection alive,
  // and an isolated command is counted on the client that it is handed to.
  if (!client.isOpen || name === 'ping' || options?.isolated) return undefined;
  const operation = connectionOf(client).begin(databaseOf(client), command, currentFrame());
  const signal = options?.abortSignal ?? options?.signal ?? client._commandOptions?.abortSignal;
  return operation && { operation, hasActiveSpan, signal };
}

function beginConnect(client: NodeRedisClient): Operation | undefined {
  if (client.isOpen) return undefined;
  const request = describeConnect('redis', databaseOf(client));
  // By default `connect` dials until the server answers, so it is exempt, unless it repeats a `connect` that gave up.
  const exempt = !mayBeRepeat(request.identity, currentFrame());
  return beginOperation({ ...request, exempt, isEvidence: true });
}

function databaseOf({ options }: NodeRedisClient): Database {
  const { path, host = 'localhost', port = 6379 } = options?.socket ?? {};
  return { host: path ?? host, port, database: String(options?.database ?? 0) };
}
