const MAX_ENTRIES = 4096;
const MAX_KEY_LENGTH = 256;

/** Remembers a pure function of a string. A flood of distinct strings costs time, never memory. */
export function memo<T>(compute: (text: string) => T): (text: string) => T {
  const known = new Map<string, T>();
  return (text) => {
    let value = known.get(text);
    if (value !== undefined) return value;
    value = compute(text);
    if (text.length > MAX_KEY_LENGTH) return value;
    if (known.size === MAX_ENTRIES) known.clear();
    known.set(text, value);
    return value;
  };
}
