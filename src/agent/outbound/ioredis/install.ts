// ioredis: every command passes through `sendCommand`, a cluster's and a sentinel's too. None is ever sent twice.
import { contain } from '../../faults.js';
import { currentFrame, type Frame } from '../../frame.js';
import { HostInstrumentation } from '../../telemetry/host-instrumentation.js';
import { wrap } from '../../wrap.js';
import { type Callback, Driver, intercept } from '../carry-out.js';
import { companionOf } from '../database/connection.js';
import { namingOfCommand, RedisConnection } from '../database/redis-connection.js';
import { endingOf } from '../database/redis-ending.js';
import type { Database } from '../database/request.js';
import type { Operation } from '../operation.js';

/** A property, since a weak map's entry for each command would cost more than the rest of the adapter. */
const SEEN = Symbol('stormgauge.seen');

interface Command {
  /**
   * True while the client has the command, so that passing through again after a wait for a connection is the same
   * attempt. After a failure it is the caller's frame, since a cluster resends it from a timer that many commands
   * share.
   */
  [SEEN]?: true | Frame;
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
    readonly sentinels?: unknown;
    readonly name?: string | null;
    readonly enableAutoPipelining?: boolean;
  };
}

type Method = (this: Redis, ...args: unknown[]) => unknown;
type RedisClass = { prototype: Record<'connect' | 'setStatus' | 'sendCommand', Method> };

interface Begun {
  readonly operation: Operation;
  readonly at: Database;
  readonly frame: Frame;
}

const driver = new Driver('ioredis', endingOf);
const hostInstrumentation = new HostInstrumentation('ioredis');
hostInstrumentation.watch();
const connectionOf = companionOf((_: Redis) => new RedisConnection('ioredis'));

export function patchRedis(exports: RedisClass | { default: RedisClass }): void {
  const { prototype } = 'default' in exports ? exports.default : exports;
  wrap(prototype, 'sendCommand', governCommand);
  wrap(
    prototype,
    'connect',
    (connect) =>
      function (...args) {
        hostInstrumentation.takeSpan();
        return connect.apply(this, args);
      },
  );
  wrap(
    prototype,
    'setStatus',
    (setStatus) =>
      function (...args) {
        const wasReady = this.status === 'ready';
        const result = setStatus.apply(this, args);
        if (args[0] === 'close')
          contain('ioredis', () =>
            wasReady ? connectionOf(this).transactionEnded() : connectionOf(this).connectFailed(),
          );
        return result;
      },
  );
}

function governCommand(sendCommand: Method): Method {
  return function (...args) {
    const command = args[0] as Command;
    const hostSpan = hostInstrumentation.takeSpan();
    const begun = contain('ioredis', () => begin(this, command, Boolean(args[1])));
    if (!begun) return sendCommand.apply(this, args);
    begun.operation.trace(hostSpan, namingOfCommand(begun.at, command.name));
    carryOutCommand(this, command, begun, () => sendCommand.apply(this, args));
    return command.promise;
  };
}

function carryOutCommand(redis: Redis, command: Command, begun: Begun, send: () => unknown): void {
  const { operation, frame } = begun;
  const connection = connectionOf(redis);
  const { resolve, reject } = command;
  const settle: Callback = (error, value) => {
    if (!error) return void resolve.call(command, value);
    // A cluster may resend a failed command, which is then a new attempt. A command that timed out is still queued, and
    // is not.
    if (contain('ioredis', () => endingOf(error).outcome.kind) !== 'timeout') {
      Object.assign(command, { resolve, reject });
      command[SEEN] = frame;
    }
    reject.call(command, error);
  };
  let answer: Callback | undefined;
  let stop: unknown;
  // The application's instrumentation wraps `resolve` and `reject` next. A denial or a timeout of ours therefore goes in through
  // `command.reject`, so that the instrumentation hears of it as of any other error.
  intercept(command, (error, value) => (error && error === stop ? settle(error) : answer?.(error, value)));

  driver.carryOut(operation, {
    callback: (error, value) => {
      if (answer && !operation.isTimedOut) return settle(error, value);
      stop = error;
      command.reject(error);
    },
    send: (given) => {
      answer = given;
      if (redis.status !== 'ready') connection.queuedOffline(operation);
      return send();
    },
    settled: () => connection.answered(operation),
    timedOut: () => {
      connection.answered(operation);
      unqueue(redis.offlineQueue, command);
    },
  });
}

function begin(redis: Redis, command: Command, isBatched: boolean): Begun | undefined {
  const seen = command[SEEN];
  // A client that has ended refuses every command by itself.
  if (seen === true || redis.status === 'end') return undefined;
  command[SEEN] = true;
  const { options } = redis;
  const host = String(options.path || (options.sentinels && options.name) || options.host);
  const at: Database = { host, port: options.port, database: String(options.db ?? 0) };
  const name = command.name.toLowerCase();
  // ioredis rewrites a script's first argument as it sends it.
  const args = name === 'evalsha' ? [...command.args] : command.args;
  // An automatic pipeline mixes many requests' commands, and is sent in the frame of just one.
  const isShared = isBatched && options.enableAutoPipelining;
  const frame = isShared ? {} : (seen ?? currentFrame());
  const operation = connectionOf(redis).begin(at, { name, args, isBatched }, frame);
  return operation && { operation, at, frame };
}

/** Nobody waits for the command any more, so it should not be among those that flood a server as it returns. */
function unqueue(queue: Queue, command: Command): void {
  for (let index = 0; index < queue.length; index++)
    if (queue.peekAt(index)?.command === command) return void queue.removeOne(index);
}
