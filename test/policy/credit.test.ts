import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { seededRandom } from '../../src/drill/random.js';
import { guarded, sentOf, times } from '../support/guarded.js';

/** A route whose credit is spent. */
function down(options, request, kind = 'error') {
  const world = guarded(options, () => [kind, 1]);
  world.every(2, 30, () => world.ask(world.call(request)));
  expect(world.guard.credit(world.clock.nowMs)).toBe(0);
  return world;
}
const isServed = (tries) => tries.at(-1).result === 'success';

it('stays between 0 and 200, and is never 0 after a success', () => {
  const steps = fc.array(fc.tuple(fc.constantFrom('success', 'error', 'error', 'timeout'), fc.nat(300)), {
    size: 'large',
  });
  fc.assert(
    fc.property(steps, (sequence) => {
      const world = guarded({ hold: 'off' });
      const call = world.call();
      for (const [kind, gapMs] of sequence) {
        world.answer = () => [kind, 0];
        const tried = world.ask(call);
        world.advance(gapMs);
        const credit = world.guard.credit(world.clock.nowMs);
        expect(credit).toBeGreaterThanOrEqual(tried.result === 'success' ? 1 : 0);
        expect(credit).toBeLessThanOrEqual(200);
      }
    }),
    { seed: 4 },
  );
});

it('keeps the retries going while one attempt in ten works', () => {
  const random = seededRandom(1);
  const world = guarded({}, () => [random() < 0.9 ? 'error' : 'success', 2]);
  const loops = world.every(20, 2000, () => world.loop(world.call(), { attempts: 8 }));
  world.advance(10_000);
  expect(loops.filter(isServed).length / 2000).toBeGreaterThan(1 - 0.9 ** 8 - 0.03);
});

it('sends a dead dependency a fraction of its usual load, and all of it again after one success', () => {
  const world = guarded();
  const during = world.every(10, 1000, () => world.loop(world.call()));
  expect(sentOf(during).length).toBeLessThan(300);
  world.answer = () => ['success', 1];
  const after = world.every(10, 100, () => world.ask());
  expect(after.filter(({ isDenied }) => isDenied).length).toBeLessThanOrEqual(4);
});

it('does what the worked outage in docs/policies.md shows', () => {
  const world = guarded({}, () => [
    world.clock.nowMs >= 1000 && world.clock.nowMs < 6000 ? 'error' : 'success',
    5,
  ]);
  const loops = world.every(50, 160, () => world.loop(world.call()));
  world.advance(3000);
  const played = times(8, (second) => {
    const isIn = (atMs) => Math.floor(atMs / 1000) === second;
    const asked = world.tries.filter(({ askedAtMs }) => isIn(askedAtMs));
    const sent = world.tries.filter(({ sentAtMs }) => isIn(sentAtMs));
    const served = loops.filter((tries) => isIn(tries[0].askedAtMs) && isServed(tries));
    const counts = [asked, sent, asked.filter(({ isDenied }) => isDenied), served].map(
      ({ length }) => length,
    );
    return `| ${second} | ${counts.join(' | ')} |`;
  });
  expect(readFileSync('docs/policies.md', 'utf8').match(/^(\| \d+ ){5}\|/gm)).toEqual(played);
});

it('takes failures that come together for one event', () => {
  const world = guarded({}, () => (world.clock.nowMs === 0 ? ['reset', 1] : ['success', 500]));
  const loops = times(300, () => world.loop(world.call(), { attempts: 2, waitMs: 20 }));
  world.advance(1000);
  expect(loops.filter(isServed)).toHaveLength(300);
});

it('waits for the successes of a dependency whose errors come back sooner', () => {
  const world = guarded({}, () => ['success', 300]);
  world.every(400, 1, () => world.ask());
  let turn = 0;
  world.answer = () => (turn++ % 2 ? ['error', 1] : ['success', 300]);
  const tries = world.every(1, 250, () => world.ask());
  expect(sentOf(tries)).toHaveLength(250);
});

it('makes a denial take as long as a slow failure does', () => {
  const world = guarded({}, () => ['error', 400]);
  const denied = world.every(20, 200, () => world.ask()).filter(({ isDenied }) => isDenied);
  expect(denied.length).toBeGreaterThan(50);
  for (const { askedAtMs, endedAtMs } of denied) expect(endedAtMs - askedAtMs).toBeCloseTo(405, -1.5);
});

it('gives an hourly job its retries, though the last run used them all', () => {
  const world = guarded();
  const runs = world.every(3_600_000, 3, () => world.loop(world.call(), { attempts: 20 }));
  expect(runs.map((tries) => sentOf(tries).length)).toEqual([20, 20, 20]);
});

it.each([{ kind: 'cancelled' }, { kind: 'rejected' }, { kind: 'error', final: true }])(
  'is not spent by %o',
  (outcome) => {
    const world = guarded({}, () => [outcome, 1]);
    expect(sentOf(world.every(2, 100, () => world.ask()))).toHaveLength(100);
  },
);

it('stops retries after 429s, and never a first attempt', () => {
  const world = down({}, {}, 'throttled');
  const loops = world.every(10, 500, () => world.loop(world.call()));
  expect(sentOf(loops.map(([first]) => first))).toHaveLength(500);
  expect(sentOf(loops).length).toBeLessThan(550);
  expect(new Set(loops.flat().flatMap(({ isDenied, result }) => (isDenied ? result : [])))).toEqual(
    new Set(['budget-exhausted']),
  );
  expect([world.guard.breakerState(world.clock.nowMs), world.guard.budgetTokens(world.clock.nowMs)]).toEqual([
    'closed',
    0,
  ]);
});

