// Sends one of a node-redis client's commands, or a batch of them, under the policy. None is ever sent twice.
import type { Span } from '@opentelemetry/api';
import { beforeCall } from '../../before-call.js';
import { contain } from '../../faults.js';
import { currentFrame } from '../../frame.js';
import { isWrappedByHost } from '../../telemetry/host.js';
import { Driver } from '../carry-out.js';
import { companionOf } from '../database/connection.js';
import { namingOfCommand, type RedisCommand, RedisConnection } from '../database/redis-connection.js';
import { endingOf } from '../database/redis-ending.js';
import { type Database, describeConnect, namingOf } from '../database/request.js';
import { beginOperation, type Naming, type Operation } from '../operation.js';
import { mayBeRepeat } from '../recognise.js';

export interface CommandOptions {
  readonly abortSignal?: AbortSignal;
  /** In version 4. */
  readonly signal?: AbortSignal;
  readonly isolated?: boolean;
}

export interface NodeRedisClient {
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
  /** Gives the span that the application's instrumentation has made for it. */
  readonly hostSpan?: () => Span | undefined;
}

export type NodeRedisMethod = (this: NodeRedisClient, ...args: unknown[]) => unknown;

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
    if (!begun) return method.apply(this, args);
    const { operation, at, command, signal } = begun;
    trace(this, operation, namingOfCommand(at, command.name), command.hostSpan);
    return carryOut(this, operation, () => method.apply(this, args), signal);
  };
}

export function governConnect(connect: NodeRedisMethod, hostSpan: () => Span | undefined): NodeRedisMethod {
  return function (...args) {
    const begun = contain('node-redis', () => beginConnect(this));
    if (!begun) return connect.apply(this, args);
    trace(this, begun.operation, namingOf('redis', begun.at), hostSpan);
    return carryOut(this, begun.operation, () => connect.apply(this, args));
  };
}

function trace(
  client: NodeRedisClient,
  operation: Operation,
  naming: Naming,
  hostSpan: Command['hostSpan'],
): void {
  const isTracedByHost = isWrappedByHost(client.sendCommand);
  const span = isTracedByHost ? hostSpan?.() : undefined;
  if (!isTracedByHost || span || operation.tried.denial) operation.trace(span, naming);
}

function carryOut(
  client: NodeRedisClient,
  operation: Operation,
  send: () => unknown,
  signal?: AbortSignal,
): unknown {
  if (client.isReady) return driver.carryOut(operation, { signal, send });
  const connection = connectionOf(client);
  connection.queuedOffline(operation);
  return driver.carryOut(operation, { signal, send, settled: () => connection.answered(operation) });
}

function begin(client: NodeRedisClient, command: Command) {
  const { name, options } = command;
  // A closed client refuses every command by itself, `pingInterval` only keeps a connection alive,
  // and an isolated command is counted on the client that it is handed to.
  if (!client.isOpen || name === 'ping' || options?.isolated) return undefined;
  const at = databaseOf(client);
  const operation = connectionOf(client).begin(at, command, currentFrame());
  const signal = options?.abortSignal ?? options?.signal ?? client._commandOptions?.abortSignal;
  return operation && { operation, at, command, signal };
}

function beginConnect(client: NodeRedisClient) {
  if (client.isOpen) return undefined;
  const at = databaseOf(client);
  const request = describeConnect(at);
  // By default `connect` dials until the server answers, so it is exempt, unless it repeats a `connect` that gave up.
  const exempt = !mayBeRepeat(request.identity, currentFrame());
  const operation = beginOperation({ ...request, exempt, isEvidence: true });
  return operation && { operation, at };
}

function databaseOf({ options }: NodeRedisClient): Database {
  const { path, host = 'localhost', port = 6379 } = options?.socket ?? {};
  return { host: path ?? host, port, database: String(options?.database ?? 0) };
}
