import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { PATIENCE, startService } from '../../../support/agent-process.js';
import { startSpanSink } from '../../../support/mock-dependency.js';
import { redisProgram, startRedis } from '../../../support/redis.js';
import { redisTap } from '../clients/servers.js';

const PRELUDE = `
const Redis = require('ioredis');
globalThis.open = (port, options) => new Redis(port, '127.0.0.1', options).on('error', () => {});
globalThis.told = (promise) => promise.then(() => 'ok', (error) => error.stormgauge?.reason ?? error.code ?? error.message);
`;
const POLICIES = {
  single: { retry: { limit: 1 } },
  broken: { breaker: { minimumAttempts: 2, failureRate: '50%', open: '60s', perRoute: false }, hold: 'off' },
  hasty: { timeout: '300ms' },
};

describe.skipIf(!redisProgram)('ioredis under protect', () => {
  const taps = {};
  let redis;
  let service;
  let sink;

  beforeAll(async () => {
    [redis, sink] = await Promise.all([startRedis(), startSpanSink()]);
    const dependencies = {};
    for (const [name, policy] of Object.entries(POLICIES)) {
      taps[name] = await redisTap(redis);
      dependencies[name] = { match: `127.0.0.1:${taps[name].port}`, ...policy };
    }
    const config = JSON.stringify({ mode: 'protect', dependencies });
    service = await startService({
      prelude: PRELUDE,
      config,
      collector: sink.url,
      env: { OTEL_BSP_SCHEDULE_DELAY: '50' },
    });
  });
  afterAll(() =>
    Promise.all([service, redis, sink, ...Object.values(taps)].map((each) => (each.close ?? each.stop)())),
  );

  it("takes a repeat for a retry only after the server's own failure, with the same arguments", async () => {
    const results = await service.run(async (port) => {
      const redis = open(port);
      redis.defineCommand('fail', { numberOfKeys: 0, lua: 'return redis.error_reply(ARGV[1])' });
      const results = [];
      for (const reply of ['BUSY secret-a', 'BUSY secret-b', 'WRONGTYPE a', 'WRONGTYPE a', 'BUSY secret-a'])
        results.push(await told(redis.fail(reply)));
      return results;
    }, taps.single.port);
    expect(results).toEqual(['BUSY secret-a', 'BUSY secret-b', 'WRONGTYPE a', 'WRONGTYPE a', 'retry-limit']);

    const spans = await vi.waitUntil(() => sink.spans().length === 6 && sink.spans(), PATIENCE);
    expect(spans[0]).toMatchObject({ name: 'EVALSHA', attributes: { 'error.type': 'BUSY' } });
    expect(JSON.stringify(spans)).not.toContain('secret');
  });

  it('with the breaker open, still connects, subscribes, blocks, and runs pipelines and transactions', async () => {
    const results = await service.run(async (port) => {
      const redis = open(port);
      for (const n of [1, 2]) await told(redis.eval(`return redis.error_reply('BUSY ${n}')`, 0));
      const before = await told(redis.get('a'));
      const passed = [
        await told(open(port, { db: 1, connectionName: 'new' }).subscribe('news')),
        await redis.pipeline().set('a', 1).rpush('jobs', 'job').exec(),
        await redis.blpop('jobs', 1),
        await redis.watch('a'),
        await redis.get('a'),
        await redis.multi({ pipeline: false }),
        await redis.unwatch(),
        await redis.incr('a'),
        await redis.exec(),
        await redis.multi().incr('a').exec(),
      ];
      return { passed, refused: [before, await told(redis.get('a'))] };
    }, taps.broken.port);
    expect(results.refused).toEqual(['breaker-open', 'breaker-open']);
    expect(results.passed.map(String)).toEqual([
      'ok',
      ',OK,,1',
      'jobs,job',
      'OK',
      '1',
      'OK',
      'QUEUED',
      'QUEUED',
      ',OK,,2',
      ',3',
    ]);
  });

  it('never times out a blocking command', async () => {
    expect(await service.run((port) => open(port).blpop('none', 0.5), taps.hasty.port)).toBeNull();
  });

  it('drops a command that timed out while the server was down, so that it is not sent later', async () => {
    await redis.stop();
    const write = (port) => {
      globalThis.waiting = open(port, { retryStrategy: () => 20, maxRetriesPerRequest: null });
      return told(waiting.set('late', 1));
    };
    expect(await service.run(write, taps.hasty.port)).toBe('ETIMEDOUT');
    await redis.start();
    await vi.waitFor(async () => expect(await service.run(() => waiting.get('late'))).toBeNull(), PATIENCE);
    expect(service.warnings()).toEqual([]);
  });
});
