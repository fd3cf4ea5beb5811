import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { score } from '../../src/drill/score.js';

const PHASES = { startMs: 0, faultPeriods: [{ fromMs: 2000, toMs: 4000 }], endMs: 10_000 };

function run(fails, perSecond = 10, arrivalsMs = []) {
  const users = Array.from({ length: 10 * perSecond }, (_, i) => {
    const startMs = (i * 1000) / perSecond;
    return { startMs, durationMs: i, ok: !fails(startMs) };
  });
  return score({ ...PHASES, users, arrivalsMs });
}

describe('score', () => {
  it('counts users in the phase in which they started, and load per user', () => {
    const { phases } = run((ms) => ms >= 3000 && ms < 4000, 10, [1999, 4000, ...Array(80).fill(2000)]);
    expect(phases.fault).toEqual({
      users: 20,
      unfinished: 0,
      succeeded: 10,
      arrivals: 80,
      load: 4,
      success: 0.5,
      p50Ms: 29,
      p99Ms: 39,
    });
    expect([phases.baseline.arrivals, phases.recovery.arrivals]).toEqual([1, 1]);
  });

  it.each([
    ['at once if nobody fails after the fault', (ms) => ms < 4000, 0],
    ['at the last failure', (ms) => ms <= 6500, 2500],
    ['only after a relapse', (ms) => ms < 4500 || ms === 8000, 4000],
    ['never if the last second is bad', (ms) => ms === 9500, null],
  ])('recovers %s', (_, fails, recoveryMs) => {
    expect(run(fails).recoveryMs).toBe(recoveryMs);
  });

  it('does not take one failure in a hundred for a relapse', () => {
    expect(run((ms) => ms % 1000 === 990, 100).recoveryMs).toBe(0);
  });

  it('gives no ratios and no recovery without users', () => {
    const { phases, recoveryMs } = score({ ...PHASES, users: [], arrivalsMs: [2500] });
    expect([phases.fault.load, phases.fault.success, recoveryMs]).toEqual([null, null, null]);
  });

  it('puts every user and arrival in exactly one second, in whatever order they come', () => {
    const time = fc.integer({ min: 0, max: 9999 });
    const user = fc.record({ startMs: time, durationMs: time, ok: fc.boolean() });
    fc.assert(
      fc.property(fc.array(user), fc.array(time), (users, arrivalsMs) => {
        const { timeline } = score({ ...PHASES, users, arrivalsMs });
        expect(timeline.reduce((sum, second) => sum + second.users, 0)).toBe(users.length);
        expect(timeline.reduce((sum, second) => sum + second.arrivals, 0)).toBe(arrivalsMs.length);
      }),
      { seed: 1 },
    );
  });
});
