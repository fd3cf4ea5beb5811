import { accessSync, constants, existsSync, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';

// Debian keeps the PostgreSQL server off the path.
const POSTGRES = '/usr/lib/postgresql';
/** Where install-servers.sh puts what Debian does not package. */
export const SERVERS =
  process.env.STORMGAUGE_TEST_SERVERS ??
  join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'stormgauge-test-servers');
const folders = [
  ...(process.env.PATH ?? '').split(delimiter),
  ...(existsSync(POSTGRES) ? readdirSync(POSTGRES).map((version) => join(POSTGRES, version, 'bin')) : []),
  '/usr/sbin',
  join(SERVERS, 'mongodb/bin'),
];

function isExecutable(path) {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/**
 * The path of the first of these programs that is installed, for `describe.skipIf(!path)`.
 * Under `CI=true` a missing program fails the test file.
 */
export function findProgram(...names) {
  const path = names.flatMap((name) => folders.map((folder) => join(folder, name))).find(isExecutable);
  return path ?? missing(names[0]);
}

export function missing(name) {
  if (process.env.CI === 'true') throw new Error(`${name} is not installed, and CI=true needs it.`);
  console.warn(`Skipping the tests that need ${name}: it is not installed.`);
  return undefined;
}
