import { mix, TABLE_SEED } from '../hash.js';

export const ABSENT = -1;
const FACTOR_A = mix(TABLE_SEED, 1) | 1;
const FACTOR_B = mix(TABLE_SEED, 2) | 1;

/** A reusable map from two 32-bit words to an index. A `Map` would need a string or a heap number for each key. */
export class PairIndex {
  /** Three words a cell: the key, and `base` plus the value. A cell under `base` is empty, so `clear` raises that. */
  private cells = new Int32Array(0);
  private base = 1;
  private keys = 0;
  private bits = 0;

  /** Empties it, and makes room for this many keys. Each value must be less than that number. */
  clear(keys: number): void {
    this.bits = 34 - Math.clz32(keys);
    this.base += this.keys;
    this.keys = keys;
    if (this.cells.length >= 3 << this.bits && this.base < 2 ** 29) return;
    this.cells = new Int32Array(3 << this.bits);
    this.base = 1;
  }

  get(a: number, b: number): number {
    return Math.max(ABSENT, (this.cells[this.find(a, b) + 2] as number) - this.base);
  }

  /** Returns the value that the key has already, or else stores this one and returns `ABSENT`. */
  claim(a: number, b: number, value: number): number {
    const { cells, base } = this;
    const at = this.find(a, b);
    if ((cells[at + 2] as number) >= base) return (cells[at + 2] as number) - base;
    cells[at] = a;
    cells[at + 1] = b;
    cells[at + 2] = base + value;
    return ABSENT;
  }

  private find(a: number, b: number): number {
    const { cells, base, bits } = this;
    const hash = Math.imul(a, FACTOR_A) ^ Math.imul(b, FACTOR_B);
    for (
      let cell = Math.imul(hash ^ (hash >>> 16), 0x9e3779b1) >>> (32 - bits);
      ;
      cell = (cell + 1) & ((1 << bits) - 1)
    ) {
      const at = cell * 3;
      if ((cells[at + 2] as number) < base || (cells[at] === a && cells[at + 1] === b)) return at;
    }
  }
}
