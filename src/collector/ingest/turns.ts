/**
 * Overload has to be seen before it can be shed. Left alone it piles up unseen in socket buffers,
 * and starves the timers that raise alerts. So requests are read eagerly and wait here, and the
 * event loop gets a turn between short slices of work.
 */
const SLICE_MS = 2;

export class Turns {
  private readonly waiting: { sinceMs: number; run: (waitedMs: number) => void }[] = [];

  /** Runs `work` in its turn, and tells it how long it waited. `work` must not throw. */
  take<T>(work: (waitedMs: number) => T): Promise<T> {
    return new Promise((resolve) => {
      const turn = { sinceMs: performance.now(), run: (waitedMs: number) => resolve(work(waitedMs)) };
      if (this.waiting.push(turn) === 1) setImmediate(this.work);
    });
  }

  private readonly work = (): void => {
    let nowMs = performance.now();
    const untilMs = nowMs + SLICE_MS;
    while (nowMs < untilMs) {
      const turn = this.waiting.shift();
      if (!turn) return;
      turn.run(nowMs - turn.sinceMs);
      nowMs = performance.now();
    }
    if (this.waiting.length > 0) setImmediate(this.work);
  };
}
