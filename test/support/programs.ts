import { accessSync, constants, existsSync, readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';

// Debian keeps the PostgreSQL server off the path.
const POSTGRES = '/usr/lib/postgresql';
const folders = [
  ...(process.env.PATH ?? '').split(delimiter),
  ...(existsSync(POSTGRES) ? readdirSync(POSTGRES).map((version) => join(POSTGRES, version, 'bin')) : []),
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
  if (path) return path;
  if (process.env.CI === 'true') throw new Error(`${names[0]} is not installed, and CI=true needs it.`);
  console.warn(`Skipping the tests that need ${names[0]}: it is not installed.`);
  return undefined;
}
