import { createServer } from 'node:http';
import { describe, expect, it, onTestFinished } from 'vitest';
import { nowMs } from '../../src/drill/clock.js';
import { sendLoad, steadyOffsetsMs } from '../../src/drill/load.js';
import { listen } from './listen.js';

async function load(handler, plan = {}) {
  const { url } = await listen(createServer(handler), onTestFinished);
  const results = [];
  const { lagP99Ms, unfinishedMs } = await sendLoad({
    offsetsMs: steadyOffsetsMs(100, 100, () => 0),
    visit: (send) => send({ url }),
    timeoutMs: 30_000,
    startMs: nowMs(),
    onResult: (result) => results.push(result),
    ...plan,
  });
  return { outcomes: results.map(({ outcome, ok }) => `${outcome} ${ok}`), lagP99Ms, unfinishedMs };
}

describe('the load generator', () => {
  it('spaces users evenly, from a random start', () => {
    expect(steadyOffsetsMs(4, 1000, () => 0.5)).toEqual([125, 375, 625, 875]);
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
    const offsetsMs = steadyOffsetsMs(100, 600_000, () => 0);
    const { outcomes, unfinishedMs } = await load(() => stop.abort(), { offsetsMs, signal: stop.signal });
    expect(outcomes).toEqual([]);
    expect(unfinishedMs.length).toBeGreaterThan(0);
  });
});
