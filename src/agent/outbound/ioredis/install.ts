// ioredis: every command passes through `sendCommand`, a cluster's and a sentinel's too. None is ever sent twice.
import { beforeCall } from '../../before-call.js';
import { contain } from '../../faults.js';
import { currentFrame } from '../../frame.js';
import { whenLoaded } from '../../package-hook.js';
import { HostInstrumentation } from '../../telemetry/host-instrumentation.js';
import { beginOperation, type Operation } from '../operation.js';
import { digestOf } from '../variant.js';
import { endingOf } from './ending.js';

interface Command {
  readonly name: string;
  readonly args: readonly unknown[];
  readonly promise: Promise<unknown>;
  resolve(value: unknown): unknown;
  reject(error: Error): unknown;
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
  connect(...args: unknown[]): unknown;
  sendCommand(command: Command, pipeline?: unknown, ...rest: unknown[]): unknown;
}

interface CommandTable {
  exists(name: string): boolean;
  hasFlag(name: string, flag: string): boolean;
}

const words = (list: string) => new Set(list.split(/\s+/));
/** ioredis sends these itself to set a connection up or keep it alive. They are not calls. */
const HOUSEKEEPING = words('auth hello select client info readonly readwrite cluster asking sentinel quit');
/** These change the connection's state, or wait by design. */
const MUST_PROCEED =
  words(`multi exec discard watch unwatch reset monitor script subscribe psubscribe ssubscribe
  unsubscribe punsubscribe sunsubscribe blpop brpop brpoplpush blmove blmpop bzpopmin bzpopmax bzmpop xread
  xreadgroup wait waitaof`);
const OPENS_TRANSACTION = words('multi watch');
const ENDS_TRANSACTION = words('exec discard reset');

const hostInstrumentation = new HostInstrumentation('ioredis');
/** A command that waited for a connection passes through again. */
const seen = new WeakSet<Command>();
/** The command that opened each connection's transaction. */
const transactions = new WeakMap<Redis, string>();
let commandTable: CommandTable | undefined;

export function installIoredis(): void {
  hostInstrumentation.watch();
  whenLoaded<CommandTable>('@ioredis/commands/built/index.js', (table) => {
    commandTable = table;
  });
  // The second is where version 4 keeps it.
  for (const file of ['ioredis/built/Redis.js', 'ioredis/built/redis/index.js'])
    whenLoaded<{ default: { prototype: Redis } }>(file, (module) => patch(module.default.prototype));
}

function patch(prototype: Redis): void {
  const { connect, sendCommand } = prototype;
  prototype.connect = function (...args) {
    hostInstrumentation.takeSpan();
    return connect.apply(this, args);
  };
  prototype.sendCommand = function (...args) {
    const [command, pipeline] = args;
    const hostSpan = hostInstrumentation.takeSpan();
    const operation = contain('ioredis', () => begin(this, command, Boolean(pipeline)));
    if (!operation) return sendCommand.apply(this, args);
    operation.trace(hostSpan, () => {
      const name = command.name.toUpperCase();
      const namespace = String(this.options.db ?? 0);
      return {
        name,
        attributes: { 'db.system.name': 'redis', 'db.namespace': namespace, 'db.operation.name': name },
      };
    });
    contain('ioredis', () => follow(this, command, operation));
    return operation.tried.denial ? command.promise : sendCommand.apply(this, args);
  };
}

function begin(redis: Redis, command: Command, isPipelined: boolean): Operation | undefined {
  if (seen.has(command)) return undefined;
  seen.add(command);
  const name = command.name.toLowerCase();
  const isInTransaction = followTransaction(redis, name);
  // A client that has ended refuses every command by itself.
  if (HOUSEKEEPING.has(name) || redis.status === 'end') return undefined;

  const { options } = redis;
  const host = options.path || (options.sentinels && options.name) || options.host;
  const { port } = options;
  const mustProceed = MUST_PROCEED.has(name);
  const frame = currentFrame();
  // An automatic pipeline mixes many requests' commands, and is sent in the frame of just one.
  const isShared = isPipelined && options.enableAutoPipelining;
  // ioredis rewrites a script's first argument as it sends it.
  const args = name === 'evalsha' ? [...command.args] : command.args;
  return beginOperation(
    {
      host: String(host),
      port,
      path: '',
      route: name,
      identity: mustProceed ? undefined : `${host}:${port}/${options.db} ${name}`,
      variant: () => digestOf(args),
      write: !(commandTable?.exists(name) && commandTable.hasFlag(name, 'readonly')),
      // A pipeline is written only when all its commands are in, so one that is held back would stall the rest.
      exempt: mustProceed || isPipelined || isInTransaction,
    },
    isShared ? {} : frame,
  );
}

/** Whether the command is sent inside a transaction. */
function followTransaction(redis: Redis, name: string): boolean {
  const openedBy = transactions.get(redis);
  if (OPENS_TRANSACTION.has(name) && openedBy !== 'multi') transactions.set(redis, name);
  else if (ENDS_TRANSACTION.has(name) || (name === 'unwatch' && openedBy === 'watch'))
    transactions.delete(redis);
  return openedBy !== undefined;
}

function follow(redis: Redis, command: Command, operation: Operation): void {
  operation.whenStopped((error) => {
    if (operation.isTimedOut) contain('ioredis', () => unqueue(redis.offlineQueue, command));
    command.reject(error);
  });
  beforeCall('ioredis', command, 'resolve', () => operation.end(() => endingOf(undefined)));
  beforeCall('ioredis', command, 'reject', ([error]) => operation.end(() => endingOf(error as Error)));
}

/** Nobody waits for the command any more, so it should not be among those that flood a server as it returns. */
function unqueue(queue: Queue, command: Command): void {
  for (let index = 0; index < queue.length; index++)
    if (queue.peekAt(index)?.command === command) return void queue.removeOne(index);
}
