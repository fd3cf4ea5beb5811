const MAX_ENTRIES = 4096;
const MAX_KEY_LENGTH = 256;

const RECENT = 128;

/** Remembers a pure function of a string. A flood of distinct strings costs time, never memory. */
export function memo<T>(compute: (text: string) => T): (text: string) => T {
  const known = new Map<string, T>();
  // A `Map` must hash the whole of each string that `JSON.parse` has just made. These are found by three characters.
  const recentTexts: string[] = new Array(RECENT).fill('');
  const recent: T[] = new Array(RECENT).fill(compute(''));
  return (text) => {
    const { length } = text;
    if (length > MAX_KEY_LENGTH) return compute(text);
    const at =
      length &&
      (length * 31 +
        text.charCodeAt(0) * 7 +
        text.charCodeAt(length >> 1) * 3 +
        text.charCodeAt(length - 1)) %
        RECENT;
    if (recentTexts[at] === text) return recent[at] as T;
    let value = known.get(text);
    if (value === undefined) {
      value = compute(text);
      if (known.size === MAX_ENTRIES) known.clear();
      known.set(text, value);
    }
    recentTexts[at] = text;
    recent[at] = value;
    return value;
  };
}

/** The same for a function of two strings, under one bound for all the pairs. */
export function memoPair<T>(
  compute: (first: string, second: string) => T,
): (first: string, second: string) => T {
  const known = new Map<string, Map<string, T>>();
  let entries = 0;
  return (first, second) => {
    let value = known.get(first)?.get(second);
    if (value !== undefined) return value;
    value = compute(first, second);
    if (first.length + second.length > MAX_KEY_LENGTH) return value;
    if (++entries % MAX_ENTRIES === 0) known.clear();
    known.set(first, (known.get(first) ?? new Map<string, T>()).set(second, value));
    return value;
  };
}
