import { describe, expect, it } from 'vitest';
import { seededRandom } from '../../src/drill/random.js';
import { Scorer, score } from '../../src/drill/score.js';

const FAULT = { fromMs: 20_000, toMs: 25_000 };
const RUN = { arrivalsMs: [], startMs: 0, faultPeriods: [FAULT], endMs: 45_000 };

/** Twenty users a second, who all fail from the fault's start until `wellAtMs`. */
function usersOf(usualShare, wellAtMs, seed) {
  const random = seededRandom(seed);
  return Array.from({ length: 900 }, (_, index) => {
    const startMs = index * 50;
    const isDown = startMs >= FAULT.fromMs && startMs < wellAtMs;
    return { startMs, durationMs: 1, ok: random() >= usualShare && !isDown };
  });
}

describe.each([0.02, 0.1, 0.3])('a system that always fails %s of its users', (usualShare) => {
  const recoveries = (wellAtMs, recoveryOf = (run) => score(run).recoveryMs) =>
    Array.from({ length: 20 }, (_, seed) =>
      recoveryOf({ ...RUN, users: usersOf(usualShare, wellAtMs, seed) }),
    );
  const nearFive = (ms) => ms !== null && Math.abs(ms - 5000) <= 1000;

  it('recovers when it is back to that', () => {
    expect(recoveries(30_000).filter(nearFive).length).toBeGreaterThanOrEqual(18);
  });

  it('never recovers if it stays down', () => {
    expect(new Set(recoveries(Number.POSITIVE_INFINITY))).toEqual(new Set([null]));
  });

  it('is held to 95% where no failure is usual', () => {
    const strictly = (run) => new Scorer(run).recoveryIn({ fromMs: FAULT.toMs, toMs: run.endMs }, 1);
    expect(recoveries(30_000, strictly).filter(nearFive).length).toBeLessThan(10);
  });
});

it('finds the end of the failures among very few users', () => {
  const users = Array.from({ length: 45 }, (_, second) => ({
    startMs: second * 1000,
    durationMs: 1,
    ok: second !== 3 && (second < 20 || second > 33),
  }));
  expect(score({ ...RUN, users }).recoveryMs).toBe(8000);
});
