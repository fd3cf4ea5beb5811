import { describe, expect, it } from 'vitest';
import {
  canTellCallsApart,
  findBackoff,
  findTimeouts,
  waitsBetween,
} from '../../../src/drill/rehearsal/behaviour.js';

const attempt = (identity, startMs, endMs, outcome = 'failed', retryAfterMs = undefined) => ({
  identity,
  startMs,
  endMs,
  outcome,
  retryAfterMs,
});

describe('waits between attempts', () => {
  it('follows interleaved calls, and takes no repeat after a success for a retry', () => {
    const waits = waitsBetween([
      attempt('a', 0, 10),
      attempt('b', 50, 60, 'abandoned'),
      attempt('a', 110, 120, 'failed', 1000),
      attempt('b', 160, 170, 'answered'),
      attempt('a', 320, 330),
      attempt('b', 900, 910),
    ]);
    expect(waits).toMatchObject([
      { beforeAttempt: 2, count: 2, p50Ms: 100, ignoredRetryAfter: 0 },
      { beforeAttempt: 3, count: 1, p50Ms: 200, ignoredRetryAfter: 1 },
    ]);
  });

  it('takes no gap between the attempts of two loops for a wait', () => {
    const timedOut = (startMs) => attempt('a', startMs, startMs + 1000, 'abandoned');
    expect(waitsBetween([0, 1100, 1105, 2205, 2300].map(timedOut))).toMatchObject([
      { beforeAttempt: 2, p50Ms: 100 },
    ]);
  });

  it('cannot be measured when healthy calls look alike', () => {
    const healthy = (identities) => [...identities].map((identity) => attempt(identity, 0, 1, 'answered'));
    expect([canTellCallsApart(healthy('abcd')), canTellCallsApart(healthy('aaaa'))]).toEqual([true, false]);
  });
});

describe('backing off', () => {
  it.each([
    ['a storm that climbs', [30, 100, 300, 600, 640, 640], [6000], null],
    ['a steady load', [10, 10, 10, 10, 10, 10], [6000], null],
    ['one quiet last second', [40, 40, 40, 40, 40, 5], [6000], null],
    ['a pause before a second wave', [40, 0, 40, 40, 40, 40], [6000], null],
    ['a fall because one fault ended', [40, 40, 40, 10, 10, 10], [3000, 6000], null],
    ['a breaker that opens', [25, 40, 4, 4, 4, 4], [6000], 2000],
    ['a breaker that opens at once', [4, 1, 1, 1, 1, 1], [6000], 0],
  ])('judges %s', (_, rates, faultEndsMs, afterMs) => {
    expect(
      findBackoff(
        rates.map((arrivals) => ({ arrivals })),
        10,
        faultEndsMs,
      ).afterMs,
    ).toBe(afterMs);
  });
});

describe('timeouts', () => {
  it('counts calls that outlast their user', () => {
    const attempts = [attempt('a', 0, 8000), attempt('b', 1000, undefined, 'open'), attempt('c', 7000, 8000)];
    expect(findTimeouts(attempts, 3000, 10_000)).toMatchObject({
      timedOut: 0,
      neverTimedOut: 2,
      longestMs: 9000,
    });
  });

  it('does not blame a call that the end of the fault cut short of its timeout', () => {
    const attempts = [attempt('a', 0, 5000, 'abandoned'), attempt('b', 4000, 8000)];
    expect(findTimeouts(attempts, 3000, 10_000)).toMatchObject({
      timedOut: 1,
      typicalMs: 5000,
      neverTimedOut: 0,
    });
  });
});
