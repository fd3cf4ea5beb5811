/** Readers for the flag values that several commands share. */
import { InvalidArgumentError } from 'commander';
import { nearest } from '../conventions/nearest.js';

export function parseSeed(text: string): number {
  if (/^\d{1,9}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number of up to nine digits.');
}

/** Takes one of the words, in any letter case. `advice` is for a value that is near none of them. */
export function oneOf<Word extends string>(
  words: readonly Word[],
  advice = `Use one of: ${words.join(', ')}.`,
) {
  return (text: string): Word => {
    const word = words.find((word) => word === text.trim().toLowerCase());
    if (word) return word;
    const meant = nearest(text, words);
    throw new InvalidArgumentError(meant ? `Did you mean "${meant}"?` : advice);
  };
}

export const COLLECTOR_OPTION = [
  '--collector <url>',
  "the collector's address (default: STORMGAUGE_CONTROL_URL, or http://127.0.0.1:4318)",
] as const;

export function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('Give a number up to 65535, or 0 for any free port.');
}
