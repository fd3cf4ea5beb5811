const ENTRY_BITS = 11;
const MAX_BYTES = 68;
/** An entry is a string's length and then its bytes as 32-bit words: the first four, the last four, and the rest. */
const WORDS = 1 + MAX_BYTES / 4;

/**
 * Remembers a function of short UTF-8 strings by their bytes, so that a key or value that was seen before makes no
 * string. The cache is direct-mapped: each string hashes to one entry, and evicts whatever was there.
 */
export class ByteCache<T> {
  private readonly words = new Int32Array(WORDS << ENTRY_BITS);
  private readonly values = new Array<T | undefined>(1 << ENTRY_BITS).fill(undefined);

  constructor(private readonly compute: (text: string) => T) {}

  /** A string of under four bytes is read with the bytes before it, which in protobuf are its tags and lengths. */
  get(bytes: Buffer, view: DataView, from: number, to: number): T {
    const length = to - from;
    if (length === 0 || length > MAX_BYTES) return this.compute(bytes.toString('utf8', from, to));
    const isShort = length < 4;
    const last = view.getInt32(to - 4, true) >> (isShort ? 32 - 8 * length : 0);
    const first = isShort ? 0 : view.getInt32(from, true);
    const middle = isShort ? 0 : view.getInt32(from + (length >> 1) - 2, true);
    const hash = Math.imul(first, 0x9e3779b1) ^ Math.imul(middle, 0x85ebca6b) ^ Math.imul(last, 0xc2b2ae35);
    const entry = Math.imul(hash ^ length ^ (hash >>> 15), 0x9e3779b1) >>> (32 - ENTRY_BITS);

    const { words } = this;
    let word = entry * WORDS;
    let difference =
      ((words[word++] as number) ^ length) |
      ((words[word++] as number) ^ first) |
      ((words[word++] as number) ^ last);
    for (let at = from + 4; at < to - 4; at += 4)
      difference |= (words[word++] as number) ^ view.getInt32(at, true);
    if (difference !== 0) this.replace(entry, bytes, from, to, first, last);
    return this.values[entry] as T;
  }

  private replace(entry: number, bytes: Buffer, from: number, to: number, first: number, last: number): void {
    const { words } = this;
    this.values[entry] = this.compute(bytes.toString('utf8', from, to));
    let word = entry * WORDS;
    words[word++] = to - from;
    words[word++] = first;
    words[word++] = last;
    for (let at = from + 4; at < to - 4; at += 4) words[word++] = bytes.readInt32LE(at);
  }
}
