import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { CollectorClock } from '../../src/collector/clock.js';

const START_MS = Date.UTC(2026, 0, 1);
const [HOUR_MS, DAY_MS] = [3_600_000, 86_400_000];
const step = (byMs) => vi.setSystemTime(Date.now() + byMs);

beforeEach(() => void vi.useFakeTimers({ now: START_MS, toFake: ['Date', 'performance'] }));
afterEach(() => void vi.useRealTimers());

it.for([-HOUR_MS, 400 * DAY_MS])(
  'runs on through a step of %i ms, and shows each instant as the wall clock read then',
  (byMs) => {
    const clock = new CollectorClock();
    const givenAtMs = clock.nowMs();
    vi.advanceTimersByTime(5000);
    step(byMs);
    const nowMs = clock.nowMs();
    expect(nowMs - givenAtMs).toBe(5000);
    expect(
      clock.inWallTime({ givenAtMs, nowMs, untilMs: nowMs + 10, forMs: 10, rows: [{ startMs: nowMs }] }),
    ).toEqual({
      givenAtMs: START_MS,
      nowMs: Date.now(),
      untilMs: Date.now() + 10,
      forMs: 10,
      rows: [{ startMs: nowMs }],
    });
  },
);

it.for([
  ['no step', 0, 0, 60_000],
  ['a step forward that stays', 60 * DAY_MS, 0, 60_000],
  ['a step back that stays', -HOUR_MS, 0, 60_000],
  ['a step forward that is taken back', 60 * DAY_MS, -60 * DAY_MS, 60_000],
  ['a step back that is taken back', -60 * DAY_MS, 60 * DAY_MS, 60_000],
  ['a step back while it is down', 0, -HOUR_MS, 0],
  ['a leap of years while it is down', 0, 900 * DAY_MS, 7 * DAY_MS],
])(
  'after a minute down and %s, it has moved on no further than it must',
  ([, runningMs, downMs, passedMs]) => {
    const clock = new CollectorClock();
    step(runningMs);
    const saved = clock.record();
    vi.advanceTimersByTime(60_000);
    step(downMs);
    expect(new CollectorClock(saved).nowMs() - saved.atMs).toBe(passedMs);
  },
);
