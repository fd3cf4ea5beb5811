import { Redis } from 'ioredis';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { spendInRedis } from '../../../src/agent/defences/redis-buckets.js';
import { defaultPrefix } from '../../../src/agent/defences/redis-prefix.js';
import { launch, PATIENCE } from '../../support/agent-process.js';
import { redisProgram, startRedis } from '../../support/redis.js';

const APP = `
import Fastify from 'fastify';
import Redis from 'ioredis';
import stormgauge from 'stormgauge/fastify';
const redis = new Redis(process.env.REDIS).on('error', () => {});
const app = Fastify();
await app.register(stormgauge, { redis, client: (request) => request.headers['x-api-key'], idempotency: { leaseMs: 3000 } });
app.post('/pay', { config: { stormgauge: { idempotency: 'required' } } }, async (request) => {
  console.log('ran', request.headers['idempotency-key']);
  await new Promise((resolve) => setTimeout(resolve, request.headers.hang ? 60000 : 50));
  return 'paid by ' + process.pid + ' for ' + request.headers['x-api-key'];
});
await redis.ping();
console.log('at', await app.listen({ host: '127.0.0.1', port: 0 }));`;

/** As version 0.1.0 stored the answer to this request. */
const VERSION_1 = {
  key: 'stormgauge:idempotency:mnXscOw5JQBU5rFJYJvb4SpG0Xt9sMhizI11-wxTFhE',
  record:
    '{"state":"finished","fingerprint":"tV70u2dS6palX4bJ1llyyFNbXonh3Bz1s89T0DT0mI4","answer":{"status":200,"headers":{"content-type":"text/plain; charset=utf-8"},"body":"cGFpZCBiZWZvcmUgdGhlIHVwZ3JhZGU="}}',
  body: 'paid before the upgrade',
};

describe.skipIf(!redisProgram)('two processes that share Redis', () => {
  let redis;
  let apps = [];
  beforeAll(async () => {
    redis = await startRedis();
    apps = [0, 1].map(() => launch({ files: { 'app.mjs': APP }, flags: [], env: { REDIS: redis.url } }));
    await Promise.all(apps.map((app) => app.printed(/at (\S+)/)));
  });
  afterAll(() => Promise.all([redis?.close(), ...apps.map((app) => app.stop())]));

  async function pay(app, key, headers = {}) {
    const response = await fetch(`${await app.printed(/at (\S+)/)}/pay`, {
      method: 'POST',
      headers: { 'idempotency-key': key, 'x-api-key': 'one', ...headers },
    });
    return { status: response.status, body: await response.text() };
  }
  const runsOf = (key) =>
    apps.flatMap((app) => app.output.stdout.split('\n')).filter((line) => line === `ran ${key}`).length;

  it('run the handler once for 200 concurrent duplicates', async () => {
    const answers = await Promise.all(
      Array.from({ length: 200 }, (_, index) => pay(apps[index % 2], 'many')),
    );
    const served = answers.filter(({ status }) => status !== 409);
    expect([...new Set(served.map(({ status }) => status))]).toEqual([200]);
    expect(await Promise.all(apps.map((app) => pay(app, 'many')))).toEqual([served[0], served[0]]);
    expect(runsOf('many')).toBe(1);
    expect((await pay(apps[1], 'many', { 'x-api-key': 'two' })).body).toContain('for two');
  });

  it('do not share keys with another service', async ({ onTestFinished }) => {
    const others = [
      { env: { OTEL_SERVICE_NAME: 'refunds' } },
      ...['mail', 'post'].map((name) => ({ env: { OTEL_SERVICE_NAME: '' }, name })),
    ].map(({ env, name }) =>
      launch({
        files: { 'app.mjs': APP, 'package.json': JSON.stringify({ name }) },
        flags: [],
        env: { REDIS: redis.url, ...env },
      }),
    );
    onTestFinished(() => Promise.all(others.map((app) => app.stop())));
    for (const app of [apps[0], ...others])
      expect((await pay(app, 'same')).body).toContain(`paid by ${app.child.pid} `);
  });

  it('honour keys and retry buckets of format version 1', async ({ onTestFinished }) => {
    const client = new Redis(redis.url);
    onTestFinished(() => client.disconnect());
    await client.set(VERSION_1.key, VERSION_1.record);
    expect(await pay(apps[0], 'before-upgrade')).toEqual({ status: 200, body: VERSION_1.body });
    expect(runsOf('before-upgrade')).toBe(0);

    await client.hset('stormgauge:retries:one', { tokens: -7, at: (await client.time())[0] });
    const spend = spendInRedis(client, defaultPrefix('stormgauge:'));
    expect(await spend('one', { tokens: 100, refillPerSecond: 0.001 })).toBeCloseTo(-8, 1);
    expect(await spend('one', { tokens: 100, refillPerSecond: 0.001 })).toBeCloseTo(-9, 1);
  });

  it('answer 409 after one dies mid-request, until its lease ends, and then run the handler again', async () => {
    pay(apps[0], 'dies', { hang: '1' }).catch(() => {});
    await apps[0].printed(/(ran dies)/);
    await apps[0].stop();
    expect((await pay(apps[1], 'dies')).status).toBe(409);
    await vi.waitFor(async () => expect((await pay(apps[1], 'dies')).status).toBe(200), {
      ...PATIENCE,
      interval: 200,
    });
    expect(runsOf('dies')).toBe(2);
  });

  it('refuse with 503 while Redis is down, and serve the same key once it is back', async () => {
    await redis.stop();
    expect([(await pay(apps[1], 'down')).status, runsOf('down')]).toEqual([503, 0]);
    await redis.start();
    await vi.waitFor(async () => expect((await pay(apps[1], 'down')).status).toBe(200), PATIENCE);
  });
});
