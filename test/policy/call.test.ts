import { describe, expect, it } from 'vitest';
import { guarded } from '../support/guarded.js';

/** The result of a second try, `waitMs` after a first that failed. */
function retried(world, caller, waitMs = 10, request = {}) {
  const { call } = world.ask(world.call(request, caller));
  world.advance(waitMs);
  const tried = world.ask(call);
  world.advance(10);
  return tried.result;
}
const leave = (caller, atMs = 0) => {
  caller.leftAtMs = atMs;
  caller.close();
  return caller;
};

describe('a retry', () => {
  it.each([
    ['is sent by default', {}, () => undefined, 'error'],
    ['is sent inside a retry', {}, (world) => world.caller({ insideRetry: true }), 'error'],
    [
      'is denied inside a retry with no hold',
      { hold: 'off' },
      (world) => world.caller({ insideRetry: true }),
      'inside-retry',
    ],
    ['meets a limit that someone wrote down', { retry: { limit: 1 } }, () => undefined, 'retry-limit'],
    ['is stopped by a hang-up', {}, (world) => leave(world.caller()), 'caller-left'],
    ['is stopped by a deadline', {}, (world) => world.caller({ timeoutMs: 5 }), 'deadline'],
    [
      'is not stopped after a write',
      {},
      (world) => Object.assign(leave(world.caller()), { hasWritten: true }),
      'error',
    ],
    [
      'is not stopped while another request may share it',
      {},
      (world) => world.caller() && leave(world.caller()),
      'error',
    ],
    [
      'is not stopped in work that outlives its request',
      {},
      (world) => leave(world.caller(), -5000),
      'error',
    ],
  ])('%s', (_, options, callerIn, expected) => {
    const world = guarded(options);
    expect(retried(world, callerIn(world))).toBe(expected);
  });

  it.each([
    ['error', 'error'],
    ['timeout', 'caller-left'],
  ])('after a %s, beside a request that has calls of its own, gives %s', (kind, expected) => {
    const world = guarded({}, () => [kind, 1]);
    world.caller().callBegan();
    expect(retried(world, leave(world.caller()))).toBe(expected);
  });

  it('heeds "do not retry" unless it has waited long enough for things to change', () => {
    const world = guarded({}, () => [{ kind: 'error', final: true }, 1]);
    expect([retried(world, undefined, 100), retried(world, undefined, 600)]).toEqual([
      'told-not-to-retry',
      'error',
    ]);
  });

  it("is stopped by the fleet's verdict, unless this instance's own calls succeed", () => {
    const world = guarded();
    world.guard.setOverride({ downUntilMs: 60_000 }, 0);
    expect(retried(world)).toBe('fleet-outage');
    world.answer = () => ['success', 1];
    world.every(5, 1, () => world.ask());
    world.answer = () => ['error', 1];
    expect(retried(world)).toBe('error');
  });
});

it('a hang-up never stops a first attempt', () => {
  const world = guarded();
  const tried = world.ask(world.call({}, leave(world.caller())));
  expect(tried.sentAtMs).toBe(0);
});

it('a refused write learns of it no sooner than its timeout would have told it, and is never sent', () => {
  const world = guarded({}, () => ['success', Infinity]);
  const write = () => world.loop(world.call({ write: true }), { timeoutMs: 300 });
  const [first, retry] = world.every(20, 200, write)[150];
  expect([first.sentAtMs, retry.sentAtMs, retry.endedAtMs - retry.askedAtMs]).toEqual([3000, undefined, 300]);
});
