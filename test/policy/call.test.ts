import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { VirtualClock } from '../../src/drill/simulation/virtual-clock.js';
import { Call } from '../../src/policy/call.js';
import { Guard } from '../../src/policy/guard.js';
import { resolveSettings } from '../../src/policy/settings.js';

const CALLER = {
  startedAtMs: 0,
  deadlineAtMs: Infinity,
  leftAtMs: Infinity,
  holdUntilMs: Infinity,
  mayBeShared: () => false,
};

/** A dependency on a virtual clock. `answer()` gives each attempt's outcome and how long it takes. */
function setUp(options, answer = () => ['error', 0]) {
  const clock = new VirtualClock();
  const guard = new Guard(resolveSettings(options), {
    clock: clock.forPolicy,
    random: () => 0.5,
    startedAtMs: 0,
  });
  const world = { clock, guard, answer, inFlight: 0, mostInFlight: 0, sentAtMs: [] };
  /** One try. Its `result` is an outcome or a denial's reason, and `atMs` when it came. */
  world.ask = (call = world.call(), then = () => {}) => {
    const tried = { call, result: undefined, atMs: undefined, releases: 0 };
    const settle = (result) => then(Object.assign(tried, { result, atMs: clock.nowMs }));
    const carryOut = ({ action, reason }) => {
      if (action === 'deny') settle(reason);
      if (action !== 'send') return;
      const [kind, latencyMs] = world.answer();
      world.sentAtMs.push(clock.nowMs);
      world.mostInFlight = Math.max(world.mostInFlight, ++world.inFlight);
      clock.after(latencyMs, () => {
        world.inFlight--;
        call.end(typeof kind === 'string' ? { kind } : kind, clock.nowMs);
        settle(kind);
      });
    };
    carryOut(call.ask(clock.nowMs, { onRelease: (verdict) => ++tried.releases && carryOut(verdict) }));
    return tried;
  };
  world.call = (caller, request) =>
    new Call(guard, { route: '', ...request }, caller && { ...CALLER, ...caller }, clock.nowMs);
  world.advance = (spanMs) => {
    clock.after(spanMs, () => {});
    clock.runUntil(clock.nowMs + spanMs);
  };
  return world;
}

function withBreakerOpen(options, kind = 'error') {
  const world = setUp(options, () => [kind, 0]);
  for (let count = 0; count < 20; count++) world.ask();
  world.advance(0);
  expect(world.guard.breakerState(0)).toBe('open');
  world.sentAtMs = [];
  return world;
}
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

describe('behind an open breaker', () => {
  it('calls wait, a few go as probes, and the rest follow once one succeeds', () => {
    const world = withBreakerOpen();
    const tries = times(100, () => world.ask());
    world.advance(3000);
    expect(world.sentAtMs.length).toBeLessThan(10);
    const probes = world.sentAtMs.length;
    world.answer = () => ['success', 5];
    world.advance(1000);
    expect(tries.filter(({ result }) => result === 'success')).toHaveLength(100 - probes);
  });

  it('calls fail fast, and callers are told so, only once the trouble has outlasted the hold', () => {
    const world = withBreakerOpen({ hold: { max: '2s' } });
    const [oldest] = times(30, () => world.ask());
    world.advance(1900);
    expect([oldest.result, oldest.call.isHopeless(1900)]).toEqual([undefined, false]);
    world.advance(150);
    expect([oldest.result, oldest.call.isHopeless(2050), world.ask().result]).toEqual([
      'breaker-open',
      true,
      'breaker-open',
    ]);
  });

  it('a full hold denies the oldest', () => {
    const world = withBreakerOpen({ hold: { calls: 3 } });
    expect(times(5, () => world.ask()).map(({ result }) => result)).toEqual([
      'breaker-open',
      'breaker-open',
      undefined,
      undefined,
      undefined,
    ]);
  });

  it.each([
    ['its caller leaves', { leftAtMs: 50 }],
    ["its caller's deadline passes", { deadlineAtMs: 50 }],
    ["its job's lock runs out", { holdUntilMs: 50 }],
  ])('a wait ends when %s', (_, caller) => {
    const world = withBreakerOpen();
    const tried = world.ask(world.call(caller));
    world.advance(80);
    expect([tried.result, world.sentAtMs]).toEqual(['breaker-open', []]);
  });

  it("a write's first attempt waits on though its caller has left", () => {
    const world = withBreakerOpen();
    world.answer = () => ['success', 0];
    const tried = world.ask(world.call({ leftAtMs: 10 }, { write: true }));
    world.advance(200);
    expect(tried.result).toBe('success');
  });

  it('work inside a transaction is sent at once', () => {
    const world = withBreakerOpen();
    world.ask(world.call({ inTransaction: true }));
    expect(world.sentAtMs).toEqual([0]);
  });

  it("a job's try is held and then sent, never denied", () => {
    const world = withBreakerOpen({ hold: { max: 300 }, breaker: { openMs: 5000 } });
    world.advance(1000);
    world.ask(world.call({ patient: true }));
    world.advance(400);
    expect(world.sentAtMs).toEqual([1300]);
  });

  it('a route that requests do without is held briefly, and not at all once that has cost a caller', () => {
    const world = withBreakerOpen({ breaker: { openMs: 9000 } });
    world.guard.fallbacks.givenUp('', true, 0);
    const patient = world.ask();
    world.ask(world.call({ leftAtMs: 1000 }));
    world.advance(900);
    expect(patient.result).toBeUndefined();
    world.advance(200);
    expect(patient.result).toBe('breaker-open');
  });
});

