import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { Budget } from '../../src/policy/budget.js';
import { Call } from '../../src/policy/call.js';
import { Guard } from '../../src/policy/guard.js';
import { resolveBudget, resolveSettings } from '../../src/policy/settings.js';
import { fakeClock } from '../support/fake-clock.js';

// With no hold, whatever stands in a try's way is its denial.
const FIRST = { route: '', attempts: 0 };
const RETRY = { ...FIRST, attempts: 1, previous: { kind: 'error' } };
const guardWith = (options, more) =>
  new Guard(resolveSettings({ hold: 'off', breaker: {} }, options), {
    clock: fakeClock(),
    random: () => 0.5,
    startedAtMs: 0,
    ...more,
  });

/** Gives the call, with the reason for its denial if there was one. */
function begin(guard, { route, traits, attempts, previous }, nowMs) {
  const call = Object.assign(new Call(guard, { route, traits, write: false }, undefined, nowMs), {
    attempts,
    previous,
  });
  return Object.assign(call, { denial: call.ask(nowMs, undefined).reason });
}

/** Makes one try that ends at once, and gives `allowed` or the reason for its denial. */
function play(guard, kind, nowMs = 0, attempt = FIRST) {
  const call = begin(guard, attempt, nowMs);
  call.end(typeof kind === 'string' ? { kind } : kind, nowMs);
  return call.denial ?? 'allowed';
}
const allowedOf = (count, step) =>
  Array.from({ length: count }, (_, index) => step(index)).filter((result) => result === 'allowed').length;

function opened(options) {
  const guard = guardWith(options);
  allowedOf(20, () => play(guard, 'error'));
  expect(guard.breakerState(0)).toBe('open');
  return guard;
}

describe('a budget that is written down', () => {
  it('refills a token bucket at its rate', () => {
    const guard = guardWith({ breaker: 'off', budget: 'token-bucket' });
    expect(allowedOf(200, () => play(guard, 'error', 0, RETRY))).toBe(100);
    expect(allowedOf(200, () => play(guard, 'error', 1500, RETRY))).toBe(15);
  });

  it('caps retries across dependencies that share an overall budget', () => {
    const overallBudget = new Budget(resolveBudget({ type: 'adaptive', tokens: 6 }), 0);
    const guards = [guardWith({}, { overallBudget }), guardWith({}, { overallBudget })];
    expect(allowedOf(20, (index) => play(guards[index % 2], 'error', 0, RETRY))).toBe(6);
  });

  it.each([
    [{ type: 'ratio', of: 'calls', ratio: 0.2, tokens: 3 }, (n) => 3 + 0.2 * n.calls],
    [
      { type: 'ratio', of: 'successes', ratio: 0.1, tokens: 3 },
      (n) => 3 + 0.1 * (n.firstSuccesses + n.retrySuccesses),
    ],
    [{ type: 'token-bucket', tokens: 3, refillPerSecond: 2 }, (n) => 3 + n.nowMs / 500],
  ])('never lets retries exceed %o', (budget, allowance) => {
    const steps = fc.array(
      fc.tuple(fc.boolean(), fc.constantFrom('success', 'error', 'timeout'), fc.nat(300)),
      { size: 'large' },
    );
    fc.assert(
      fc.property(steps, (sequence) => {
        const guard = guardWith({ budget, breaker: 'off' });
        const n = { calls: 0, retries: 0, firstSuccesses: 0, retrySuccesses: 0, nowMs: 0 };
        return sequence.every(([isRetry, kind, gapMs]) => {
          n.nowMs += gapMs;
          if (play(guard, kind, n.nowMs, isRetry ? RETRY : FIRST) !== 'allowed') return isRetry;
          n[isRetry ? 'retries' : 'calls']++;
          const within = n.retries <= allowance(n) + 1e-6;
          if (kind === 'success') n[isRetry ? 'retrySuccesses' : 'firstSuccesses']++;
          return within;
        });
      }),
      { seed: 2 },
    );
  });
});

