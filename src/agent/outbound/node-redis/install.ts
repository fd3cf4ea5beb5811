// node-redis 5 and later: every command passes through `sendCommand`, a pool's, a cluster's and a sentinel's too.
// Its diagnostics channel cannot delay or refuse a command, so the methods are patched.
import { beforeCall } from '../../before-call.js';
import { contain } from '../../faults.js';
import { currentFrame } from '../../frame.js';
import { whenLoaded } from '../../package-hook.js';
import { hostSpan, isWrappedByHost } from '../../telemetry/host.js';
import { companionOf } from '../database/connection.js';
import { namingOfCommand, type RedisCommand, RedisConnection } from '../database/redis-connection.js';
import { endingOf } from '../database/redis-ending.js';
import type { Database } from '../database/request.js';

interface CommandOptions {
  readonly abortSignal?: AbortSignal;
}

type Method = (this: Client, ...args: unknown[]) => unknown;

interface Client {
  /** The client itself. What the application holds is one of several objects that inherit from it. */
  readonly _self: Client;
  readonly _commandOptions?: CommandOptions;
  readonly isOpen: boolean;
  readonly isReady: boolean;
  readonly options?: {
    readonly database?: number;
    readonly socket?: { readonly host?: string; readonly port?: number; readonly path?: string };
  };
  emit: Method;
  sendCommand: Method;
}

type Methods = Record<string, Method | undefined>;

/** These reach the connection by ways of their own. */
const BYPASSING = ['close', 'destroy', 'QUIT', 'reset', 'MONITOR', 'SUBSCRIBE', 'PSUBSCRIBE', 'SSUBSCRIBE'];

const connectionOf = companionOf((client: Client) => {
  const connection = new RedisConnection();
  // A listener for `error` would keep alive a process that has none of its own.
  beforeCall('node-redis', client, 'emit', ([event]) => {
    if (event !== 'error' || client.isReady) return;
    connection.connectFailed();
    connection.transactionEnded();
    connection.releaseHeld();
  });
  return connection;
});

export function installNodeRedis(): void {
  whenLoaded<{ default: { prototype: Methods } }>('@redis/client/dist/lib/client/index.js', (module) => {
    // Version 4 sends through a private method.
    if (module.default.prototype._executeMulti) patch(module.default.prototype);
  });
}

function patch(prototype: Methods): void {
  govern(prototype, 'sendCommand', ([args]) => {
    const words = args as readonly unknown[];
    // A script's first two words are rewritten in place when the server does not know it.
    return { name: String(words[0]).toLowerCase(), args: words.slice(1) };
  });
  govern(prototype, '_executePipeline', () => ({ name: 'pipeline', args: [] }));
  govern(prototype, '_executeMulti', () => ({ name: 'exec', args: [] }));
  for (const name of BYPASSING) {
    const method = prototype[name];
    if (!method) continue;
    prototype[name] = function (...args) {
      connectionOf(this._self).releaseHeld();
      return method.apply(this, args);
    };
  }
}

function govern(prototype: Methods, name: string, commandOf: (args: unknown[]) => RedisCommand): void {
  const method = prototype[name] as Method;
  const isSingle = name === 'sendCommand';
  prototype[name] = function (...args) {
    const connection = connectionOf(this._self);
    const begun = contain('node-redis', () => begin(this, commandOf(args)));
    if (!begun) {
      connection.releaseHeld();
      return method.apply(this, args);
    }
    const { operation, at, command } = begun;
    // The application's instrumentation makes a span for each command of a batch, before the batch is sent.
    const naming = namingOfCommand(at, command.name);
    if (!isWrappedByHost(this.sendCommand)) operation.trace(undefined, naming);
    else if (isSingle) operation.trace(hostSpan(), naming);
    const options = isSingle ? (args[1] as CommandOptions | undefined) : undefined;
    const result = connection.carryOut(operation, undefined, {
      hook: 'node-redis',
      endingOf,
      signal: options?.abortSignal ?? this._commandOptions?.abortSignal,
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

function begin(client: Client, command: RedisCommand) {
  // A client that is closed refuses every command by itself. `pingInterval` keeps a connection alive.
  if (!client.isOpen || command.name === 'ping') return undefined;
  const { socket = {}, database = 0 } = client.options ?? {};
  const { path, host = 'localhost', port = 6379 } = socket;
  const at: Database = { host: path ?? host, port, database: String(database) };
  const operation = connectionOf(client._self).begin(at, command, currentFrame());
  return operation && { operation, at, command };
}
