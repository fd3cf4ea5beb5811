/** Readers for the flag values that several commands share. */
import { InvalidArgumentError } from 'commander';
import { nearest } from '../conventions/nearest.js';

/** `advice` is the error for anything else. */
export function wholeNumber(max: number, advice: string) {
  return (text: string): number => {
    if (/^\d+$/.test(text) && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(advice);
  };
}

export const parseSeed = wholeNumber(999_999_999, 'Give a whole number of up to nine digits.');
export const parsePort = wholeNumber(65_535, 'Give a number up to 65535, or 0 for any free port.');

/** Refuses a blank value, which is what an unset shell variable gives. */
export function notBlank(advice: string, read = (text: string) => text) {
  return (text: string): string => {
    if (text.trim()) return read(text);
    throw new InvalidArgumentError(advice);
  };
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
