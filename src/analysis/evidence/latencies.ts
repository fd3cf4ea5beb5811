const SHORTEST_MS = 0.1;
const STEP = Math.log(1.1);
/** Up to about three minutes. */
const BUCKETS = 152;

/** A histogram whose quantiles are within 5%. */
export class Latencies {
  seen = 0;
  private readonly counts = new Uint32Array(BUCKETS);

  add(ms: number): void {
    const bucket = Math.max(0, Math.min(BUCKETS - 1, Math.round(Math.log(ms / SHORTEST_MS) / STEP)));
    this.counts[bucket] = (this.counts[bucket] as number) + 1;
    this.seen++;
  }

  quantileMs(share: number): number {
    let below = 0;
    const bucket = this.counts.findIndex((count) => {
      below += count;
      return below >= this.seen * share;
    });
    return Number((SHORTEST_MS * Math.exp(bucket * STEP)).toPrecision(3));
  }
}
