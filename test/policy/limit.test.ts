import fc from 'fast-check';
import { expect, it } from 'vitest';
import { seededRandom } from '../../src/drill/random.js';
import { guarded, sentOf } from '../support/guarded.js';

/** One worker behind an endless queue, which finishes work whose caller has left. */
function oneWorker(serviceMsAt) {
  let freeAtMs = 0;
  const world = guarded({}, () => {
    const { nowMs } = world.clock;
    freeAtMs = Math.max(freeAtMs, nowMs) + serviceMsAt(nowMs);
    return ['success', freeAtMs - nowMs];
  });
  return world;
}
const LOOP = { timeoutMs: 1000 };
const servedOf = (loops) => loops.filter((tries) => tries.at(-1).result === 'success').length;

it('is never moved by errors', () =>
  fc.assert(
    fc.property(fc.nat(), fc.nat(100), (seed, percent) => {
      const random = seededRandom(seed);
      const world = guarded({}, () => [random() * 100 < percent ? 'error' : 'success', random() * 500]);
      return world
        .every(20, 100, () => world.loop(world.call(), LOOP) && world.guard.limit.size)
        .every((size) => size === Infinity);
    }),
    { seed: 5, numRuns: 30 },
  ));

it('takes attempts that hang among quick answers for lost, and delays nobody', () => {
  const random = seededRandom(2);
  const world = guarded({}, () => ['success', random() < 0.2 ? Infinity : 5]);
  const loops = world.every(10, 1000, () => world.loop(world.call(), LOOP));
  expect(loops.flat().filter(({ sentAtMs, askedAtMs }) => sentAtMs !== askedAtMs)).toEqual([]);
});

it('serves as many as no agent when most attempts time out in a retry loop further down', () => {
  const random = seededRandom(3);
  const world = guarded({}, () => ['success', random() < 0.8 ? 400 : 10]);
  const loops = world.every(60, 1000, () => world.loop(world.call(), { timeoutMs: 300 }));
  world.advance(3000);
  // With no agent, a user is served unless all four attempts time out.
  expect(servedOf(loops) / 1000).toBeGreaterThan(1 - 0.8 ** 4 - 0.04);
});

it('ends any overload that retries would keep alive, and then lifts', () =>
  fc.assert(
    fc.property(fc.integer({ min: 5, max: 140 }), fc.integer({ min: 4, max: 10 }), (serviceMs, slowdown) => {
      const world = oneWorker((nowMs) => serviceMs * (nowMs > 2000 && nowMs < 6000 ? slowdown : 1));
      const gapMs = serviceMs / 0.7;
      const users = (forMs) =>
        world.every(gapMs, Math.floor(forMs / gapMs), () => world.loop(world.call(), LOOP));
      users(25_000);
      const later = users(15_000);
      world.advance(1000);
      expect(later.filter((tries) => tries.length > 1)).toEqual([]);
      expect(world.guard.limit.size).toBe(Infinity);
    }),
    { seed: 6, numRuns: 15 },
  ));

it('keeps a dependency that cannot serve everyone busy with calls that are still wanted', () => {
  const world = oneWorker(() => 20);
  const loops = world.every(5, 9000, () => world.loop(world.call(), LOOP));
  world.advance(10_000);
  // It can serve 50 a second. With no limit, it serves nobody after the first second.
  expect(servedOf(loops.slice(2000))).toBeGreaterThan(0.95 * 50 * 35);
});

it('serves a route again, however many attempts a fault has swallowed for good', () =>
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 200 }), fc.constantFrom('', 'long poll'), (swallowed, route) => {
      const world = guarded({}, ({ request }) => [
        'success',
        request.write || world.clock.nowMs < 2500 ? Infinity : 5,
      ]);
      const loops = world.every(25, 400, (index) => {
        if (index < swallowed) world.ask(world.call({ route, write: true }));
        return world.loop(world.call(), { timeoutMs: 500, attempts: 1 });
      });
      world.advance(1000);
      expect(servedOf(loops.slice(240))).toBe(160);
    }),
    { seed: 7, numRuns: 20 },
  ));

it('serves a caller that would wait longer, beside others whose timeouts are too short', () => {
  const world = guarded({}, () => ['success', 600]);
  const loops = world.every(20, 500, (index) =>
    world.loop(world.call(), { attempts: 1, timeoutMs: index % 25 ? 300 : 5000 }),
  );
  world.advance(5000);
  expect(servedOf(loops)).toBe(20);
});

it('gives a route that requests are served without its failure at once', () => {
  const waitsWith = (wasServed) => {
    const world = guarded({}, () => ['success', Infinity]);
    world.every(20, 200, () => world.ask(world.call(), LOOP));
    world.guard.givenUp('', wasServed, world.clock.nowMs);
    const tries = world.every(20, 20, () => world.ask(world.call(), LOOP));
    world.advance(1000);
    const unsent = tries.filter((each) => !sentOf([each]).length);
    return new Set(unsent.map(({ askedAtMs, endedAtMs }) => endedAtMs - askedAtMs));
  };
  expect([waitsWith(false), waitsWith(true)]).toEqual([new Set([1000]), new Set([0])]);
});
