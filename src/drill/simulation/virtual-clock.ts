import type { Clock } from '../../policy/clock.js';

export interface Timer {
  readonly atMs: number;
  readonly order: number;
  readonly act: () => void;
  /** Its place in the heap, or -1 once it has fired or been cancelled. */
  index: number;
}

const isBefore = (a: Timer, b: Timer) => a.atMs < b.atMs || (a.atMs === b.atMs && a.order < b.order);

/** Virtual time: a heap of timers. Ties go in the order in which they were set, so one seed gives one run. */
export class VirtualClock {
  nowMs = 0;
  private readonly heap: Timer[] = [];
  private timersSet = 0;
  /** This clock, behind the policy engine's interface. */
  readonly forPolicy: Clock = {
    nowMs: () => this.nowMs,
    setTimer: (delayMs, fire) => this.after(delayMs, fire),
    clearTimer: (timer) => this.cancel(timer as Timer),
  };

  after(delayMs: number, act: () => void): Timer {
    const timer = { atMs: this.nowMs + Math.max(0, delayMs), order: this.timersSet++, act, index: -1 };
    if (delayMs !== Number.POSITIVE_INFINITY) this.rise(timer, this.heap.length);
    return timer;
  }

  /** Most timeouts never fire. Left in the heap, they would keep every finished call in memory. */
  cancel(timer: Timer): void {
    const { index } = timer;
    if (index < 0) return;
    const last = this.heap.pop() as Timer;
    if (last !== timer) this.rise(last, this.sink(last, index));
    timer.index = -1;
  }

  runUntil(endMs: number): void {
    for (let next = this.heap[0]; next && next.atMs <= endMs; next = this.heap[0]) {
      this.cancel(next);
      this.nowMs = next.atMs;
      next.act();
    }
  }

  /** Sift-up: starts at the empty slot `free`, moves later parents down, and puts the timer where it belongs. */
  private rise(timer: Timer, free: number): void {
    let index = free;
    while (index > 0) {
      const parent = this.heap[(index - 1) >> 1] as Timer;
      if (!isBefore(timer, parent)) break;
      this.put(parent, index);
      index = (index - 1) >> 1;
    }
    this.put(timer, index);
  }

  /**
   * Sift-down: moves children that are earlier than the timer up into the empty slot. Returns the slot that is
   * left empty.
   */
  private sink(timer: Timer, free: number): number {
    const { heap } = this;
    let index = free;
    for (let child = index * 2 + 1; child < heap.length; child = index * 2 + 1) {
      if (child + 1 < heap.length && isBefore(heap[child + 1] as Timer, heap[child] as Timer)) child++;
      if (!isBefore(heap[child] as Timer, timer)) break;
      this.put(heap[child] as Timer, index);
      index = child;
    }
    return index;
  }

  private put(timer: Timer, index: number): void {
    this.heap[index] = timer;
    timer.index = index;
  }
}
