const MAX_ENTRIES = 4096;
const MAX_KEY_LENGTH = 256;

/** Remembers a pure function of a string. A flood of distinct strings costs time, never memory. */
export function memo<T>(compute: (text: string) => T): (text: string) => T {
  const known = new Map<string, T>();
  let latestText: string | undefined;
  let latest: T;
  return (text) => {
    if (text === latestText) return latest;
    let value = known.get(text);
    if (value === undefined) {
      value = compute(text);
      if (text.length > MAX_KEY_LENGTH) return value;
      if (known.size === MAX_ENTRIES) known.clear();
      known.set(text, value);
    }
    latestText = text;
    latest = value;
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
