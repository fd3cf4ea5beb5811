import type { Node } from '../attempts/node.js';
import type { Tree } from '../attempts/tree.js';

export const WINDOW_MS = 10_000;
export const BEAT_MS = 100;
const MAX_WINDOWS = 64;
const MAX_BEATS = 1200;

/** The calls that began in one window, and what became of them. */
export interface Window {
  calls: number;
  failedCalls: number;
  /** Of the calls whose first attempt failed. */
  retriedCalls: number;
  retries: number;
  failedRetries: number;
}

/** When an edge's calls failed, and when its retries came. */
export class Timeline {
  /** By time over `WINDOW_MS`. Those with the most failures are kept. */
  readonly windows = new Map<number, Window>();
  /** The number of traces that retried in each beat, by time over `BEAT_MS`. The latest are kept. */
  readonly beats = new Map<number, { traces: number; reading: number; traceId: string }>();
  private firstBeatKept = -Infinity;

  observe(node: Node, tree: Tree): void {
    const window = this.windowAt(Math.floor(node.startMs / WINDOW_MS));
    if (node.isRetry) {
      window.retries++;
      if (node.failed) window.failedRetries++;
      this.noteRetry(Math.floor(node.startMs / BEAT_MS), tree);
      return;
    }
    window.calls++;
    if (!node.failed) return;
    window.failedCalls++;
    if (node.next) window.retriedCalls++;
  }

  private windowAt(key: number): Window {
    let window = this.windows.get(key);
    if (window) return window;
    if (this.windows.size >= MAX_WINDOWS) {
      // The newest are still filling, so they are not judged yet.
      const older = [...this.windows]
        .slice(0, -MAX_WINDOWS / 4)
        .sort(([, a], [, b]) => a.failedCalls - b.failedCalls);
      for (const [dull] of older.slice(0, MAX_WINDOWS / 2)) this.windows.delete(dull);
    }
    window = { calls: 0, failedCalls: 0, retriedCalls: 0, retries: 0, failedRetries: 0 };
    this.windows.set(key, window);
    return window;
  }

  private noteRetry(key: number, tree: Tree): void {
    if (key < this.firstBeatKept) return;
    const beat = this.beats.get(key);
    if (!beat) this.beats.set(key, { traces: 1, reading: tree.reading, traceId: tree.traceId });
    else if (beat.reading !== tree.reading) {
      beat.traces++;
      beat.reading = tree.reading;
      if (tree.traceId < beat.traceId) beat.traceId = tree.traceId;
    }
    if (this.beats.size <= MAX_BEATS) return;
    const older = Float64Array.from(this.beats.keys())
      .sort()
      .subarray(0, MAX_BEATS / 2);
    for (const old of older) this.beats.delete(old);
    this.firstBeatKept = (older.at(-1) as number) + 1;
  }
}
