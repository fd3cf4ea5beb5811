const ENTRIES = 2048;
const MAX_WORDS = 16;

/**
 * Remembers a function of short UTF-8 strings by their bytes, so that a key or value that was seen before
 * makes no string. Each string has one place, and takes it from whatever was there: the size is fixed.
 */
export class ByteCache<T> {
  private readonly lengths = new Int32Array(ENTRIES).fill(-1);
  private readonly words = new Int32Array(ENTRIES * MAX_WORDS);
  private readonly values = new Array<T | undefined>(ENTRIES).fill(undefined);

  constructor(private readonly compute: (text: string) => T) {}

  get(bytes: Buffer, view: DataView, from: number, to: number): T {
    const length = to - from;
    if (length > MAX_WORDS * 4) return this.compute(bytes.toString('utf8', from, to));
    // The last word overlaps the one before it, unless the string is shorter than a word.
    let last = 0;
    if (length >= 4) last = view.getInt32(to - 4, true);
    else for (let at = from; at < to; at++) last = (last << 8) | (bytes[at] as number);
    let hash = Math.imul(last ^ length, 0x9e3779b1);
    for (let at = from; at < to - 4; at += 4)
      hash = Math.imul(hash ^ (hash >>> 15) ^ view.getInt32(at, true), 0x9e3779b1);

    const { words } = this;
    const entry = hash >>> 21;
    const base = entry * MAX_WORDS;
    let same = this.lengths[entry] === length && words[base] === last;
    for (let at = from, word = base + 1; same && at < to - 4; at += 4)
      same = words[word++] === view.getInt32(at, true);
    if (same) return this.values[entry] as T;

    const value = this.compute(bytes.toString('utf8', from, to));
    this.lengths[entry] = length;
    words[base] = last;
    for (let at = from, word = base + 1; at < to - 4; at += 4) words[word++] = view.getInt32(at, true);
    this.values[entry] = value;
    return value;
  }
}