it.each([
  [{}, 'breaker-open', 'breaker-open'],
  [{ budget: 'off' }, 'breaker-open', 'breaker-open'],
  [{ breaker: 'off' }, undefined, 'budget-exhausted'],
  [{ breaker: 'off', budget: 'off' }, undefined, undefined],
])('with %j, denies a first attempt for %s and a retry for %s', (options, ...reasons) => {
  const world = down(options);
  const loops = world.every(10, 100, () => world.loop(world.call()));
  const reasonOf = (tries) => tries.find(({ isDenied }) => isDenied)?.result;
  expect([
    reasonOf(loops.map(([first]) => first)),
    reasonOf(loops.flatMap((tries) => tries.slice(1))),
  ]).toEqual(reasons);
});

it('stops the retries of a request whose thousands of calls nearly all fail', () => {
  let turn = 0;
  const world = guarded({}, () => [
    ++turn % 20 ? 'error' : 'success',
    Math.max(1, 2500 - world.clock.nowMs) * (turn / 5000),
  ]);
  const caller = world.caller({ isJob: true });
  const loops = times(5000, () => world.loop(world.call({}, caller), { waitMs: 200 }));
  world.advance(20_000);
  expect(sentOf(loops).length).toBeLessThan(7500);
});

describe("one caller's trouble", () => {
  const of = (tenant, id) => ({ route: 'GET /orders/*', traits: () => ({ tenant, id }) });
  const failingFor = (noisy) => (call) => [
    noisy.includes(call.request.traits().tenant) ? 'error' : 'success',
    1,
  ];

  it('on one route leaves the others alone', () => {
    const world = down({}, { route: 'GET /bad' });
    expect(sentOf(times(50, () => world.ask(world.call({ route: 'GET /good' }))))).toHaveLength(50);
    const { guard, clock } = world;
    expect([guard.breakerState(clock.nowMs), guard.breakerState(clock.nowMs, 'GET /good')]).toEqual([
      'open',
      'closed',
    ]);
  });

  it('on endless routes is contained as one', () => {
    const world = guarded();
    expect(
      sentOf(world.every(2, 1000, (id) => world.ask(world.call({ route: `GET /${id}` })))).length,
    ).toBeLessThan(300);
  });

  it.each([[['a']], [['a', 'b', 'c']]])('as tenants %j stops no other tenant', (noisy) => {
    const world = guarded({}, failingFor(noisy));
    const tries = world.every(2, 2000, (id) =>
      world.ask(world.call(of(id % 200 === 199 ? `other ${id}` : noisy[id % noisy.length], id))),
    );
    expect(tries.filter(({ result }) => result === 'success')).toHaveLength(10);
    expect(sentOf(tries).length).toBeLessThan(1000);
  });

  it("is contained although other tenants' calls succeed beside it", () => {
    const world = guarded({}, failingFor(['a']));
    const loops = world.every(10, 1000, (id) => world.loop(world.call(of(id % 2 ? 'a' : `other ${id}`, id))));
    expect(loops.filter((tries) => tries.length === 1 && isServed(tries))).toHaveLength(500);
    expect(sentOf(loops).length).toBeLessThan(1000);
  });

  it('is an outage after all when the others fail too', () => {
    const world = guarded();
    world.every(2, 100, (id) => world.ask(world.call(of('a', id))));
    expect(
      sentOf(world.every(2, 500, (id) => world.ask(world.call(of(`other ${id}`, id))))).length,
    ).toBeLessThan(120);
  });
});

describe('an instance that calls every ten seconds', () => {
  const callsOf = (world, count) =>
    world.every(10_000, count, (id) => world.loop(world.call({ traits: () => ({ id }) })));

  it('stops retrying in a long outage, and retries again after a success', () => {
    const world = guarded();
    expect(callsOf(world, 6).map((tries) => sentOf(tries).length)).toEqual([4, 1, 1, 1, 1, 1]);
    world.answer = () => ['success', 1];
    world.every(10_000, 1, () => world.ask());
    world.answer = () => ['error', 1];
    expect(sentOf(callsOf(world, 1))).toHaveLength(4);
  });

  it('keeps its retries in a long brownout', () => {
    const random = seededRandom(1);
    const world = guarded({}, () => [random() < 0.5 ? 'error' : 'success', 1]);
    expect(callsOf(world, 2000).filter(isServed).length / 2000).toBeGreaterThan(1 - 0.5 ** 4 - 0.02);
  });
});

it('stops denying while a probe outlasts the failure, as when a dependency comes back cold', () => {
  const world = down({}, {}, 'unreachable');
  world.answer = () => ['success', 450];
  const tries = world.every(10, 40, () => world.ask());
  const probe = sentOf(tries)[0];
  const later = tries.filter(({ askedAtMs }) => askedAtMs > probe.sentAtMs + 25);
  expect(later.length).toBeGreaterThan(30);
  expect(later.filter(({ isDenied }) => isDenied)).toEqual([]);
});

it('still denies most calls when every tenth probe hangs and the others fail', () => {
  const world = down();
  let sent = 0;
  world.answer = () => ['error', ++sent % 10 ? 1 : Infinity];
  expect(sentOf(world.every(5, 2000, () => world.ask())).length).toBeLessThan(500);
});

it('tries every route that went down as soon as one of them is back', () => {
  const routes = ['stock', 'prices', 'reviews'];
  const world = guarded();
  world.every(2, 120, (index) => world.ask(world.call({ route: routes[index % 3] })));
  world.answer = () => ['success', 1];
  const tries = world.every(2, 60, (index) =>
    world.ask(world.call({ route: routes[index % 10 ? 0 : 1 + (index % 20) / 10] })),
  );
  const first = tries.findIndex(({ result }) => result === 'success');
  expect(first).toBeGreaterThanOrEqual(0);
  expect(tries.slice(first).filter(({ isDenied }) => isDenied)).toEqual([]);
});
