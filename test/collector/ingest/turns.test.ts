import { setImmediate as loopTurn } from 'node:timers/promises';
import { afterEach, expect, it, vi } from 'vitest';
import { Turns } from '../../../src/collector/ingest/turns.js';

afterEach(() => vi.restoreAllMocks());

/** A backlog of exports that take 1 ms each, beside an event loop that accepts one connection in each turn. */
async function flood(connections) {
  let nowMs = 0;
  vi.spyOn(performance, 'now').mockImplementation(() => nowMs);
  const turns = new Turns();
  let stored = 0;
  const backlog = Array.from({ length: 5000 }, () =>
    turns.take(() => {
      nowMs++;
      stored++;
    }),
  );
  for (let accepted = 0; accepted < connections; accepted++) {
    nowMs += 0.2;
    turns.noteConnection();
    await loopTurn();
  }
  const result = { tookMs: nowMs, stored };
  await Promise.all(backlog);
  return result;
}

it('shares its time evenly between a backlog of exports and a backlog of connections', async () => {
  const { tookMs, stored } = await flood(2000);
  // Accepting alone takes 400 ms.
  expect(tookMs).toBeLessThan(900);
  expect(stored).toBeGreaterThan(350);
});
