/** Turns the paths that the user gave into a list of things to read. */
import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { UsageError } from '../../conventions/usage-error.js';
import { unreadable } from '../files.js';

interface Input {
  name: string;
  /** NaN for a pipe. */
  bytes: number;
  /** A file in a folder is skipped if it holds no traces. For a file that the user named, that is an error. */
  foundInFolder: boolean;
  open(): Readable;
}

/** With no path, `command` reads standard input, unless that is a terminal. */
export function orStandardInput(paths: string[], command: string): string[] {
  if (paths.length > 0) return paths;
  if (!process.stdin.isTTY) return ['-'];
  throw new UsageError(`Name a trace file or a folder, as in: stormgauge ${command} traces.jsonl`);
}

export async function listInputs(paths: string[]): Promise<Input[]> {
  const inputs: Input[] = [];
  // Symbolic links may lead to one file twice, or round in a circle.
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
        const bytes = entry.isFile() ? Number(entry.size) : Number.NaN;
        inputs.push({ name: path, bytes, foundInFolder, open });
      }
    } catch (error) {
      throw unreadable(path, error);
    }
  }
  for (const path of new Set(paths)) {
    if (path !== '-') await add(path, false);
    else
      inputs.push({
        name: 'standard input',
        bytes: Number.NaN,
        foundInFolder: false,
        open: () => process.stdin,
      });
  }
  return inputs;
}
