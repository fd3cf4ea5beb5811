import { createServer } from 'node:http';
import { describe, expect, it, onTestFinished } from 'vitest';
import { nowMs } from '../../src/drill/clock.js';
import { sendLoad, userTimesMs } from '../../src/drill/load.js';
import { listen } from './listen.js';

async function load(handler, plan = {}) {
  const { url } = await listen(createServer(handler), onTestFinished);
  const results = [];
  const { lagP99Ms, unfinishedMs } = await sendLoad({
    requests: [{ url }],
    stages: [{ perSecond: 100, durationMs: 100 }],
    timeoutMs: 30_000,
    seed: 1,
    startMs: nowMs(),
    onResult: (result) => results.push(result),
    ...plan,
  });
  return { outcomes: results.map(({ outcome, ok }) => `${outcome} ${ok}`), lagP99Ms, unfinishedMs };
}

describe('the load generator', () => {
  it('sends each stage at its rate, at times that the seed fixes', () => {
    const stages = [10, 20].map((perSecond) => ({ perSecond, durationMs: 2000 }));
    const times = userTimesMs(stages, 1);
    expect([times.filter((ms) => ms < 2000).length, times.length]).toEqual([20, 60]);
    expect(userTimesMs(stages, 1)).toEqual(times);
    expect(userTimesMs(stages, 2)).not.toEqual(times);
  });

  it('goes on sending while nothing is answered', async () => {
    const waiting = [];
    const { outcomes } = await load((_, response) => {
      if (waiting.push(response) === 10) for (const one of waiting) one.end();
    });
    expect(outcomes).toEqual(Array(10).fill('200 true'));
  });

  it('gives up on a body that never ends', async () => {
    const { outcomes } = await load((_, response) => response.write('a'), { timeoutMs: 50 });
    expect(outcomes).toEqual(Array(10).fill('timeout false'));
  });

  it('reports how late it was', async () => {
    const { lagP99Ms } = await load((_, response) => response.end(), { startMs: nowMs() - 500 });
    expect(lagP99Ms).toBeGreaterThan(400);
  });

  it('stops on abort, and counts no dropped request as a failure', async () => {
    const stop = new AbortController();
    const stages = [{ perSecond: 100, durationMs: 600_000 }];
    const { outcomes, unfinishedMs } = await load(() => stop.abort(), { stages, signal: stop.signal });
    expect(outcomes).toEqual([]);
    expect(unfinishedMs.length).toBeGreaterThan(0);
  });
});
