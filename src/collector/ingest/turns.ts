/**
 * Overload has to be seen before it can be shed. Left alone it piles up unseen in socket buffers,
 * and starves the timers that raise alerts. So requests are read eagerly and wait here, and the
 * event loop gets a turn between short slices of work.
 */
const MIN_SLICE_MS = 2;
const MAX_SLICE_MS = 20;

export class Turns {
  private readonly waiting: { sinceMs: number; run: (waitedMs: number) => void }[] = [];
  private yieldedAtMs = 0;
  private hasAccepted = false;

  /** Runs `work` in its turn, and tells it how long it waited. `work` must not throw. */
  take<T>(work: (waitedMs: number) => T): Promise<T> {
    return new Promise((resolve) => {
      const turn = { sinceMs: performance.now(), run: (waitedMs: number) => resolve(work(waitedMs)) };
      if (this.waiting.push(turn) === 1) this.yield();
    });
  }

  /**
   * Node accepts one connection for each turn of the event loop. With a slice in every turn that is 50 a second, and a
   * new sender, a scrape or a browser would wait half a minute behind a flood's connections. So while connections are
   * being accepted, the next slice is put off, by no more than its own greatest length.
   */
  noteConnection(): void {
    this.hasAccepted = true;
  }

  private readonly work = (): void => {
    let nowMs = performance.now();
    const isPutOff = this.hasAccepted && nowMs - this.yieldedAtMs < MAX_SLICE_MS;
    this.hasAccepted = false;
    if (isPutOff) return void setImmediate(this.work);
    // A slice lasts as long as the event loop has just spent on everything else, within bounds. With a fixed slice,
    // reading a flood of requests would leave almost no time to process them.
    const untilMs = nowMs + Math.min(MAX_SLICE_MS, Math.max(MIN_SLICE_MS, nowMs - this.yieldedAtMs));
    while (nowMs < untilMs) {
      const turn = this.waiting.shift();
      if (!turn) return;
      turn.run(nowMs - turn.sinceMs);
      nowMs = performance.now();
    }
    if (this.waiting.length > 0) this.yield();
  };

  private yield(): void {
    this.yieldedAtMs = performance.now();
    setImmediate(this.work);
  }
}
