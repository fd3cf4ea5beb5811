// Programs that take long to install or compile are kept outside the repository, between runs.
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';

const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'stormgauge-interop');

/** Gives the program's output, which a failure's message holds too. */
export async function run(file, args, options = {}) {
  const { stdout } = await promisify(execFile)(file, args, { maxBuffer: 2 ** 26, ...options }).catch(
    (error) => {
      throw new Error(`${error.message}\n${error.stdout}`);
    },
  );
  return stdout;
}

/**
 * A copy of the folder `source` in which `build` has run. It is built again when a file of the source changes,
 * or only when one of `inputs` does, if they are given. Only one test file may build each source.
 */
export async function built(source, build, inputs = filesIn(source)) {
  const hash = createHash('sha256');
  for (const file of inputs) hash.update(file).update(readFileSync(join(source, file)));
  const folder = join(CACHE, `${basename(source)}-${hash.digest('hex').slice(0, 12)}`);
  const marker = join(folder, '.built');
  const isBuilt = existsSync(marker);
  if (!isBuilt) rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  cpSync(source, folder, { recursive: true });
  if (!isBuilt) await build(folder);
  writeFileSync(marker, '');
  return folder;
}

function filesIn(folder) {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name).slice(folder.length + 1))
    .sort();
}
