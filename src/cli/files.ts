/** The files that commands read settings from and write reports to, with errors fit to print. */
import { accessSync, constants, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { SettingsError } from '../conventions/settings-file.js';
import { UsageError } from './failure.js';

const MAX_SETTINGS_BYTES = 1 << 20;

export function readSettingsFile<T>(path: string, parse: (text: string, fileName: string) => T): T {
  let text: string;
  try {
    if (statSync(path).size > MAX_SETTINGS_BYTES) throw new Error('it is over the limit of 1 MiB');
    text = new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    throw new UsageError(`Cannot read ${path}: ${(error as Error).message}`);
  }
  try {
    return parse(text, path);
  } catch (error) {
    throw error instanceof SettingsError ? new UsageError(error.message) : error;
  }
}

/** Checks the path now, before a run that is costly to repeat, and returns the function that writes to it. */
export function reportWriter(path: string, inputs: (string | undefined)[]): (page: string) => void {
  const attempt = (act: () => void) => {
    try {
      act();
    } catch (error) {
      throw new UsageError(`Cannot write the report to ${path}: ${(error as Error).message}`);
    }
  };
  attempt(() => {
    const existing = statSync(path, { throwIfNoEntry: false });
    if (existing?.isDirectory()) throw new Error('it is a folder');
    if (inputs.some((input) => input && resolve(input) === resolve(path)))
      throw new Error('it is one of the input files');
    accessSync(existing ? path : dirname(path), constants.W_OK);
  });
  return (page) => attempt(() => writeFileSync(path, page));
}
