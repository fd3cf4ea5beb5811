/** The recorded cases: a real retrying client, what it calls, and the policy faults that it has by construction. */
import { setTimeout as sleep } from 'node:timers/promises';
import { SpanStatusCode, trace } from '@opentelemetry/api';
import pRetry from 'p-retry';
import { type Case, GOOD_BACKOFF, getOk, itemsOf, NEVER, SAFE } from './case.mts';
import { grpcClient, grpcMock, httpMock } from './mocks.mts';
import { QUEUE_CASES } from './queue-cases.mts';
import { SDK_CASES } from './sdk-cases.mts';

export const CASES: Record<string, Case> = {
  ...SDK_CASES,
  ...QUEUE_CASES,
  'grpc-built-in': {
    description:
      "grpc-js retries UNAVAILABLE by service config: up to 4 attempts after 100, 200, 400 ms, with gRPC's ±20% jitter. A call has one CLIENT span, so the retries are SERVER spans.",
    caller: 'storefront',
    callee: 'stock',
    findings: [],
    notFindings: [...SAFE, ...GOOD_BACKOFF],
    server: grpcMock((luck, call, kit) => {
      kit.served(call);
      return { code: luck < 0.4 ? 14 : luck < 0.45 ? 5 : 0, afterMs: 5 };
    }),
    async client(kit) {
      const retryPolicy = {
        maxAttempts: 4,
        initialBackoff: '0.1s',
        maxBackoff: '1s',
        backoffMultiplier: 2,
        retryableStatusCodes: ['UNAVAILABLE'],
      };
      const methodConfig = [{ name: [{ service: 'shop.Stock' }], retryPolicy }];
      const get = grpcClient(kit, { 'grpc.service_config': JSON.stringify({ methodConfig }) });
      return async (user) => {
        for (const item of itemsOf(user)) await get(`${item}`);
      };
    },
  },
  'grpc-deadline-loop': {
    description:
      'p-retry around a gRPC call with a 150 ms deadline: up to 3 attempts, a constant 100 ms apart. The loop over items moves on after NOT_FOUND, which is not retried.',
    caller: 'basket',
    callee: 'stock',
    findings: ['fixed-backoff', 'no-jitter'],
    notFindings: [...NEVER, 'non-idempotent-retry', 'no-backoff'],
    server: grpcMock((luck) => ({
      code: luck < 0.2 ? 14 : luck < 0.3 ? 5 : 0,
      afterMs: luck > 0.8 ? 400 : 5,
    })),
    async client(kit) {
      const get = grpcClient(kit);
      const attempt = () =>
        get('item', { deadline: Date.now() + 150 }).catch(
          (error) => error.code === 5 || Promise.reject(error),
        );
      return async (user) => {
        for (const _ of itemsOf(user))
          await kit.call(() => pRetry(attempt, { retries: 2, minTimeout: 100, factor: 1 }));
      };
    },
  },
  'ky-parallel': {
    description:
      'ky with its defaults: up to 3 attempts after 300 and 600 ms, with no jitter. 1-3 different items are read in parallel, each with its own retries; 404 is not retried.',
    caller: 'wishlist',
    callee: 'catalog',
    findings: ['no-jitter'],
    notFindings: [...SAFE, 'no-backoff', 'fixed-backoff'],
    server: httpMock((luck) => [luck < 0.35 ? 502 : luck < 0.4 ? 404 : 200]),
    async client(kit) {
      const { default: ky } = await import('ky');
      const get = (item: number) =>
        kit.call(() => ky(`http://127.0.0.1:${kit.ports[0]}/items/${item}`).json());
      return (user) => Promise.allSettled(itemsOf(user).map(get));
    },
  },
  'cockatiel-wrapped': {
    description:
      'cockatiel around fetch, up to 4 attempts with its decorrelated jitter. Each attempt is inside an INTERNAL span of its own. A loop reads 1-3 items, and moves on when attempts run out.',
    caller: 'quotes',
    callee: 'rates',
    findings: [],
    notFindings: [...SAFE, 'no-backoff', 'no-jitter'],
    server: httpMock((luck) => [luck < 0.4 ? 503 : 200]),
    async client(kit) {
      const { retry, handleAll, ExponentialBackoff } = kit.require('cockatiel');
      const policy = retry(handleAll, { maxAttempts: 3, backoff: new ExponentialBackoff() });
      const attempt = (item: number) =>
        trace.getTracer('quotes').startActiveSpan('load rate', (span) =>
          getOk(`http://127.0.0.1:${kit.ports[0]}/rates/${item}`)
            .catch((error) => {
              span.setStatus({ code: SpanStatusCode.ERROR });
              throw error;
            })
            .finally(() => span.end()),
        );
      return async (user) => {
        for (const item of itemsOf(user))
          await kit.call(() => policy.execute(() => attempt(item))).catch(() => {});
      };
    },
  },
  'next-instance': {
    description:
      'p-retry with no delay sends a failed request at once to the next of three instances of one service. One instance is much sicker than the others.',
    caller: 'router',
    callee: 'search',
    instances: 3,
    findings: [],
    notFindings: SAFE,
    server: httpMock((luck, kit) => [luck < (kit.instance === 1 ? 0.9 : 0.3) ? 503 : 200]),
    client: async (kit) => (user) =>
      kit.call(() =>
        pRetry((attempt) => getOk(`http://127.0.0.1:${kit.ports[(user + attempt) % 3]}/search?q=${user}`), {
          retries: 2,
          minTimeout: 0,
        }),
      ),
  },
  'pg-loop': {
    description:
      'A loop runs one parameterised statement for 1-3 items on PostgreSQL. A serialization failure is tried up to 3 times, a constant 80 ms apart; after a unique violation the loop moves on.',
    caller: 'bookings',
    findings: ['fixed-backoff', 'no-jitter'],
    notFindings: [...SAFE, 'no-backoff'],
    server: (kit) => kit.require('../../test/support/postgres.ts').startPostgres(),
    async client(kit) {
      const client = new (kit.require('pg').Client)({
        host: '127.0.0.1',
        port: kit.ports[0],
        user: 'postgres',
      });
      await client.on('error', () => {}).connect();
      await client.query(`CREATE FUNCTION reserve(seat int) RETURNS int LANGUAGE plpgsql AS $$ BEGIN
        IF random() < 0.35 THEN RAISE serialization_failure; END IF;
        IF seat % 7 = 0 THEN RAISE unique_violation; END IF; RETURN seat; END $$`);
      const attempt = (seat: number) =>
        client
          .query('SELECT reserve($1)', [seat])
          .catch((error) => error.code === '23505' || Promise.reject(error));
      return async (user) => {
        for (const seat of itemsOf(user))
          await kit.call(() => pRetry(() => attempt(seat), { retries: 2, minTimeout: 80, factor: 1 }));
      };
    },
  },
  'ioredis-loop': {
    description:
      'The application’s own loop writes 1-3 keys to a Redis that is out of memory half of the time: up to 4 attempts with full jitter under 100, 200, 400 ms. It moves on when attempts run out.',
    caller: 'sessions',
    findings: [],
    notFindings: [...SAFE, ...GOOD_BACKOFF],
    async server(kit) {
      const redis = await kit.require('../../test/support/redis.ts').startRedis();
      const admin = new (kit.require('ioredis'))(redis.url).on('error', () => {});
      setInterval(() => admin.config('SET', 'maxmemory', kit.random() < 0.5 ? 1 : 0).catch(() => {}), 20);
      return redis;
    },
    async client(kit) {
      const redis = new (kit.require('ioredis'))(kit.ports[0], '127.0.0.1').on('error', () => {});
      await redis.ping();
      async function write(key: string) {
        for (let attempt = 0; attempt < 4; attempt++) {
          if (attempt > 0) await sleep(kit.random() * 50 * 2 ** attempt);
          if (await redis.set(key, 'seen').catch(() => false)) return;
        }
      }
      return async (user) => {
        for (const item of itemsOf(user)) await kit.call(() => write(`session:${item}`));
      };
    },
  },
};
