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

  /** Strings come in the same order span after span, so the one that followed last time is tried first. */
  private readonly successors = new Int32Array(ENTRIES);
  private latest = 0;

  constructor(private readonly compute: (text: string) => T) {}

  get(bytes: Buffer, view: DataView, from: number, to: number): T {
    const length = to - from;
    if (length > MAX_WORDS * 4) return this.compute(bytes.toString('utf8', from, to));
    // The last word overlaps the one before it, unless the string is shorter than a word.
    let last = 0;
    if (length >= 4) last = view.getInt32(to - 4, true);
    else for (let at = from; at < to; at++) last = (last << 8) | (bytes[at] as number);

    let entry = this.successors[this.latest] as number;
    if (!this.holds(entry, view, from, to, last)) {
      let hash = Math.imul(last ^ length, 0x9e3779b1);
      for (let at = from; at < to - 4; at += 4)
        hash = Math.imul(hash ^ (hash >>> 15) ^ view.getInt32(at, true), 0x9e3779b1);
      entry = this.successors[this.latest] = hash >>> 21;
      if (!this.holds(entry, view, from, to, last)) {
        this.values[entry] = this.compute(bytes.toString('utf8', from, to));
        this.fill(entry, view, from, to, last);
      }
    }
    this.latest = entry;
    return this.values[entry] as T;
  }

  private holds(entry: number, view: DataView, from: number, to: number, last: number): boolean {
    const { words } = this;
    let word = entry * MAX_WORDS;
    if (this.lengths[entry] !== to - from || words[word++] !== last) return false;
    for (let at = from; at < to - 4; at += 4) if (words[word++] !== view.getInt32(at, true)) return false;
    return true;
  }

  private fill(entry: number, view: DataView, from: number, to: number, last: number): void {
    let word = entry * MAX_WORDS;
    this.lengths[entry] = to - from;
    this.words[word++] = last;
    for (let at = from; at < to - 4; at += 4) this.words[word++] = view.getInt32(at, true);
  }
}
