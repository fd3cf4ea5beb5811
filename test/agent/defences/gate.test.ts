import { afterAll, describe, expect, it, vi } from 'vitest';
import { PATIENCE, startService } from '../../support/agent-process.js';
import { startSpanSink } from '../../support/mock-dependency.js';
import { redisProgram, startRedis } from '../../support/redis.js';

const running = [];
afterAll(() => Promise.all(running.map((each) => (each.close ?? each.stop)())));
async function keep(starting) {
  running.push(await starting);
  return starting;
}

const hold = () => new Promise(() => console.log('holding'));
const ok = () => 'served';

/** Leaves one request in flight until the returned function is called. */
async function occupy(app, handler = hold, headers = {}) {
  const controller = new AbortController();
  app.handle(handler, undefined, { headers, signal: controller.signal }).catch(() => {});
  await app.printed(/(holding)/);
  return () => controller.abort();
}

describe.concurrent("the agent's inbound section", () => {
  it('refuses past the limit with problem details, a metric and a span attribute, until the caller leaves', async () => {
    const sink = await keep(startSpanSink());
    const app = await keep(
      startService({ mode: 'protect', config: 'inbound: { shedding: 1 }', collector: sink.url }),
    );
    const leave = await occupy(app, () => {
      require('stormgauge')
        .callerSignal()
        .addEventListener('abort', () => console.log('caller left'));
      return new Promise(() => console.log('holding'));
    });
    const refused = await fetch(app.url);
    expect([refused.status, refused.headers.get('content-type')]).toEqual([503, 'application/problem+json']);
    expect(refused.headers.get('retry-after')).toMatch(/^[1-5]$/);
    expect(await refused.json()).toMatchObject({ status: 503, reason: 'overloaded' });
    expect(await app.metric('refused_total', { reason: 'overloaded', enforced: true })).toBe(1);
    expect(await app.metric('concurrency_limit')).toBe(1);
    await vi.waitFor(() => expect(JSON.stringify(sink.spans())).toContain('stormgauge.refused'), PATIENCE);
    leave();
    await app.printed(/(caller left)/);
    expect(await app.run(ok)).toBe('served');
  });

  it('only counts under observe', async () => {
    const app = await keep(startService({ mode: 'observe', config: 'inbound: { shedding: 1 }' }));
    await occupy(app);
    expect(await app.run(ok)).toBe('served');
    expect(await app.metric('refused_total', { reason: 'overloaded', enforced: false })).toBe(1);
  });

  it.for([
    ['[]', 429],
    ['[loopback]', 200],
  ])('with trustedProxies %s, answers another forwarded address with %i', async ([proxies, status]) => {
    const app = await keep(
      startService({
        mode: 'protect',
        config: `inbound: { clients: { concurrency: 1, trustedProxies: ${proxies} } }`,
      }),
    );
    await occupy(app, hold, { 'x-forwarded-for': '203.0.113.1' });
    const statusOf = async (forwarded) =>
      (await app.handle(ok, undefined, { headers: { 'x-forwarded-for': forwarded } })).status;
    expect([await statusOf('203.0.113.2'), await statusOf('203.0.113.2, 203.0.113.1')]).toEqual([
      status,
      429,
    ]);
  });

  it.skipIf(!redisProgram)(
    "shares a key's retry bucket between instances, and shows the key nowhere",
    async () => {
      const redis = await keep(startRedis());
      const config =
        'inbound: { clients: { header: X-Api-Key, retries: { tokens: 20, refillPerSecond: 0.001, redisUrlVariable: BUCKETS } } }';
      const apps = await Promise.all(
        [0, 1].map(() => keep(startService({ mode: 'protect', config, env: { BUCKETS: redis.url } }))),
      );
      const retry = async (app, key) =>
        (await app.handle(ok, undefined, { headers: { 'x-api-key': key, 'x-stainless-retry-count': '1' } }))
          .status;
      const statuses = [];
      for (let count = 0; count < 60; count++) statuses.push(await retry(apps[count % 2], 'secret-key'));
      const served = statuses.filter((status) => status === 200).length;
      expect(served).toBeGreaterThanOrEqual(20);
      expect(served).toBeLessThan(35);
      expect([statuses.at(-1), await retry(apps[0], 'another')]).toEqual([429, 200]);
      expect((await apps[0].metricsText()) + apps[0].output.stderr).not.toContain('secret-key');
    },
  );
});
