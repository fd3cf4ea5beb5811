const ENTRIES = 2048;
const MAX_BYTES = 64;
const CHUNKS = MAX_BYTES / 8;

/**
 * Remembers a function of short UTF-8 strings by their bytes, so that a key or value that was seen before makes no
 * string. The cache is direct-mapped: each string hashes to one entry, and evicts whatever was there.
 *
 * Bytes are compared eight at a time, as doubles. Equal doubles have equal bytes, except 0 and -0, and the bytes of -0
 * are not UTF-8. A chunk that reads as NaN equals nothing, which only causes a miss.
 */
export class ByteCache<T> {
  private readonly lengths = new Int32Array(ENTRIES).fill(-1);
  private readonly chunks = new Float64Array(ENTRIES * CHUNKS);
  private readonly values = new Array<T | undefined>(ENTRIES).fill(undefined);

  /** Strings come in the same order span after span, so the one that followed last time is tried first. */
  private readonly successors = new Int32Array(ENTRIES);
  private latest = 0;

  constructor(private readonly compute: (text: string) => T) {}

  get(bytes: Buffer, view: DataView, from: number, to: number): T {
    const entry = this.successors[this.latest] as number;
    if (!this.holds(entry, view, from, to)) return this.search(bytes, view, from, to);
    this.latest = entry;
    return this.values[entry] as T;
  }

  private search(bytes: Buffer, view: DataView, from: number, to: number): T {
    if (to - from > MAX_BYTES) return this.compute(bytes.toString('utf8', from, to));
    let hash = to - from;
    let at = from;
    for (; at + 4 <= to; at += 4)
      hash = Math.imul(hash ^ (hash >>> 15) ^ view.getInt32(at, true), 0x9e3779b1);
    for (; at < to; at++) hash = Math.imul(hash ^ (hash >>> 15) ^ view.getUint8(at), 0x9e3779b1);
    const entry = hash >>> 21;
    if (!this.holds(entry, view, from, to)) {
      this.values[entry] = this.compute(bytes.toString('utf8', from, to));
      this.fill(entry, view, from, to);
    }
    this.successors[this.latest] = entry;
    this.latest = entry;
    return this.values[entry] as T;
  }

  private holds(entry: number, view: DataView, from: number, to: number): boolean {
    if (this.lengths[entry] !== to - from) return false;
    const { chunks } = this;
    let chunk = entry * CHUNKS;
    if (chunks[chunk++] !== lastChunk(view, from, to)) return false;
    for (let at = from; at < to - 8; at += 8) if (chunks[chunk++] !== view.getFloat64(at, true)) return false;
    return true;
  }

  private fill(entry: number, view: DataView, from: number, to: number): void {
    let chunk = entry * CHUNKS;
    this.lengths[entry] = to - from;
    this.chunks[chunk++] = lastChunk(view, from, to);
    for (let at = from; at < to - 8; at += 8) this.chunks[chunk++] = view.getFloat64(at, true);
  }
}

const halves = new DataView(new ArrayBuffer(8));

/**
 * The last eight bytes as a number, which may overlap the chunk before. A shorter string is packed: up to six bytes fit
 * a double as a whole number, and seven as two halves.
 */
function lastChunk(view: DataView, from: number, to: number): number {
  if (to - from >= 8) return view.getFloat64(to - 8, true);
  if (to - from <= 6) {
    let chunk = 0;
    for (let at = from; at < to; at++) chunk = chunk * 256 + view.getUint8(at);
    return chunk;
  }
  halves.setInt32(0, view.getInt32(from, true), true);
  halves.setInt32(4, view.getInt32(to - 4, true), true);
  return halves.getFloat64(0, true);
}
