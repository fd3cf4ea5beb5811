import { expect, it } from 'vitest';
import { blankSecond } from '../../../src/analysis/activity.js';
import { liveEdges } from '../../../src/collector/serve/live-edges.js';

const NONE = { failures: 0, denied: 0, wouldDeny: 0, refused: 0 };

/** Ten calls of four attempts in each second from 90 to 99. */
const flow = {
  caller: 'orders',
  callee: 'db',
  addedAtMs: 99_500,
  seconds: Array.from({ length: 10 }, (_, i) => ({
    ...NONE,
    second: 90 + i,
    attempts: 40,
    retries: 30,
    extraAttempts: 30,
    maxAttempts: 4,
  })),
};

it('shows the load on an edge that has settled nothing yet, summed over its flows', () => {
  expect(liveEdges([], [flow, flow], 100_000)).toMatchObject([
    {
      caller: 'orders',
      attempts: 0,
      recent: { callsPerSecond: 20, attemptsPerSecond: 80, amplification: 4 },
    },
  ]);
});

it('holds its rates steady between the exports of a slow SDK', () => {
  expect(liveEdges([], [flow], 105_500)[0].recent.attemptsPerSecond).toBe(40);
});

it.for([-60, 7200])('reads the same from a sender whose clock is %i s off', (skew) => {
  const seconds = flow.seconds.map((each) => ({ ...each, second: each.second + skew }));
  expect(liveEdges([], [{ ...flow, seconds }], 100_000)).toEqual(liveEdges([], [flow], 100_000));
});

it('keeps the totals of an edge that has gone quiet', () => {
  expect(liveEdges([{ caller: 'orders', callee: 'db', attempts: 400 }], [flow], 110_000)).toMatchObject([
    { attempts: 400, recent: { attemptsPerSecond: 0, amplification: null } },
  ]);
});

it('reads amplification from seconds whose retries above have been reported, while the load keeps up', () => {
  const recentOf = (latest) => {
    const seconds = Array.from({ length: 10 }, (_, second) => ({
      ...blankSecond(90 + second),
      ...(second < 7 ? { attempts: 128, extraAttempts: 126 } : latest),
    }));
    return liveEdges([], [{ caller: 'a', callee: 'b', seconds, addedAtMs: 99_500 }], 100_000)[0].recent;
  };
  expect(recentOf({ attempts: 128, extraAttempts: 96 })).toMatchObject({
    amplification: 64,
    extraAttemptsPerSecond: 126,
  });
  expect(recentOf({ attempts: 2, extraAttempts: 0 }).amplification).toBeLessThan(64);
});
