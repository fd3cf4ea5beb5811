import { distance } from 'fastest-levenshtein';

/** The word that was probably meant, if any is near enough to be a slip of the fingers. */
export function nearest(written: string, words: readonly string[]): string | undefined {
  const gap = (word: string) => distance(written.toLowerCase(), word.toLowerCase());
  const [best] = words.toSorted((a, b) => gap(a) - gap(b));
  if (best === undefined) return undefined;
  return gap(best) <= Math.max(Math.min(2, written.length / 2), best.length / 3) ? best : undefined;
}
