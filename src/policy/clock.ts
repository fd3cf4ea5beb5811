/** Time as the engine sees it. Tests and the simulator pass their own. */
export interface Clock {
  /** Monotonic. */
  nowMs(): number;
  setTimer(delayMs: number, fire: () => void): unknown;
  clearTimer(timer: unknown): void;
  /** A running total of the time for which this process has stood still, as in a long pause for garbage. */
  stalledMs?(nowMs: number): number;
}

/** A number from 0 up to, but not including, 1. */
export type Random = () => number;

/** Node fires a timer with a longer delay at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

// These must stay real when an application's tests fake their timers, or a held call would never be woken.
const { setTimeout: realTimeout, clearTimeout: clearRealTimeout } = globalThis;
const realNowMs = performance.now.bind(performance);

/** A heartbeat that comes late shows a stall. It beats only while somebody is asking, or watching. */
const BEAT_MS = 100;
const BEATS_AFTER_LAST_QUESTION = 300;
/** Timers are always a little late. */
const SHORTEST_STALL_MS = 30;
const stalls = { totalMs: 0, beatAtMs: Number.POSITIVE_INFINITY, beatsLeft: 0, watchers: 0 };

function stalledMs(nowMs: number): number {
  const lateMs = nowMs - stalls.beatAtMs;
  return stalls.totalMs + (lateMs > SHORTEST_STALL_MS ? lateMs : 0);
}

function beat(): void {
  const nowMs = realNowMs();
  stalls.totalMs = stalledMs(nowMs);
  const isNeeded = --stalls.beatsLeft > 0 || stalls.watchers > 0;
  stalls.beatAtMs = isNeeded ? nowMs + BEAT_MS : Number.POSITIVE_INFINITY;
  if (isNeeded) realTimeout(beat, BEAT_MS).unref();
}

/**
 * Measures how long this process stands still from now on. Unlike `systemClock.stalledMs`, it lets the heartbeat stop
 * as soon as it is closed: ten beats a second cost an idle process 1.5 ms of CPU.
 */
export class StallWatch {
  private readonly beforeMs: number;
  private isOpen = true;

  constructor(nowMs: number) {
    stalls.watchers++;
    if (stalls.beatAtMs === Number.POSITIVE_INFINITY) beat();
    this.beforeMs = stalledMs(nowMs);
  }

  stalledMs(nowMs: number): number {
    return stalledMs(nowMs) - this.beforeMs;
  }

  close(): void {
    if (this.isOpen) stalls.watchers--;
    this.isOpen = false;
  }
}

export const systemClock: Required<Clock> = {
  stalledMs(nowMs) {
    stalls.beatsLeft = BEATS_AFTER_LAST_QUESTION;
    if (stalls.beatAtMs === Number.POSITIVE_INFINITY) beat();
    return stalledMs(nowMs);
  },
  nowMs: realNowMs,
  setTimer: (delayMs, fire) => realTimeout(fire, Math.min(Math.ceil(delayMs), LONGEST_TIMER_MS)),
  clearTimer: (timer) => clearRealTimeout(timer as Parameters<typeof clearTimeout>[0]),
};
