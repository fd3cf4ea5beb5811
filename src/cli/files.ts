/** The files that commands read settings from and write reports to, with errors fit to print. */
import * as fs from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import { nearest } from '../conventions/nearest.js';
import { decodeText } from '../conventions/text.js';
import { UsageError } from '../conventions/usage-error.js';

const MAX_SETTINGS_BYTES = 1 << 20;

export function readSettingsFile<T>(path: string, parse: (text: string, fileName: string) => T): T {
  let text: string;
  try {
    const entry = fs.statSync(path);
    if (entry.isDirectory()) throw new UsageError(`${path}: it is a folder. Name a YAML or JSON file.`);
    if (entry.size > MAX_SETTINGS_BYTES) throw new UsageError(`${path}: it is over the limit of 1 MiB.`);
    text = decodeText(fs.readFileSync(path));
  } catch (error) {
    throw unreadable(path, error);
  }
  return parse(text, path);
}

/**
 * Turns a file system error into a message, with a suggestion if the name looks mistyped. Other errors are
 * returned unchanged.
 */
export function unreadable(path: string, error: unknown): unknown {
  const cause = causeOf(error);
  if (!cause) return error;
  const meant = fs.existsSync(path) ? undefined : nearest(basename(path), namesIn(dirname(path)));
  const hint = meant && meant !== basename(path) ? ` Did you mean "${join(dirname(path), meant)}"?` : '';
  return new UsageError(`${path}: ${cause}.${hint}`);
}

function causeOf(error: unknown): string | undefined {
  return getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1];
}

function namesIn(folder: string): string[] {
  try {
    return fs.readdirSync(folder);
  } catch {
    return [];
  }
}

/** Checks the path now, before a run that is costly to repeat, and returns the function that writes to it. */
export function reportWriter(path: string, inputs: (string | undefined)[]): (page: string) => void {
  const attempt = (act: () => void) => {
    try {
      act();
    } catch (error) {
      throw new UsageError(
        `${path}: cannot write the report: ${causeOf(error) ?? (error as Error).message}.`,
      );
    }
  };
  attempt(() => {
    if (path === '') throw new Error('--html needs the name of a file');
    const existing = fs.statSync(path, { throwIfNoEntry: false });
    if (existing?.isDirectory()) throw new Error('it is a folder');
    if (inputs.some((input) => input && resolve(input) === resolve(path)))
      throw new Error('it is one of the input files');
    fs.accessSync(existing ? path : dirname(path), fs.constants.W_OK);
  });
  return (page) => {
    attempt(() => fs.writeFileSync(path, page));
    process.stderr.write(`Report written to ${path}\n`);
  };
}
