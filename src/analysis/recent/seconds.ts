const KEPT_MS = 120_000;
const MAX_SECONDS = 256;

/** Counts for each second. They expire by when they were made here, so a service with a wrong clock keeps its own. */
export class Seconds<Counts extends { second: number }> {
  /** Oldest second first. */
  counts: Counts[] = [];
  /** When a second was last added. */
  addedAtMs = -Infinity;
  private madeAtMs: number[] = [];

  constructor(private readonly blank: (second: number) => Counts) {}

  find(second: number): Counts | null {
    const counts = this.counts[this.placeOf(second)];
    return counts?.second === second ? counts : null;
  }

  findOrAdd(second: number, nowMs: number): Counts {
    const place = this.placeOf(second);
    const known = this.counts[place];
    if (known?.second === second) return known;
    const counts = this.blank(second);
    this.counts.splice(place, 0, counts);
    this.madeAtMs.splice(place, 0, nowMs);
    this.addedAtMs = nowMs;
    if (this.counts.length > MAX_SECONDS) {
      const stalest = this.madeAtMs.indexOf(Math.min(...this.madeAtMs));
      this.counts.splice(stalest, 1);
      this.madeAtMs.splice(stalest, 1);
    }
    return counts;
  }

  expire(nowMs: number): void {
    let kept = 0;
    for (let i = 0; i < this.counts.length; i++) {
      if (nowMs - (this.madeAtMs[i] as number) > KEPT_MS) continue;
      this.counts[kept] = this.counts[i] as Counts;
      this.madeAtMs[kept++] = this.madeAtMs[i] as number;
    }
    if (kept < this.counts.length) this.counts.length = this.madeAtMs.length = kept;
  }

  /** Searches from the newest, where nearly all spans fall. */
  private placeOf(second: number): number {
    let place = this.counts.length;
    while (place > 0 && (this.counts[place - 1] as Counts).second >= second) place--;
    return place;
  }
}

/** A span from further away than this has a broken clock, or is a replay, and says nothing about now. */
const MAX_SKEW_MS = 3_600_000;

export function isCurrent(startMs: number, nowMs: number): boolean {
  return Math.abs(startMs - nowMs) <= MAX_SKEW_MS;
}

export function secondOf(timeMs: number): number {
  return Math.floor(timeMs / 1000);
}
