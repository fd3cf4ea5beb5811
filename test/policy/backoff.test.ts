import fc from 'fast-check';
import { expect, it } from 'vitest';
import { backoffMs, JITTERS } from '../../src/policy/backoff.js';

it('keeps every wait between zero and the cap, however high the attempt', () => {
  const settings = fc.record({
    baseMs: fc.nat(1e5),
    maxMs: fc.nat(1e6),
    jitter: fc.constantFrom(...JITTERS),
  });
  const draw = fc.double({ min: 0, max: 1, maxExcluded: true, noNaN: true });
  fc.assert(
    fc.property(
      settings,
      fc.integer({ min: 1, max: 1e9 }),
      fc.nat(1e7),
      draw,
      (backoff, retry, lastMs, value) => {
        const waitMs = backoffMs(backoff, retry, lastMs, () => value);
        return waitMs >= 0 && waitMs <= backoff.maxMs;
      },
    ),
    { seed: 1, numRuns: 1000 },
  );
});

it.each([
  ['full', 0, 400],
  ['equal', 200, 400],
  ['proportional', 300, 500],
  ['decorrelated', 100, 750],
  ['none', 400, 400],
])('spreads the third wait under %s jitter from %i to %i ms', (jitter, lowMs, highMs) => {
  const settings = { baseMs: 100, maxMs: 10_000, jitter };
  expect([0, 1].map((value) => backoffMs(settings, 3, 250, () => value))).toEqual([lowMs, highMs]);
});

it.each(JITTERS.filter((jitter) => jitter !== 'none'))(
  'still spreads waits at the cap under %s jitter',
  (jitter) => {
    const waitsMs = [0.7, 0.8, 0.9].map((value) =>
      backoffMs({ baseMs: 100, maxMs: 1000, jitter }, 20, 1000, () => value),
    );
    expect(new Set(waitsMs).size).toBe(3);
  },
);
