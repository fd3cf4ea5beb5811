/** Time as the engine sees it. Tests and the simulator pass their own. */
export interface Clock {
  /** Monotonic. */
  nowMs(): number;
  setTimer(delayMs: number, fire: () => void): unknown;
  clearTimer(timer: unknown): void;
}

/** A number from 0 up to, but not including, 1. */
export type Random = () => number;

/** Node fires a timer with a longer delay at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

const { performance } = globalThis;

export const systemClock: Clock = {
  nowMs: () => performance.now(),
  setTimer: (delayMs, fire) => setTimeout(fire, Math.min(Math.ceil(delayMs), LONGEST_TIMER_MS)),
  clearTimer: (timer) => clearTimeout(timer as Parameters<typeof clearTimeout>[0]),
};
