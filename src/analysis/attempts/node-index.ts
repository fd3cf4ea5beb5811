import { mix, TABLE_SEED } from '../hash.js';
import type { Node } from './node.js';

/** A reusable map from two 32-bit words to a node. A `Map` would need a string or a heap number for each key. */
export class NodeIndex {
  /** Three words a cell: the key, and the node's place in `nodes` from 1. */
  private cells = new Int32Array(0);
  private readonly nodes: Node[] = [];
  private size = 0;
  private mask = 0;

  /** Empties it, and makes room for this many keys. */
  clear(keys: number): void {
    const cells = 4 << (31 - Math.clz32(keys | 1));
    if (this.cells.length < cells * 3) this.cells = new Int32Array(cells * 3);
    else for (let at = 2; at < cells * 3; at += 3) this.cells[at] = 0;
    this.mask = cells - 1;
    this.size = 0;
  }

  get(a: number, b: number): Node | null {
    const place = this.cells[this.find(a, b) + 2] as number;
    return place === 0 ? null : (this.nodes[place - 1] as Node);
  }

  /** Returns the node that has the key already, or else stores this one and returns null. */
  claim(a: number, b: number, node: Node): Node | null {
    const at = this.find(a, b);
    const place = this.cells[at + 2] as number;
    if (place !== 0) return this.nodes[place - 1] as Node;
    this.nodes[this.size++] = node;
    this.cells[at] = a;
    this.cells[at + 1] = b;
    this.cells[at + 2] = this.size;
    return null;
  }

  private find(a: number, b: number): number {
    const { cells, mask } = this;
    for (let cell = mix(mix(TABLE_SEED, a), b) & mask; ; cell = (cell + 1) & mask) {
      const at = cell * 3;
      if (cells[at + 2] === 0 || (cells[at] === a && cells[at + 1] === b)) return at;
    }
  }
}
