// The agent's only voice in its host's logs. Each subject is raised once, so that a lasting trouble costs one line.
import { writeSync } from 'node:fs';

/** By subject. */
export const raised = new Map<string, string>();

/** Writes to the descriptor, since a closed pipe would make `process.stderr` throw in the host. */
export function say(message: string): void {
  try {
    writeSync(2, `stormgauge: ${message.replace(/[^\P{Cc}\n]/gu, ' ')}\n`);
  } catch {
    // There is nowhere left to report this.
  }
}

export function warnOnce(subject: string, message: string): void {
  if (raised.has(subject)) return;
  raised.set(subject, message);
  say(message);
}

export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  // A connection that fails on every address of a name is an AggregateError with no message.
  return error.message || (error as NodeJS.ErrnoException).code || error.name;
}
