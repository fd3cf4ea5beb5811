/** Turns the paths that the user gave into a list of things to read. */
import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { unreadable } from '../files.js';

interface Input {
  name: string;
  /** Null for a pipe. */
  bytes: number | null;
  /** A folder may hold other things beside its traces. A file that was named must be traces. */
  foundInFolder: boolean;
  open(): Readable;
}

export async function listInputs(paths: string[]): Promise<Input[]> {
  const inputs: Input[] = [];
  /** Links may lead to one file twice, or round in a circle. */
  const seen = new Set<string>();
  async function add(path: string, foundInFolder: boolean): Promise<void> {
    try {
      const entry = await stat(path, { bigint: true });
      const identity = `${entry.dev}:${entry.ino}`;
      if (seen.has(identity)) return;
      seen.add(identity);
      if (entry.isDirectory()) {
        const names = (await readdir(path)).filter((name) => !name.startsWith('.')).sort();
        for (const name of names) await add(join(path, name), true);
      } else if (entry.isFile() || !foundInFolder) {
        const open = () => createReadStream(path, { highWaterMark: 2 ** 20 });
        inputs.push({
          name: path,
          bytes: entry.isFile() ? Number(entry.size) : null,
          foundInFolder,
          open,
        });
      }
    } catch (error) {
      throw unreadable(path, error);
    }
  }
  for (const path of new Set(paths)) {
    if (path !== '-') await add(path, false);
    else
      inputs.push({ name: 'standard input', bytes: null, foundInFolder: false, open: () => process.stdin });
  }
  return inputs;
}
