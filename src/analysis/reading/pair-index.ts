import { mix, TABLE_SEED } from '../hash.js';

export const ABSENT = -1;

/** A reusable map from two 32-bit words to an index. A `Map` would need a string or a heap number for each key. */
export class PairIndex {
  /** Three words a cell: the key, and the value plus one. */
  private cells = new Int32Array(0);
  private mask = 0;

  /** Empties it, and makes room for this many keys. */
  clear(keys: number): void {
    const cells = 4 << (31 - Math.clz32(keys | 1));
    if (this.cells.length < cells * 3) this.cells = new Int32Array(cells * 3);
    else for (let at = 2; at < cells * 3; at += 3) this.cells[at] = 0;
    this.mask = cells - 1;
  }

  get(a: number, b: number): number {
    return (this.cells[this.find(a, b) + 2] as number) - 1;
  }

  /** Returns the value that the key has already, or else stores this one and returns `ABSENT`. */
  claim(a: number, b: number, value: number): number {
    const { cells } = this;
    const at = this.find(a, b);
    if (cells[at + 2] !== 0) return (cells[at + 2] as number) - 1;
    cells[at] = a;
    cells[at + 1] = b;
    cells[at + 2] = value + 1;
    return ABSENT;
  }

  private find(a: number, b: number): number {
    const { cells, mask } = this;
    for (let cell = mix(mix(TABLE_SEED, a), b) & mask; ; cell = (cell + 1) & mask) {
      const at = cell * 3;
      if (cells[at + 2] === 0 || (cells[at] === a && cells[at + 1] === b)) return at;
    }
  }
}
