/**
 * Who goes next? The newest try, since it has the most time left before the application gives it up.
 *
 *     one dependency:    at most `hold.calls` tries. One more ends the wait of the oldest.
 *     all dependencies:  at most 10,000 tries and 32 MiB. One more does not wait.
 *
 * The queue knows nothing of why a try waits. It asks each to decide again when an answer comes, and as time passes.
 */
import type { Clock } from './clock.js';

export interface Waiter {
  /** What it keeps in memory. It must not change during the wait. */
  readonly bytes: number;
  /** Decides again. If the wait is over, gives the function that tells the waiter's owner. */
  review(nowMs: number, mustEnd: boolean): (() => void) | undefined;
  /** Ends the wait, whatever the policy thinks. */
  release(nowMs: number): void;
}

const REVIEW_EVERY_MS = 10;
/** One answer frees few places, so the review after it stops once this many tries in a row go on waiting. */
const REVIEWED_PER_ANSWER = 8;

/** What is left for all the queues of a process, or of a library policy. */
export class QueueRoom {
  tries = 10_000;
  bytes = 32 * 2 ** 20;
}

export class Queue {
  /** Oldest first. */
  private readonly waiters: Waiter[] = [];
  private timer: unknown;

  constructor(
    private readonly clock: Clock,
    private readonly most: number,
    private readonly room: QueueRoom,
  ) {}

  get size(): number {
    return this.waiters.length;
  }

  fits({ bytes }: Waiter): boolean {
    return this.room.tries > 0 && bytes <= this.room.bytes;
  }

  add(waiter: Waiter, nowMs: number): void {
    const { waiters, room } = this;
    const evicted = waiters.length >= this.most ? this.take(0) : undefined;
    waiters.push(waiter);
    room.tries--;
    room.bytes -= waiter.bytes;
    this.keepTimer();
    evicted?.review(nowMs, true)?.();
  }

  remove(waiter: Waiter): void {
    const at = this.waiters.indexOf(waiter);
    if (at >= 0) this.take(at);
    this.keepTimer();
  }

  releaseAll(nowMs: number): void {
    for (const waiter of [...this.waiters]) waiter.release(nowMs);
  }

  review(nowMs: number, mostInARow = REVIEWED_PER_ANSWER): void {
    const ended: (() => void)[] = [];
    for (let at = this.size - 1, inARow = 0; at >= 0 && inARow < mostInARow; at--) {
      const tell = this.waiters[at]?.review(nowMs, false);
      inARow = tell ? 0 : inARow + 1;
      if (!tell) continue;
      this.take(at);
      ended.push(tell);
    }
    this.keepTimer();
    // Owners are told last, since they may come straight back with another try.
    for (const tell of ended) tell();
  }

  private take(at: number): Waiter {
    const [waiter] = this.waiters.splice(at, 1) as [Waiter];
    this.room.tries++;
    this.room.bytes += waiter.bytes;
    return waiter;
  }

  private keepTimer(): void {
    const { clock, timer } = this;
    if (this.size > 0)
      this.timer ??= clock.setTimer(REVIEW_EVERY_MS, () => {
        this.timer = undefined;
        this.review(clock.nowMs(), Infinity);
      });
    else if (timer !== undefined) {
      clock.clearTimer(timer);
      this.timer = undefined;
    }
  }
}
