// Where a service's keys begin in a Redis that it may share with other services.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { serviceName } from '../telemetry/service.js';

export interface RedisPrefix {
  readonly current: string;
  /** Where format version 1 put the same keys. They are read until they expire, and never written. */
  readonly former?: string | undefined;
}

/** The prefix holds the service's name. All unnamed services are `unknown_service`, so their package's name is used. */
export function defaultPrefix(former: string): RedisPrefix {
  const name = serviceName();
  const current = `stormgauge:${(name.startsWith('unknown_service') && packageName()) || name}:`;
  return { current, former: former === current ? undefined : former };
}

/** The name in the nearest package.json above the program, which is the same on every instance. */
function packageName(): string | undefined {
  const program = process.argv[1];
  // An installed program, such as a process manager's wrapper, is not the service.
  let folder = program && !program.includes('node_modules') ? resolve(program) : process.cwd();
  for (; ; folder = dirname(folder)) {
    const path = join(folder, 'package.json');
    const name = existsSync(path) && JSON.parse(new TextDecoder().decode(readFileSync(path))).name;
    if (name || folder === dirname(folder)) return name || undefined;
  }
}
