import type { BufferedSpan } from '../buffer/buffered-span.js';
import { mix } from '../hash.js';

/** A fair sample of bounded size. It keeps the spans whose ids hash lowest, so the order of arrival does not matter. */
export class BoundedSample<Item> {
  /** How many were offered. */
  seen = 0;
  private kept: { rank: number; item: Item }[] = [];
  private cutoff = Infinity;
  private ordered: Item[] | null = null;

  constructor(private readonly size: number) {}

  /** Counts the span as offered. Returns true if it belongs in the sample, and the caller should then call `add`. */
  wants(span: BufferedSpan): boolean {
    this.seen++;
    return rankOf(span) < this.cutoff;
  }

  add(span: BufferedSpan, item: Item): void {
    this.ordered = null;
    if (this.kept.push({ rank: rankOf(span), item }) >= this.size * 1.5) this.trim();
  }

  items(): readonly Item[] {
    if (this.ordered) return this.ordered;
    this.trim();
    this.ordered = this.kept.map(({ item }) => item);
    return this.ordered;
  }

  /** Scales a count of sampled items up to all that were offered. */
  estimate(items: number): number {
    return Math.round((items * this.seen) / Math.max(1, this.items().length));
  }

  private trim(): void {
    this.kept.sort((a, b) => a.rank - b.rank);
    if (this.kept.length <= this.size) return;
    this.cutoff = this.kept[this.size]?.rank ?? Infinity;
    this.kept.length = this.size;
  }
}

export function rankOf(span: BufferedSpan): number {
  return mix(mix(span.idHigh, span.idLow), 1);
}
