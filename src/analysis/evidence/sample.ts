import type { Node } from '../attempts/node.js';
import { mix } from '../hash.js';

/** A fair sample of bounded size. It keeps the spans whose ids hash lowest, so the order of arrival does not matter. */
export class Sample<Item> {
  /** How many were offered. */
  seen = 0;
  private kept: { rank: number; item: Item }[] = [];
  private cutoff = Infinity;
  private ordered: Item[] | null = null;

  constructor(private readonly size: number) {}

  /** Counts the span, and says whether to `add` an item for it. */
  wants(node: Node): boolean {
    this.seen++;
    return rankOf(node) < this.cutoff;
  }

  add(node: Node, item: Item): void {
    this.ordered = null;
    if (this.kept.push({ rank: rankOf(node), item }) >= this.size * 1.5) this.trim();
  }

  items(): readonly Item[] {
    if (this.ordered) return this.ordered;
    this.trim();
    this.ordered = this.kept.map(({ item }) => item);
    return this.ordered;
  }

  private trim(): void {
    this.kept.sort((a, b) => a.rank - b.rank);
    if (this.kept.length <= this.size) return;
    this.cutoff = this.kept[this.size]?.rank ?? Infinity;
    this.kept.length = this.size;
  }
}

function rankOf(node: Node): number {
  return mix(mix(node.idHigh, node.idLow), 1);
}
