/**
 * The collector's own time. It starts from the wall clock, runs with the monotonic one, and is carried over a
 * restart. So when the wall clock is stepped, no order or silence changes its length, traces go on settling, and no
 * history expires early. Every instant in memory and on disk is in this time, and `toWall` converts it for showing.
 */

/** Smaller differences between the two clocks are jitter, and not a step. */
const MIN_STEP_MS = 1000;
const MAX_STEPS = 1000;
/**
 * Only the wall clock can tell how long the collector was down, and it may be wrong by years. A week ends every
 * order and silence, and leaves most of `store.retention`.
 */
const MAX_DOWNTIME_MS = 7 * 86_400_000;
const INSTANT_FIELD = /^(at|now|from|to|since|until|coveredFrom|\w+At)Ms$/;

export interface ClockRecord {
  id: 'clock';
  atMs: number;
  /** From each `atMs` on, the wall clock read `offsetMs` more than this one. Oldest first. */
  steps: { atMs: number; offsetMs: number }[];
}

export class CollectorClock {
  private readonly originMs: number;
  private steps: ClockRecord['steps'];

  constructor(saved?: ClockRecord) {
    this.steps = saved?.steps ?? [];
    this.originMs = (saved ? saved.atMs + downtimeMs(saved) : Date.now()) - performance.now();
  }

  nowMs(): number {
    const nowMs = Math.round(this.originMs + performance.now());
    const offsetMs = Date.now() - nowMs;
    if (Math.abs(offsetMs - (this.steps.at(-1)?.offsetMs ?? 0)) >= MIN_STEP_MS)
      this.steps = [...this.steps, { atMs: nowMs, offsetMs }].slice(-MAX_STEPS);
    return nowMs;
  }

  /** What the wall clock read at this instant, or will read if it is not stepped again. */
  toWall(instantMs: number): number {
    return instantMs + (this.steps.findLast(({ atMs }) => atMs <= instantMs)?.offsetMs ?? 0);
  }

  /** A copy of JSON data with its instants in wall time. They are known by their names, such as `startedAtMs`. */
  inWallTime<Data>(data: Data): Data {
    if (this.steps.length === 0) return data;
    return JSON.parse(JSON.stringify(data), (name, value) =>
      typeof value === 'number' && INSTANT_FIELD.test(name) ? this.toWall(value) : value,
    );
  }

  record(): ClockRecord {
    return { id: 'clock', atMs: this.nowMs(), steps: this.steps };
  }
}

/**
 * How long the collector was down. If the wall clock had been stepped, that step may have been kept or undone since.
 * Each case gives a downtime, and the shorter one that is not negative is taken.
 */
function downtimeMs({ atMs, steps }: ClockRecord): number {
  const candidates = [steps.at(-1)?.offsetMs ?? 0, 0].map((offsetMs) => Date.now() - offsetMs - atMs);
  const possible = candidates.filter((ms) => ms > -MIN_STEP_MS);
  return possible.length > 0 ? Math.max(0, Math.min(...possible, MAX_DOWNTIME_MS)) : 0;
}