it.each([
  ['errors', 20, 'error'],
  ['errors', 60, 'error'],
  ['timeouts', 20, 'timeout'],
])(
  'a release after %s does not flood a dependency that answers one at a time, in %i ms',
  (_, serviceMs, kind) => {
    const world = withBreakerOpen({}, kind);
    let freeAtMs = 0;
    world.answer = () => {
      freeAtMs = Math.max(freeAtMs, world.clock.nowMs) + serviceMs;
      return ['success', freeAtMs - world.clock.nowMs];
    };
    world.mostInFlight = 0;
    const tries = times(6000 / serviceMs, () => world.ask());
    world.advance(7000);
    expect(tries.filter(({ result }) => result !== 'success')).toEqual([]);
    expect(world.mostInFlight).toBeLessThan(10);
  },
);

describe('a retry', () => {
  const retried = (world, caller, waitMs = 0) => {
    const { call } = world.ask(world.call(caller));
    world.advance(waitMs);
    const tried = world.ask(call);
    world.advance(0);
    return tried.result;
  };

  it.each([
    ['is sent by default', {}, undefined, 'error'],
    ['is sent inside a retry while the dependency is not in trouble', {}, { insideRetry: true }, 'error'],
    ['is denied inside a retry with no hold', { hold: 'off' }, { insideRetry: true }, 'inside-retry'],
    ['meets a limit that someone wrote down', { retry: { limit: 1 } }, undefined, 'retry-limit'],
    ['is stopped by a hang-up', {}, { leftAtMs: 0 }, 'caller-left'],
    ['is stopped by a deadline', {}, { deadlineAtMs: 0 }, 'deadline'],
    ['is not stopped after a write', {}, { leftAtMs: 0, hasWritten: true }, 'error'],
    [
      'is not stopped while others may share it',
      {},
      { leftAtMs: 0, mayBeShared: (isLikely) => !isLikely },
      'error',
    ],
    ['is not stopped in work that outlives its request', {}, { leftAtMs: -5000 }, 'error'],
  ])('%s', (_, options, caller, expected) => {
    expect(retried(setUp(options), caller)).toBe(expected);
  });

  it('that is only possibly shared is stopped for a dependency that has just been overloaded', () => {
    const world = withBreakerOpen({}, 'timeout');
    world.answer = () => ['success', 0];
    world.ask();
    world.advance(200);
    world.answer = () => ['error', 0];
    expect(retried(world, { leftAtMs: 200, mayBeShared: (isLikely) => !isLikely })).toBe('caller-left');
  });

  it('heeds "do not retry" unless it has waited long enough for things to change', () => {
    const final = { kind: 'error', final: true };
    const world = setUp({}, () => [final, 0]);
    expect([retried(world, undefined, 100), retried(world, undefined, 1500)]).toEqual([
      'told-not-to-retry',
      final,
    ]);
  });
});

it('whatever happens: never more attempts than tries, every waiter ends once and in time, and the counts add up', () => {
  const kind = fc.constantFrom(
    'error',
    'error',
    'timeout',
    'unreachable',
    'throttled',
    'success',
    'cancelled',
  );
  const plan = fc.record({
    atMs: fc.nat(3000),
    tries: fc.integer({ min: 1, max: 6 }),
    waitMs: fc.nat(300),
    patienceMs: fc.option(fc.nat(800)),
    route: fc.constantFrom('', 'a', 'b'),
    caller: fc.option(
      fc.record({ leftAtMs: fc.nat(6000), patient: fc.boolean(), insideRetry: fc.boolean() }),
      { nil: undefined },
    ),
  });
  const hold = fc.record({
    maxMs: fc.integer({ min: 1, max: 2000 }),
    calls: fc.integer({ min: 1, max: 30 }),
  });
  const answers = fc.array(fc.tuple(kind, fc.nat(200)), { minLength: 1 });
  let held = 0;
  fc.assert(
    fc.property(fc.array(plan, { size: 'max', maxLength: 80 }), answers, hold, (plans, answers, hold) => {
      let turn = 0;
      const options = { hold, breaker: { minimumAttempts: 4 }, budget: { type: 'adaptive', tokens: 3 } };
      const world = setUp(options, () => answers[turn++ % answers.length]);
      const [tries, calls, most] = [[], [], { heldMs: 0, waiters: 0 }];
      for (const { atMs, waitMs, patienceMs, route, caller, ...loop } of plans)
        world.clock.after(atMs, () => {
          const call = world.call(caller, { route });
          calls.push(call);
          const attempt = (left) => {
            const next = ({ result }) => {
              most.heldMs = Math.max(most.heldMs, call.heldMs);
              if (result !== 'success' && left > 1) world.clock.after(waitMs, () => attempt(left - 1));
            };
            const tried = world.ask(call, next);
            tries.push(tried);
            held += Number(call.isHeld);
            most.waiters = Math.max(most.waiters, calls.filter(({ isHeld }) => isHeld).length);
            world.clock.after(patienceMs ?? Infinity, () => {
              if (!call.isHeld || tried.result || tried.releases) return;
              call.abandon(world.clock.nowMs);
              next(Object.assign(tried, { result: 'abandoned' }));
            });
          };
          attempt(loop.tries);
        });
      world.advance(60_000);
      expect(most.heldMs).toBeLessThanOrEqual(hold.maxMs + 20);
      expect(most.waiters).toBeLessThanOrEqual(hold.calls);
      expect(tries.filter(({ result, releases }) => result === undefined || releases > 1)).toEqual([]);
      const unsent = tries.filter(({ result }) => !answers.some(([each]) => each === result)).length;
      expect(world.sentAtMs.length + unsent).toBe(tries.length);
      expect(calls.reduce((sum, { attempts }) => sum + attempts, 0)).toBe(world.sentAtMs.length);
    }),
    { seed: 13, numRuns: 150 },
  );
  expect(held).toBeGreaterThan(500);
});
