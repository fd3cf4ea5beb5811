// node-redis: a pool, a cluster and a sentinel all send through a plain client. Its diagnostics channel cannot
// deny a command, so the client's methods are patched.
import { wrap } from '../../wrap.js';
import {
  type Command,
  type CommandOptions,
  governCommand,
  governConnect,
  type NodeRedisMethod,
} from './client.js';

type Attach = (config: { BaseClass: { name: string }; commands: object; executor: NodeRedisMethod }) => void;

const EXEC: Command = { name: 'exec', args: [] };
const PIPELINE: Command = { name: 'pipeline', args: [] };

/** The methods by which commands leave. */
const SENDERS: Record<string, (args: unknown[]) => Command> = {
  sendCommand: ([words, options]) => {
    // A script's first two words are rewritten in place when the server does not know it.
    const [name, ...args] = words as unknown[];
    return {
      name: String(name).toLowerCase(),
      args,
      options: options as CommandOptions,
      hasActiveSpan: true,
    };
  },
  _executeMulti: () => EXEC,
  _executePipeline: () => PIPELINE,
  // The rest are version 4's.
  commandsExecutor: namedCommand,
  multiExecutor: (args) => (args.some((each) => typeof each === 'symbol') ? EXEC : PIPELINE),
  executeScript: ([script, args, options]) => ({
    name: 'evalsha',
    args: [(script as { SHA1: string }).SHA1, args],
    options: options as CommandOptions,
  }),
};

/** Version 4's definitions of Redis's own commands, each with the first of its names, such as `CLIENT_ID`. */
const names = new WeakMap<object, string>();

export function patchClient(exports: {
  default: { prototype: Record<string, NodeRedisMethod | undefined> };
}): void {
  const { prototype } = exports.default;
  for (const [name, commandOf] of Object.entries(SENDERS))
    wrap(prototype, name, (method) => governCommand(method, commandOf));
  wrap(prototype, 'connect', governConnect);
}

/** Version 4 binds its commands to their executor while the client's file loads, before that can be patched. */
export function patchCommander(commander: Record<string, Attach | undefined>): void {
  // The second is its name in 4.0.
  for (const method of ['attachCommands', 'extendWithCommands'])
    wrap(commander, method, (attach) => (config) => {
      if (config.BaseClass.name !== 'RedisClient') return attach(config);
      for (const [name, definition] of Object.entries(config.commands).reverse()) names.set(definition, name);
      return attach({ ...config, executor: governCommand(config.executor, namedCommand) });
    });
}

/** In version 4 a command's options come first among its arguments, and are marked with a symbol. */
function namedCommand(executorArgs: unknown[]): Command {
  const [definition, args] = executorArgs as [{ transformArguments: unknown }, unknown[]];
  const hasOptions = Object.getOwnPropertySymbols(Object(args[0])).length > 0;
  const name = names.get(definition);
  return {
    name: name?.replace(/_.*/, '').toLowerCase() ?? 'module',
    // Commands that share a first word, and those of modules, are told apart by the last item.
    args: [...args.slice(hasOptions ? 1 : 0), name ?? String(definition.transformArguments)],
    options: hasOptions ? (args[0] as CommandOptions) : undefined,
  };
}
