// ioredis: every command passes through `sendCommand`, a cluster's and a sentinel's too. None is ever sent twice.
import { contain } from '../../faults.js';
import { currentFrame, type Frame } from '../../frame.js';
import { companionOf } from '../../memo.js';
import { HostInstrumentation } from '../../telemetry/host-instrumentation.js';
import { type Method, watch, wrap } from '../../wrap.js';
import { type Callback, Driver, intercept } from '../carry-out.js';
import { RedisConnection } from '../database/redis-connection.js';
import { endingOf } from '../database/redis-ending.js';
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

type RedisClass = { prototype: { sendCommand: Method<Redis> } };

const driver = new Driver('ioredis', endingOf);
const hostInstrumentation = new HostInstrumentation('ioredis');
const connectionOf = companionOf((_: Redis) => new RedisConnection('ioredis'));

export function patchRedis(exports: RedisClass | { default: RedisClass }): void {
  const { prototype } = 'default' in exports ? exports.default : exports;
  wrap(prototype, 'sendCommand', governCommand);
  // The application's instrumentation makes a span for a connect, which the next command must not take for its own.
  watch('ioredis', prototype, 'connect', () => hostInstrumentation.takeSpan());
  watch('ioredis', prototype, 'setStatus', (redis: Redis, [next]) => {
    if (next !== 'close') return;
    if (redis.status === 'ready') connectionOf(redis).transactionEnded();
    else connectionOf(redis).connectFailed();
  });
}

function governCommand(sendCommand: Method<Redis>): Method<Redis> {
  return function (...args) {
    const command = args[0] as Command;
    const hostSpan = hostInstrumentation.takeSpan();
    const operation = contain('ioredis', () => begin(this, command, Boolean(args[1])));
    if (!operation) return sendCommand.apply(this, args);
    operation.trace(hostSpan);

    const { resolve, reject } = command;
    const offline = this.status === 'ready' ? undefined : connectionOf(this).offline;
    let answer: Callback | undefined;
    /** A denial or a timeout of ours. */
    let ownError: unknown;
    const settle: Callback = (error, value) => {
      // A command that timed out is still queued. Any other has left the client, and is given its own methods back:
      // ioredis keeps it in memory until a full collection, and a cluster may resend it, as a new attempt.
      if (!error || contain('ioredis', () => endingOf(error).outcome.kind) !== 'timeout') {
        command.resolve = resolve;
        command.reject = reject;
        if (error) command[SEEN] = operation.frame;
      }
      if (error) reject.call(command, error);
      else resolve.call(command, value);
    };
    intercept(command, (error, value) =>
      error && error === ownError ? settle(error) : answer?.(error, value),
    );
    driver.carryOut(operation, {
      settlesPromise: true,
      callback: (error, value) => {
        if (answer && !operation.isTimedOut) return settle(error, value);
        // The application's instrumentation has wrapped `reject` by now, and so hears of this as of any other error.
        ownError = error;
        command.reject(error);
      },
      send: (given) => {
        answer = given;
        offline?.add(operation);
        return sendCommand.apply(this, args);
      },
      settled: offline && (() => offline.delete(operation)),
      timedOut: () => {
        offline?.delete(operation);
        unqueue(this.offlineQueue, command);
      },
    });
    return command.promise;
  };
}

function begin(redis: Redis, command: Command, isBatched: boolean): Operation | undefined {
  const seen = command[SEEN];
  // A client that has ended refuses every command by itself.
  if (seen === true || redis.status === 'end') return undefined;
  command[SEEN] = true;
  const { options } = redis;
  const host = String(options.path || (options.sentinels && options.name) || options.host);
  const at = { host, port: options.port, database: String(options.db ?? 0) };
  const { name } = command;
  // ioredis rewrites a script's first argument as it sends it.
  const args = name === 'evalsha' ? [...command.args] : command.args;
  // An automatic pipeline mixes many requests' commands, and is sent in the frame of just one.
  const frame = isBatched && options.enableAutoPipelining ? {} : (seen ?? currentFrame());
  return connectionOf(redis).begin(at, { name, args, isBatched }, frame);
}

/** Nobody waits for the command any more, so it should not be among those that flood a server as it returns. */
function unqueue(queue: Queue, command: Command): void {
  for (let index = 0; index < queue.length; index++)
    if (queue.peekAt(index)?.command === command) return void queue.removeOne(index);
}
