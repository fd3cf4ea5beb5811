/** Keeps a second collector out of a data folder. SQLite's lock does it, since it dies with its process. */
import { accessSync, constants, mkdirSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'libsql';
import { SetupError } from '../setup-error.js';

export class FolderInUseError extends SetupError {}

/**
 * Returns the function that unlocks. A full disk throws a plain error and not a `SetupError`, since it may be
 * temporary.
 */
export function lockFolder(folder: string): () => void {
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    accessSync(folder, constants.W_OK);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOSPC' || code === 'EDQUOT') throw error;
    throw new SetupError(
      `Cannot keep data in ${folder} (${code}). Give --data a folder that can be written.`,
    );
  }
  const path = join(folder, 'collector.lock');
  if (statSync(path, { throwIfNoEntry: false })?.size) truncateSync(path);
  const lock = new Sqlite(path);
  try {
    lock.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
  } catch (error) {
    lock.close();
    if (!/locked/.test(String(error))) throw error;
    throw new FolderInUseError(
      `Another collector is using ${folder}. Stop it, or give --data another folder.`,
    );
  }
  return () => lock.close();
}
