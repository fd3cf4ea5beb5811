import type { SeenAttempt } from '../reading/reading.js';

const WINDOW_MS = 10_000;
export const SLOT_MS = 100;
const MAX_WINDOWS = 64;
const MAX_SLOTS = 1200;

/** The calls that began in one window, and what became of them. */
export interface Window {
  calls: number;
  failedCalls: number;
  /** The failed calls that were retried. */
  retriedCalls: number;
  retries: number;
  failedRetries: number;
}

/** When an edge's calls failed, and when its retries came. */
export class Timeline {
  /** Keyed by `floor(time / WINDOW_MS)`. When there are too many, those with the most failures are kept. */
  readonly windows = new Map<number, Window>();
  /** The number of traces that retried in each slot, keyed by `floor(time / SLOT_MS)`. The latest are kept. */
  readonly slots = new Map<number, { traces: number; lastTrace: number }>();
  private firstSlotKept = -Infinity;
  private latest: { key: number; window: Window } | null = null;

  observe(attempt: SeenAttempt, traceKey: number): void {
    const { sentAtMs } = attempt.span;
    const key = Math.floor(sentAtMs / WINDOW_MS);
    if (this.latest?.key !== key) this.latest = { key, window: this.windowAt(key) };
    const { window } = this.latest;
    if (attempt.retry) {
      // A retry budget does not govern redeliveries, and their timing is the queue's.
      if (attempt.retry.basis === 'redelivery') return;
      window.retries++;
      if (attempt.failed) window.failedRetries++;
      this.noteRetry(Math.floor(sentAtMs / SLOT_MS), traceKey);
      return;
    }
    window.calls++;
    if (!attempt.failed) return;
    window.failedCalls++;
    if (attempt.next) window.retriedCalls++;
  }

  private windowAt(key: number): Window {
    let window = this.windows.get(key);
    if (window) return window;
    if (this.windows.size >= MAX_WINDOWS) {
      // The newest windows are still filling, so they are never the ones dropped.
      const older = [...this.windows]
        .slice(0, -MAX_WINDOWS / 4)
        .sort(([, a], [, b]) => a.failedCalls - b.failedCalls);
      for (const [quiet] of older.slice(0, MAX_WINDOWS / 2)) this.windows.delete(quiet);
    }
    window = { calls: 0, failedCalls: 0, retriedCalls: 0, retries: 0, failedRetries: 0 };
    this.windows.set(key, window);
    return window;
  }

  private noteRetry(key: number, traceKey: number): void {
    if (key < this.firstSlotKept) return;
    const slot = this.slots.get(key);
    if (!slot) this.slots.set(key, { traces: 1, lastTrace: traceKey });
    else if (slot.lastTrace !== traceKey) {
      slot.traces++;
      slot.lastTrace = traceKey;
    }
    if (this.slots.size <= MAX_SLOTS) return;
    const older = Float64Array.from(this.slots.keys())
      .sort()
      .subarray(0, MAX_SLOTS / 2);
    for (const old of older) this.slots.delete(old);
    this.firstSlotKept = (older.at(-1) as number) + 1;
  }
}
