// ioredis: every command passes through `sendCommand`, a cluster's and a sentinel's too. None is ever sent twice.
import { contain } from '../../faults.js';
import { currentFrame, type Frame } from '../../frame.js';
import { HostInstrumentation } from '../../telemetry/host-instrumentation.js';
import type { Callback } from '../carry-out.js';
import { companionOf } from '../database/connection.js';
import { namingOfCommand, RedisConnection } from '../database/redis-connection.js';
import { endingOf } from '../database/redis-ending.js';
import type { Database } from '../database/request.js';
import type { Operation } from '../operation.js';

interface Command {
  readonly name: string;
  readonly args: readonly unknown[];
  readonly promise: Promise<unknown>;
  resolve(value: unknown): unknown;
  reject(error: unknown): unknown;
}

interface Queue {
  readonly length: number;
  peekAt(index: number): { readonly command: Command } | undefined;
  removeOne(index: number): unknown;
}

interface Redis {
  readonly status: string;
  readonly offlineQueue: Queue;
  readonly options: {
    readonly host: string;
    readonly port: number;
    readonly path?: string | null;
    readonly db?: number;
    readonly commandTimeout?: number;
    readonly sentinels?: unknown;
    readonly name?: string | null;
    readonly enableAutoPipelining?: boolean;
  };
  connect(...args: unknown[]): unknown;
  disconnect(...args: unknown[]): unknown;
  setStatus(status: string, ...rest: unknown[]): unknown;
  sendCommand(command: Command, pipeline?: unknown, ...rest: unknown[]): unknown;
}

interface Begun {
  readonly operation: Operation;
  readonly at: Database;
  readonly frame: Frame;
}

const hostInstrumentation = new HostInstrumentation('ioredis');
const connectionOf = companionOf((_: Redis) => new RedisConnection());
/** A command passes through again after waiting for a connection, and that is the same attempt. */
const withClient = new WeakSet<Command>();
/** A cluster sends a command to another node from a timer that many commands share. */
const framesOfFailed = new WeakMap<Command, Frame>();

hostInstrumentation.watch();

export function patchRedis({ default: { prototype } }: { default: { prototype: Redis } }): void {
  const { connect, disconnect, setStatus, sendCommand } = prototype;
  prototype.connect = function (...args) {
    hostInstrumentation.takeSpan();
    return connect.apply(this, args);
  };
  prototype.disconnect = function (...args) {
    connectionOf(this).releaseHeld();
    return disconnect.apply(this, args);
  };
  prototype.setStatus = function (...args) {
    const wasReady = this.status === 'ready';
    const result = setStatus.apply(this, args);
    if (args[0] === 'close') contain('ioredis', () => closed(connectionOf(this), wasReady));
    return result;
  };

  prototype.sendCommand = function (...args) {
    const [command, pipeline] = args;
    const hostSpan = hostInstrumentation.takeSpan();
    if (withClient.has(command)) return sendCommand.apply(this, args);
    withClient.add(command);
    const connection = connectionOf(this);
    const begun = contain('ioredis', () => begin(this, command, Boolean(pipeline)));
    if (!begun) {
      // Between `connect` and `ready` the client is setting the connection up, ahead of everything.
      if (this.status !== 'connect') connection.releaseHeld();
      return sendCommand.apply(this, args);
    }

    begun.operation.trace(hostSpan, namingOfCommand(begun.at, command.name));
    carryOutCommand(this, command, begun, () => sendCommand.apply(this, args));
    // The offline queue is a place to wait already, and keeps its own order.
    if (this.status !== 'ready') connection.releaseHeld();
    return command.promise;
  };
}

function carryOutCommand(
  redis: Redis,
  command: Command,
  { operation, frame }: Begun,
  send: () => unknown,
): void {
  const connection = connectionOf(redis);
  const { resolve, reject } = command;
  const settle: Callback = (error, value) => {
    if (!error) return void resolve.call(command, value);
    // A cluster takes the error, and may send the command anew. One that timed out is still in a queue.
    if (contain('ioredis', () => endingOf(error).outcome.kind) !== 'timeout') {
      Object.assign(command, { resolve, reject });
      withClient.delete(command);
      framesOfFailed.set(command, frame);
    }
    reject.call(command, error);
  };
  let answer: Callback | undefined;
  let stop: Error | undefined;
  // The application's instrumentation wraps these two next, and must hear of a denial as of any other error.
  command.resolve = (value) => answer?.(undefined, value);
  command.reject = (error) => (error === stop ? reject.call(command, error) : answer?.(error));

  connection.carryOut(operation, (error, value) => (stop ? command.reject(stop) : settle(error, value)), {
    hook: 'ioredis',
    endingOf,
    send: (given) => {
      answer = given;
      if (redis.status !== 'ready') connection.queuedOffline(operation);
      return send();
    },
    settled: () => connection.answered(operation),
    stopped: (error) => {
      stop = error;
      connection.answered(operation);
      if (operation.isTimedOut) unqueue(redis.offlineQueue, command);
    },
  });
}

function begin(redis: Redis, command: Command, isBatched: boolean): Begun | undefined {
  // A client that has ended refuses every command by itself.
  if (redis.status === 'end') return undefined;
  const { options } = redis;
  const host = String(options.path || (options.sentinels && options.name) || options.host);
  const at: Database = { host, port: options.port, database: String(options.db ?? 0) };
  const name = command.name.toLowerCase();
  // ioredis rewrites a script's first argument as it sends it.
  const args = name === 'evalsha' ? [...command.args] : command.args;
  // An automatic pipeline mixes many requests' commands, and is sent in the frame of just one.
  const isShared = isBatched && options.enableAutoPipelining;
  const frame = isShared ? {} : (framesOfFailed.get(command) ?? currentFrame());
  const operation = connectionOf(redis).begin(
    at,
    { name, args, isBatched, timeoutMs: options.commandTimeout },
    frame,
  );
  return operation && { operation, at, frame };
}

function closed(connection: RedisConnection, wasReady: boolean): void {
  connection.releaseHeld();
  if (wasReady) connection.transactionEnded();
  else connection.connectFailed();
}

/** Nobody waits for the command any more, so it should not be among those that flood a server as it returns. */
function unqueue(queue: Queue, command: Command): void {
  for (let index = 0; index < queue.length; index++)
    if (queue.peekAt(index)?.command === command) return void queue.removeOne(index);
}
