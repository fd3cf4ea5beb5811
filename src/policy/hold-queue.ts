/** The tries that wait for one dependency. The newest goes first, since the oldest is the likeliest to be given up. */
import type { Clock } from './clock.js';

export interface Waiter {
  /** When its work began, as far as can be told. A retry is as old as its call. */
  readonly bornAtMs: number;
  /** Decides again. If the wait is over, gives the function that tells the waiter's owner. */
  review(nowMs: number, isEvicted: boolean): (() => void) | undefined;
}

/** Time alone ends waits too: a probe falls due, a token drips in, a hold runs out. */
const REVIEW_EVERY_MS = 20;
/** An answer makes room for a few, so it reviews the queue only until this many in a row must stay. */
const STAYERS_PER_ANSWER = 8;

export class HoldQueue {
  private readonly waiters: Waiter[] = [];
  private timer: unknown;

  constructor(
    private readonly clock: Clock,
    private readonly most: number,
  ) {}

  get size(): number {
    return this.waiters.length;
  }

  add(waiter: Waiter, nowMs: number): void {
    const { waiters } = this;
    const evicted = waiters.length >= this.most ? waiters.shift() : undefined;
    waiters.splice(waiters.findLastIndex(({ bornAtMs }) => bornAtMs <= waiter.bornAtMs) + 1, 0, waiter);
    this.keepTimer();
    evicted?.review(nowMs, true)?.();
  }

  remove(waiter: Waiter): void {
    const at = this.waiters.indexOf(waiter);
    if (at >= 0) this.waiters.splice(at, 1);
    this.keepTimer();
  }

  review(nowMs: number, mostStayers = STAYERS_PER_ANSWER): void {
    const { waiters } = this;
    const ended: (() => void)[] = [];
    for (let at = waiters.length - 1, stayers = 0; at >= 0 && stayers < mostStayers; at--) {
      const tell = waiters[at]?.review(nowMs, false);
      stayers = tell ? 0 : stayers + 1;
      if (!tell) continue;
      waiters.splice(at, 1);
      ended.push(tell);
    }
    this.keepTimer();
    // Owners are told last, since they may come straight back with another try. The oldest is told first,
    // so that commands which leave together keep their order on a connection.
    for (const tell of ended.reverse()) tell();
  }

  private keepTimer(): void {
    const { clock, timer } = this;
    if (this.waiters.length > 0)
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