describe('a breaker that is written down', () => {
  it('opens within twenty failures, however long the healthy time before', () => {
    const guard = guardWith();
    allowedOf(600, (index) => play(guard, 'success', index * 100));
    allowedOf(20, (index) => play(guard, 'error', 60_000 + index * 100));
    expect(play(guard, 'success', 61_950)).toBe('breaker-open');
  });

  it('stays closed through a run of bad luck at high traffic', () => {
    const guard = guardWith();
    expect(allowedOf(1000, (index) => play(guard, index % 100 < 60 ? 'success' : 'error', index))).toBe(1000);
  });

  it('opens the classic way at half of twenty in ten seconds, and not on older failures', () => {
    const [busy, idle] = [guardWith({ breaker: 'classic' }), guardWith({ breaker: 'classic' })];
    expect(allowedOf(30, (index) => play(busy, index % 2 ? 'error' : 'success', index * 100))).toBe(20);
    expect([6800, 6900].map((nowMs) => busy.breakerState(nowMs))).toEqual(['open', 'half-open']);
    expect(allowedOf(60, (index) => play(idle, 'error', index * 1000))).toBe(60);
  });

  it.each([
    { kind: 'throttled' },
    { kind: 'cancelled' },
    { kind: 'rejected' },
    { kind: 'error', final: true },
  ])('is not opened by %o', (outcome) => {
    const guard = guardWith();
    expect(allowedOf(100, () => play(guard, outcome))).toBe(100);
  });

  it('stays closed during its grace period', () => {
    const guard = guardWith({ breaker: { graceMs: 5000 } });
    expect(allowedOf(100, () => play(guard, 'error', 4999))).toBe(100);
    expect(allowedOf(100, () => play(guard, 'error', 5000))).toBe(1);
  });

  it('limits probes, and closes after enough of them succeed', () => {
    const guard = opened({ breaker: { probes: 2, successesToClose: 2 } });
    const permits = [0, 1, 2].map(() => begin(guard, FIRST, 100));
    expect(permits.map((permit) => !permit.denial)).toEqual([true, true, false]);
    permits[0].end({ kind: 'success' }, 110);
    expect(guard.breakerState(110)).toBe('half-open');
    permits[1].end({ kind: 'success' }, 120);
    expect(guard.breakerState(120)).toBe('closed');
  });

  it('waits longer after each failed probe, up to a cap', () => {
    const guard = opened();
    const probes = Array.from({ length: 2000 }, (_, nowMs) => nowMs).filter(
      (nowMs) => play(guard, 'error', nowMs) === 'allowed',
    );
    expect(probes).toEqual([100, 300, 700, 1200, 1700]);
  });

  it('is not opened again by failures that began before it last opened', () => {
    const guard = guardWith();
    const slow = begin(guard, FIRST, 0);
    allowedOf(20, () => play(guard, 'error'));
    expect(play(guard, 'success', 100)).toBe('allowed');
    slow.end({ kind: 'timeout' }, 150);
    expect(guard.breakerState(150)).toBe('closed');
  });

  it('gives back the slot of a cancelled probe', () => {
    const guard = opened();
    expect([play(guard, 'cancelled', 100), guard.breakerState(100), play(guard, 'success', 100)]).toEqual([
      'allowed',
      'half-open',
      'allowed',
    ]);
  });

  it('ignores a late success from before it opened', () => {
    const guard = guardWith();
    const slow = begin(guard, FIRST, 0);
    allowedOf(20, () => play(guard, 'error'));
    begin(guard, FIRST, 100);
    slow.end({ kind: 'success' }, 110);
    expect(play(guard, 'success', 120)).toBe('breaker-open');
  });

  it('never sticks, whatever came before and whichever attempts never ended', () => {
    const kind = fc.constantFrom('error', 'error', 'timeout', 'unreachable', 'success', 'cancelled', 'lost');
    const steps = fc.array(fc.tuple(kind, fc.constantFrom('', 'a', 'b'), fc.nat(200)), { size: 'large' });
    fc.assert(
      fc.property(steps, fc.integer({ min: 1, max: 3 }), (sequence, probes) => {
        const guard = guardWith({
          breaker: { minimumAttempts: 2, failureRate: 0.5, probes, successesToClose: probes },
        });
        let nowMs = 0;
        for (const [each, route, gapMs] of sequence) {
          nowMs += gapMs;
          if (each === 'lost') begin(guard, { ...FIRST, route }, nowMs);
          else play(guard, each, nowMs, { ...FIRST, route });
        }
        for (const route of ['', 'a', 'b'])
          allowedOf(3, () => play(guard, 'success', nowMs + 5000, { ...FIRST, route }));
        return guard.breakerState(nowMs + 5000) === 'closed';
      }),
      { seed: 3, numRuns: 300 },
    );
  });

  it('cuts off one bad route and leaves the others alone', () => {
    const guard = guardWith();
    expect(allowedOf(200, () => play(guard, 'error', 0, { ...FIRST, route: 'GET /bad' }))).toBe(20);
    expect(allowedOf(50, () => play(guard, 'success', 0, { ...FIRST, route: 'GET /good' }))).toBe(50);
    expect([guard.breakerState(0), guard.breakerState(0, 'GET /good')]).toEqual(['open', 'closed']);
  });

  it('cuts off the dependency when failures are spread over many routes', () => {
    const guard = guardWith();
    expect(allowedOf(500, (index) => play(guard, 'error', 0, { ...FIRST, route: `GET /${index}` }))).toBe(20);
  });
});

describe('one tenant in trouble', () => {
  const of = (attempt, tenant, id) => ({
    ...attempt,
    route: 'GET /orders/*',
    traits: () => ({ tenant, id }),
  });

  it.each([[['a']], [['a', 'b', 'c']]])('%j opens the breaker for itself alone', (noisy) => {
    const guard = guardWith();
    const fail = (attempt) => (id) => play(guard, 'error', 0, of(attempt, noisy[id % noisy.length], id));
    expect(allowedOf(200, fail(RETRY))).toBe(20);
    expect(allowedOf(200, fail(FIRST))).toBe(0);
    expect(play(guard, 'success', 0, of(FIRST, 'healthy', 1))).toBe('allowed');
  });

  it('is an outage after all when the others fail too', () => {
    const guard = guardWith();
    allowedOf(100, (id) => play(guard, 'error', 0, of(FIRST, 'a', id)));
    expect(allowedOf(500, (id) => play(guard, 'error', 0, of(FIRST, `other ${id}`, id)))).toBeLessThanOrEqual(
      6,
    );
  });
});
