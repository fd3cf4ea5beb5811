// The rules of docs/policies.md, over generated traffic and faults.
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { seededRandom } from '../../src/drill/random.js';
import { guarded, sentOf } from '../support/guarded.js';

const phase = (kinds, latency) =>
  fc.record({
    forMs: fc.integer({ min: 100, max: 4000 }),
    share: fc.constantFrom(0, 0.5, 0.97, 1, 1, 1),
    kind: fc.constantFrom(...kinds),
    latencyMs: latency,
  });
const QUICK = phase(['error', 'unreachable', 'throttled'], fc.nat(20));
const ANY = phase(['error', 'unreachable', 'throttled', 'hang', 'hang'], fc.nat(400));
const scenario = (phases) =>
  fc.record({
    seed: fc.nat(),
    phases: fc.array(phases, { minLength: 1, maxLength: 4 }),
    gapMs: fc.constantFrom(10, 40, 300),
    attempts: fc.integer({ min: 1, max: 6 }),
    waitMs: fc.constantFrom(1, 50, 400),
    timeoutMs: fc.constantFrom(500, 1500),
  });
const WRITTEN = fc.record(
  {
    hold: fc.oneof(
      fc.constant('off'),
      fc.record({ maxMs: fc.integer({ min: 1, max: 3000 }), calls: fc.integer({ min: 1, max: 30 }) }),
    ),
    breaker: fc.constantFrom('default', 'off', 'classic', { minimumAttempts: 4 }),
    budget: fc.constantFrom('adaptive', 'off', 'ratio', { type: 'adaptive', tokens: 3 }),
  },
  { requiredKeys: [] },
);

/** Plays reads, writes and jobs on two routes through the phases of a fault. */
function play({ seed, phases, gapMs, ...loop }, options) {
  const random = seededRandom(seed);
  let now = phases[0];
  const world = guarded(options, () => {
    const kind = random() < now.share ? now.kind : 'success';
    return [kind, kind === 'hang' ? Infinity : now.latencyMs];
  });
  world.mostQueued = 0;
  for (now of phases)
    world.every(gapMs, Math.ceil(now.forMs / gapMs), () => {
      const request = { route: random() < 0.8 ? 'a' : 'b', write: random() < 0.3 };
      world.loop(world.call(request, world.caller({ isJob: random() < 0.1 })), loop);
      world.mostQueued = Math.max(world.mostQueued, world.guard.queue.size);
    });
  world.advance(30_000);
  return world;
}

/** Holds `check` for every generated world. It returns the tries that it judged, which must not be few. */
function always(phases, options, check) {
  let judged = 0;
  const property = fc.property(scenario(phases), options, (each, written) => {
    judged += check(play(each, written), written).length;
  });
  fc.assert(property, { seed: 21, numRuns: 60 });
  expect(judged).toBeGreaterThan(200);
}
const DEFAULTS = fc.constant({});
const none = (tries, isWrong) => {
  expect(tries.find(isWrong)?.askedAtMs).toBeUndefined();
  return tries;
};

it('a write is sent at once or not at all, whatever the settings', () =>
  always(ANY, WRITTEN, ({ tries }) =>
    none(
      sentOf(tries).filter(({ call }) => call.request.write),
      ({ sentAtMs, askedAtMs }) => sentAtMs !== askedAtMs,
    ),
  ));

it('the first attempt of a write or a job always goes', () =>
  always(ANY, DEFAULTS, ({ tries }) =>
    none(
      tries.filter(
        ({ call, askedAtMs }) => askedAtMs === call.startedAtMs && (call.request.write || call.caller.isJob),
      ),
      ({ sentAtMs, askedAtMs }) => sentAtMs !== askedAtMs,
    ),
  ));

it('while a dependency fails quickly, a first attempt never waits, and a retry at most 250 ms', () =>
  always(QUICK, DEFAULTS, ({ tries }) =>
    none(
      tries.filter(({ isDenied, releases }) => isDenied || releases > 0),
      ({ call, askedAtMs, sentAtMs, endedAtMs }) =>
        // The queue is reviewed every 10 ms.
        (sentAtMs ?? endedAtMs) - askedAtMs > (askedAtMs === call.startedAtMs ? 0 : 260),
    ),
  ));

it('no denial rests on a failure older than half a second, or a tenth of the age of the outage', () =>
  always(QUICK, DEFAULTS, ({ tries }) => {
    const failures = sentOf(tries).filter(({ result }) => result !== 'success');
    const firstAtMs = Math.min(...failures.map(({ endedAtMs }) => endedAtMs));
    return none(
      tries.filter(({ isDenied }) => isDenied),
      ({ call, endedAtMs: nowMs }) =>
        !failures.some(
          (failure) =>
            failure.call.request.route === call.request.route &&
            failure.endedAtMs <= nowMs &&
            nowMs - failure.endedAtMs <= Math.max(500, (nowMs - firstAtMs) / 10),
        ),
    );
  }));

it('the reason given is one that the settings allow', () =>
  always(ANY, WRITTEN, ({ tries }, { breaker, budget }) =>
    none(
      tries.filter(({ isDenied }) => isDenied),
      ({ result }) =>
        (breaker === 'off' && result === 'breaker-open') ||
        (budget === 'off' && result === 'budget-exhausted'),
    ),
  ));

it('every try ends once, within its hold, and leaves nothing behind', () =>
  always(ANY, WRITTEN, ({ tries, guard, mostQueued }, { hold }) => {
    expect([guard.queue.size, guard.limit.inFlight]).toEqual([0, 0]);
    expect(mostQueued).toBeLessThanOrEqual(hold === 'off' ? 0 : (hold?.calls ?? 1000));
    none(tries, ({ result, releases }) => result === undefined || releases > 1);
    return none(
      tries.filter(({ releases }) => releases > 0),
      ({ askedAtMs, sentAtMs, endedAtMs }) =>
        (sentAtMs ?? endedAtMs) - askedAtMs > (hold?.maxMs ?? Infinity) + 10,
    );
  }));
