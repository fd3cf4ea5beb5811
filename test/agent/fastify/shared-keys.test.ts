import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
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
