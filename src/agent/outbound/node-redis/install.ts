// node-redis: a pool, a cluster and a sentinel all send through a plain client. Its diagnostics channel cannot
// delay or refuse a command, so the client's methods are patched.
import { hostSpan } from '../../telemetry/host.js';
import { type Command, type CommandOptions, connectionOf, governed, type Method } from './client.js';

type Methods = Record<string, Method | undefined>;

interface Commander {
  attachCommands?(config: { BaseClass: { name: string }; executor: Method }): void;
}

const EXEC: Command = { name: 'exec', args: [] };
const PIPELINE: Command = { name: 'pipeline', args: [] };

/** The methods by which commands leave. */
const SENDERS: Record<string, (args: unknown[]) => Command> = {
  sendCommand: ([words, options]) => {
    // A script's first two words are rewritten in place when the server does not know it.
    const [name, ...args] = words as unknown[];
    return { name: String(name).toLowerCase(), args, options: options as CommandOptions, hostSpan };
  },
  _executeMulti: () => EXEC,
  _executePipeline: () => PIPELINE,
  // The rest are version 4's.
  commandsExecutor: namedCommand,
  multiExecutor: ([, , chainId]) => (chainId ? EXEC : PIPELINE),
  executeScript: ([script, args, options]) => ({
    name: 'evalsha',
    args: [(script as { SHA1: string }).SHA1, args],
    options: options as CommandOptions,
  }),
};

/** These reach the connection by ways of their own, and must not overtake a held command. */
const BYPASSING =
  'close destroy disconnect QUIT reset MONITOR SELECT SUBSCRIBE PSUBSCRIBE SSUBSCRIBE executeFunction';

export function patchClient({ default: { prototype } }: { default: { prototype: Methods } }): void {
  for (const [name, commandOf] of Object.entries(SENDERS)) {
    const method = prototype[name];
    if (method) prototype[name] = governed(method, commandOf);
  }
  for (const name of BYPASSING.split(' ')) {
    const method = prototype[name];
    if (!method) continue;
    prototype[name] = function (...args) {
      connectionOf(this).releaseHeld();
      return method.apply(this, args);
    };
  }
}

/** Version 4 binds its commands to their executor while the client's file loads, before that can be patched. */
export function patchCommander(commander: Commander): void {
  const { attachCommands } = commander;
  if (!attachCommands) return;
  commander.attachCommands = (config) =>
    attachCommands(
      config.BaseClass.name === 'RedisClient'
        ? { ...config, executor: governed(config.executor, namedCommand) }
        : config,
    );
}

/** In version 4 a command's options come first among its arguments, and are marked with a symbol. */
function namedCommand([, given, name]: unknown[]): Command {
  const args = given as unknown[];
  const hasOptions = Object.getOwnPropertySymbols(Object(args[0])).length > 0;
  return {
    name: String(name).toLowerCase(),
    args: hasOptions ? args.slice(1) : args,
    options: hasOptions ? (args[0] as CommandOptions) : undefined,
  };
}
