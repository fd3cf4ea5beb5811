/** Turns the paths that the user gave into a list of things to read. */
import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { getSystemErrorMap } from 'node:util';
import { DecodeError } from '../../traces/batch.js';
import { UsageError } from '../failure.js';
import { inert } from './phrases.js';

export interface Input {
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
          name: inert(path),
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

/** Names the file in a fault of the input or of the file system. Any other error is given back as it is. */
export function unreadable(name: string, error: unknown): unknown {
  const cause =
    error instanceof DecodeError
      ? error.message
      : getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1];
  return cause ? new UsageError(`${inert(name)}: ${cause}`) : error;
}
