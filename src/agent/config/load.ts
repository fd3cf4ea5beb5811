// Applies the environment and the configuration file, and follows edits to the file. It is read again by
// name on a timer, because watchers lose a file that an editor renames or that Kubernetes swaps by symlink.
import { readFile, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { decodeText } from '../../conventions/text.js';
import { contain } from '../faults.js';
import { messageOf, say } from '../warn.js';
import type * as Parse from './parse.js';
import type * as Salvage from './salvage.js';
import { applySettings, defaultSettings, MODES, type Mode, settings } from './settings.js';

const READ_EVERY_MS = 1000;

export interface FileStatus {
  readonly path: string;
  /** Why the file as it now stands is not in force. */
  error?: string | undefined;
}

let status: FileStatus | undefined;
let modeFault: string | undefined;

export function fileStatus(): FileStatus | undefined {
  return status;
}

/** One line for each mistake in the environment, and in the file as it now stands. */
export function configurationFaults(): string[] {
  return [...(modeFault ? [modeFault] : []), ...(status?.error?.split('\n') ?? [])];
}

function modeFromEnvironment(): Mode {
  const written = process.env.STORMGAUGE_MODE?.trim().toLowerCase() || 'observe';
  const mode = MODES.find((each) => each === written);
  modeFault = mode ? undefined : `STORMGAUGE_MODE is "${written}"; use off, observe or protect.`;
  if (modeFault) say(`${modeFault} Running under observe.`);
  return mode ?? 'observe';
}

export function loadSettings(): void {
  const mode = modeFromEnvironment();
  const name = process.env.STORMGAUGE_CONFIG?.trim();
  if (!name || mode === 'off') {
    applySettings(defaultSettings(mode));
    return;
  }
  const file: FileStatus = { path: resolve(name) };
  status = file;
  let hasBeenValid = false;

  function apply(content: Buffer | Error): void {
    try {
      if (content instanceof Error) throw new Error(`cannot read STORMGAUGE_CONFIG: ${content.message}`);
      const { parseAgentSettings } = require('./parse.js') as typeof Parse;
      applySettings(parseAgentSettings(decodeText(content), file.path, mode));
      file.error = undefined;
      hasBeenValid = true;
    } catch (error) {
      file.error = messageOf(error);
      say(`${file.error}\n${hasBeenValid ? 'The last good settings stay in force.' : salvage(error, mode)}`);
    }
  }

  let applied = readNow(file.path);
  apply(applied);
  let seen = applied;
  function follow(content: Buffer | Error): void {
    // A half-written file may be valid too, so a change is applied only once two reads in a row agree.
    const isSettled = same(content, seen);
    seen = content;
    if (!isSettled || same(content, applied)) return;
    applied = content;
    apply(content);
    if (!file.error) say(`reloaded ${file.path}; the mode is ${settings().mode}.`);
  }
  // With a callback, since loading `node:fs/promises` would add to every start-up.
  setInterval(() => readFile(file.path, (error, content) => follow(error ?? content)), READ_EVERY_MS).unref();
}

/** Applies what can be saved of a faulty file, and returns a sentence that says what is now in force. */
function salvage(error: unknown, mode: Mode): string {
  const saved = contain('config', () =>
    (require('./salvage.js') as typeof Salvage).salvageSettings(error, mode),
  );
  applySettings(saved ?? defaultSettings('observe'));
  return saved
    ? 'The rest of the file is in force. A dependency with a mistake runs under observe until it is mended.'
    : 'Running under observe with default settings until the file is mended.';
}

function readNow(path: string): Buffer | Error {
  try {
    return readFileSync(path);
  } catch (error) {
    return error as Error;
  }
}

function same(a: Buffer | Error, b: Buffer | Error): boolean {
  return a instanceof Error || b instanceof Error ? a instanceof Error && b instanceof Error : a.equals(b);
}
