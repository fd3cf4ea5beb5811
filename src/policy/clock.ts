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

/** A heartbeat that comes late shows a stall. It beats only while somebody is asking. */
const BEAT_MS = 100;
const BEATS_AFTER_LAST_QUESTION = 300;
/** Timers are always a little late. */
const SHORTEST_STALL_MS = 30;
const stalls = { totalMs: 0, beatAtMs: Number.POSITIVE_INFINITY, beatsLeft: 0 };

function stalledMs(nowMs: number): number {
  const lateMs = nowMs - stalls.beatAtMs;
  return stalls.totalMs + (lateMs > SHORTEST_STALL_MS ? lateMs : 0);
}

function beat(): void {
  const nowMs = realNowMs();
  stalls.totalMs = stalledMs(nowMs);
  stalls.beatAtMs = --stalls.beatsLeft > 0 ? nowMs + BEAT_MS : Number.POSITIVE_INFINITY;
  if (stalls.beatsLeft > 0) realTimeout(beat, BEAT_MS).unref();
}

export const systemClock: Required<Clock> = {
  stalledMs(nowMs) {
    const isBeating = stalls.beatsLeft > 0;
    stalls.beatsLeft = BEATS_AFTER_LAST_QUESTION;
    if (!isBeating) beat();
    return stalledMs(nowMs);
  },
  nowMs: realNowMs,
  setTimer: (delayMs, fire) => realTimeout(fire, Math.min(Math.ceil(delayMs), LONGEST_TIMER_MS)),
  clearTimer: (timer) => clearRealTimeout(timer as Parameters<typeof clearTimeout>[0]),
};
