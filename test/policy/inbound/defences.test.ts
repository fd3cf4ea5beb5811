import { expect, it } from 'vitest';
import { seededRandom } from '../../../src/drill/random.js';
import { Defences } from '../../../src/policy/inbound/defences.js';

const VISIT = {
  method: 'GET',
  path: '/a',
  client: 'one',
  priority: 'normal',
  isMarkedRetry: false,
  isNewConnection: false,
  remainingMs: Number.POSITIVE_INFINITY,
};

function setUp(settings) {
  const defences = new Defences(settings, { random: seededRandom(1), afterTurn: () => {} });
  let serial = 0;
  const admit = (visit, nowMs = 0) =>
    defences.admit({ ...VISIT, path: `/item/${serial++}`, ...visit }, nowMs);
  const admittedOf = (count, visit, nowMs) =>
    Array.from({ length: count }, () => admit(visit, nowMs)).filter((verdict) => !verdict?.reason).length;
  return { admit, admittedOf };
}

it('sheds low priority first, then retries, then first attempts, and never health checks', () => {
  const { admittedOf } = setUp({ shedding: 100 });
  const visits = [
    { priority: 'low' },
    { isMarkedRetry: true },
    {},
    { priority: 'exempt' },
    { path: '/healthz?full' },
    { path: '/grpc.health.v1.Health/Check' },
    { path: '/healthcare' },
  ];
  expect(visits.map((visit) => admittedOf(200, visit))).toEqual([50, 25, 25, 200, 200, 200, 0]);
});

it('frees the slot of a request that ends, or that has become a stream', () => {
  const { admit, admittedOf } = setUp({ shedding: 2 });
  admit().release({ kind: 'success' }, 5);
  expect([admittedOf(5, {}, 10), admittedOf(5, {}, 31_000)]).toEqual([2, 2]);
});

it('refuses a request whose deadline has passed', () => {
  expect(setUp({ shedding: 10 }).admit({ remainingMs: 0 })).toMatchObject({
    reason: 'deadline-passed',
    status: 503,
  });
});

it('spreads out Retry-After', () => {
  const { admit } = setUp({ shedding: 1 });
  const waits = Array.from({ length: 200 }, () => admit().headers?.['retry-after']).slice(1);
  expect([...new Set(waits)].sort()).toEqual(['1', '2', '3', '4', '5']);
});

it("limits one client's requests in flight, and not another's", () => {
  const { admit, admittedOf } = setUp({ clientConcurrency: 3 });
  const first = admit();
  expect([admittedOf(10), admittedOf(10, { client: 'two' }), admit().status]).toEqual([2, 3, 429]);
  first.release({ kind: 'success' }, 0);
  expect(admittedOf(10)).toBe(1);
});

it("empties a client's bucket by retries alone, and refills it in time", () => {
  const { admittedOf } = setUp({ clientRetries: { tokens: 100, refillPerSecond: 10 } });
  const retry = { isMarkedRetry: true };
  expect([
    admittedOf(500),
    admittedOf(500, retry),
    admittedOf(500),
    admittedOf(500, { ...retry, client: 'two' }),
    admittedOf(500, retry, 2000),
  ]).toEqual([500, 100, 500, 100, 20]);
});

it('takes a repeat of a failed request for a retry, though nothing marks it', () => {
  const { admit } = setUp({ clientRetries: { tokens: 2, refillPerSecond: 0.01 } });
  const tryOnce = (kind, nowMs) => {
    const verdict = admit({ path: '/same' }, nowMs);
    verdict.release?.({ kind }, nowMs);
    return verdict.reason;
  };
  expect([0, 1, 2, 3, 4].map((nowMs) => tryOnce('success', nowMs))).toEqual(new Array(5).fill(undefined));
  expect([5, 6, 7, 8, 20_000].map((nowMs) => tryOnce('error', nowMs))).toEqual([
    undefined,
    undefined,
    undefined,
    'client-retries',
    undefined,
  ]);
});
