// Sends one of a node-redis client's commands, or a batch of them, under the policy. None is ever sent twice.
import type { Span } from '@opentelemetry/api';
import { beforeCall } from '../../before-call.js';
import { contain } from '../../faults.js';
import { currentFrame } from '../../frame.js';
import { isWrappedByHost } from '../../telemetry/host.js';
import { companionOf } from '../database/connection.js';
import { namingOfCommand, type RedisCommand, RedisConnection } from '../database/redis-connection.js';
import { endingOf } from '../database/redis-ending.js';
import type { Database } from '../database/request.js';

export interface CommandOptions {
  readonly timeout?: number;
  readonly abortSignal?: AbortSignal;
  /** In version 4. */
  readonly signal?: AbortSignal;
  readonly isolated?: boolean;
}

export interface Client {
  /** From version 5, what the application holds is one of several objects that inherit from the client itself. */
  readonly _self?: Client;
  readonly _commandOptions?: CommandOptions;
  readonly isOpen: boolean;
  readonly isReady: boolean;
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

export type Method = (this: Client, ...args: unknown[]) => unknown;

const companion = companionOf((client: Client) => {
  const connection = new RedisConnection();
  // A listener for `error` would keep alive a process that has none of its own.
  beforeCall('node-redis', client, 'emit', ([event]) => {
    const isLost = event === 'error' && !client.isReady;
    if (isLost) connection.connectFailed();
    if (!isLost && event !== 'end') return;
    connection.transactionEnded();
    connection.releaseHeld();
  });
  return connection;
});

export const connectionOf = (client: Client) => companion(client._self ?? client);

export function governed(method: Method, commandOf: (args: unknown[]) => Command): Method {
  return function (...args) {
    const connection = connectionOf(this);
    const begun = contain('node-redis', () => begin(this, commandOf(args)));
    if (!begun) {
      connection.releaseHeld();
      return method.apply(this, args);
    }
    const { operation, at, command, options } = begun;
    const isTracedByHost = isWrappedByHost(this.sendCommand);
    const hostSpan = isTracedByHost ? command.hostSpan?.() : undefined;
    if (!isTracedByHost || hostSpan || operation.tried.denial)
      operation.trace(hostSpan, namingOfCommand(at, command.name));
    const result = connection.carryOut(operation, undefined, {
      hook: 'node-redis',
      endingOf,
      signal: options.abortSignal ?? options.signal,
      send: () => {
        if (!this.isReady) connection.queuedOffline(operation);
        return method.apply(this, args);
      },
      settled: () => connection.answered(operation),
    });
    // The offline queue is a place to wait already, and keeps its own order.
    if (!this.isReady) connection.releaseHeld();
    return result;
  };
}

function begin(client: Client, command: Command) {
  const { name, args } = command;
  const options: CommandOptions = { ...client._commandOptions, ...command.options };
  // A closed client refuses every command by itself, `pingInterval` only keeps a connection alive,
  // and an isolated command is counted on the client that it is handed to.
  if (!client.isOpen || name === 'ping' || options.isolated) return undefined;
  const { socket = {}, database = 0 } = client.options ?? {};
  const { path, host = 'localhost', port = 6379 } = socket;
  const at: Database = { host: path ?? host, port, database: String(database) };
  const operation = connectionOf(client).begin(
    at,
    { name, args, timeoutMs: options.timeout },
    currentFrame(),
  );
  return operation && { operation, at, command, options };
}
