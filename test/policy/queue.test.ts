import { expect, it } from 'vitest';
import { QueueRoom } from '../../src/policy/queue.js';
import { guarded, sentOf, times } from '../support/guarded.js';

/** A dependency that is down, under a hold that someone wrote. */
function holding(hold = {}, shared = {}) {
  const world = guarded({ hold: { max: '8s', ...hold } }, undefined, shared);
  world.every(2, 25, () => world.ask());
  return world;
}
const heldOf = (tries) => tries.filter(({ call }) => call.isHeld);

it('keeps reads waiting through a fault, sends the newest as probes, and the rest once one succeeds', () => {
  const world = holding();
  const tries = world.every(1, 100, () => world.ask());
  world.advance(3000);
  const waiting = heldOf(tries);
  expect(waiting.length).toBeGreaterThan(40);
  expect(waiting[0]).toBe(tries[0]);
  world.answer = () => ['success', 5];
  world.advance(300);
  expect(new Set(waiting.map(({ result }) => result))).toEqual(new Set(['success']));
});

it('fails calls fast, and tells callers so, once the fault has outlasted the hold', () => {
  const world = holding({ max: '2s' });
  const early = world.every(10, 150, () => world.ask());
  expect(early[0].call.tellsCallersNotToRetry(world.clock.nowMs)).toBe(false);
  world.every(10, 60, () => world.ask());
  expect(heldOf(times(20, () => world.ask()))).toEqual([]);
  expect([heldOf(early), early[0].call.tellsCallersNotToRetry(world.clock.nowMs)]).toEqual([[], true]);
});

it('ends the wait of the oldest when it is full', () => {
  const world = holding({ calls: 2 });
  expect(times(3, () => world.ask()).map(({ result }) => result)).toEqual([
    'breaker-open',
    undefined,
    undefined,
  ]);
});

it('holds no more bytes than there is room for, over all dependencies together', () => {
  const room = new QueueRoom();
  const worlds = [holding({}, { room }), holding({}, { room })];
  const ask = (world) => world.ask(world.call({ bytes: () => 2 ** 20 }));
  expect(heldOf(times(200, (index) => ask(worlds[index % 2])))).toHaveLength(32);
  for (const world of worlds) world.advance(10_000);
  expect(room).toEqual(new QueueRoom());
});

it('sends what it holds when an order comes, but not the retries that the order stops', () => {
  const world = holding();
  const [first, retry] = [world.ask(), world.ask(world.tries[0].call)];
  world.guard.setOverride({ stopRetries: true }, world.clock.nowMs);
  expect([sentOf([first]), retry.result]).toEqual([[first], 'order']);
});

it.each([
  ['work in a transaction', (caller) => Object.defineProperty(caller, 'inTransaction', { value: true }), 0],
  ['a job past its lock', (caller) => Object.assign(caller, { holdUntilMs: caller.startedAtMs + 20 }), 20],
])('does not hold %s', (_, prepare, mostMs) => {
  const world = holding();
  const tried = world.ask(world.call({}, prepare(world.caller({ insideRetry: true }))));
  world.advance(30);
  expect([tried.result, tried.endedAtMs - tried.askedAtMs]).toEqual(['breaker-open', mostMs]);
});
