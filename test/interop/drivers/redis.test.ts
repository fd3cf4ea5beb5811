// What ioredis and node-redis must show alike: a cluster's redirects, and a server that is down.
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { PATIENCE, startService } from '../../support/agent-process.js';
import { startSpanSink } from '../../support/mock-dependency.js';
import { redisProgram, startRedis } from '../../support/redis.js';
import { startRedisCluster } from '../../support/redis-cluster.js';

const PRELUDE = `
const host = '127.0.0.1';
globalThis.clusters = {
  ioredis: (port) => new (require('ioredis').Cluster)([{ host, port }]),
  'node-redis': (port) => require('redis').createCluster({ rootNodes: [{ socket: { host, port } }] }).connect(),
};
globalThis.clients = {
  ioredis: (port) => new (require('ioredis'))(port, host, { retryStrategy: () => 20, maxRetriesPerRequest: null }),
  'node-redis': (port) =>
    require('redis').createClient({ socket: { host, port, reconnectStrategy: 20 }, commandOptions: { timeout: 60000 } }).connect(),
};`;

let cluster;
let sink;
let service;

beforeAll(async () => {
  if (!redisProgram) return;
  [cluster, sink] = await Promise.all([startRedisCluster(), startSpanSink()]);
  const env = { OTEL_BSP_SCHEDULE_DELAY: '50' };
  service = await startService({ prelude: PRELUDE, mode: 'protect', collector: sink.url, env });
});

afterAll(async () => {
  await service?.stop();
  await Promise.all([cluster?.close(), sink?.close()]);
});

describe.skipIf(!redisProgram).each(['ioredis', 'node-redis'])('%s under protect', (name) => {
  const spansAt = (...servers) =>
    sink.spans().filter(({ attributes }) => servers.some(({ port }) => port === attributes['server.port']));

  it('takes ASK and MOVED for neither a failure nor a retry', async () => {
    const [from, to] = cluster.nodes;
    const slot = await from.admin.cluster('keyslot', name);
    const get = () => service.run((key) => client.getDel?.(key) ?? client.getdel(key), name);
    await service.run(
      async ([name, port]) => {
        globalThis.client = await clusters[name](port);
        await client.set('warm', '1');
      },
      [name, from.port],
    );
    const redirects = () => spansAt(from, to).filter((span) => span.name === 'GETDEL');
    const before = redirects().length;

    await to.admin.cluster('setslot', slot, 'importing', from.id);
    await from.admin.cluster('setslot', slot, 'migrating', to.id);
    expect(await get()).toBeNull();
    for (const { admin } of [to, from]) await admin.cluster('setslot', slot, 'node', to.id);
    await to.admin.set(name, 'moved');
    expect(await get()).toBe('moved');

    await vi.waitUntil(() => redirects().length === before + 4, PATIENCE);
    const told = ({ attributes, status }) => [
      attributes['server.port'],
      attributes['db.response.status_code'],
      attributes['stormgauge.attempt'],
      status.code ?? 0,
    ];
    expect(redirects().slice(before).map(told)).toEqual([
      [from.port, 'ASK', 1, 0],
      [to.port, undefined, 1, 0],
      [from.port, 'MOVED', 1, 0],
      [to.port, undefined, 1, 0],
    ]);
    expect(await service.metric('retries_total')).toBe(0);
  });

  it('shows commands that wait offline as failed, and still sends them all, in order', async () => {
    const redis = await startRedis();
    onTestFinished(redis.close);
    await service.run(
      async ([name, port]) => {
        globalThis.client = (await clients[name](port)).on('error', () => {});
        globalThis.lost = new Promise((resolve) => client.once('reconnecting', resolve));
        await client.get('warm');
      },
      [name, redis.port],
    );
    await redis.stop();
    await service.run(async () => {
      await lost;
      globalThis.counts = Promise.all(Array.from({ length: 30 }, () => client.incr('count')));
    });
    const failed = () =>
      spansAt(redis).filter(({ attributes }) => attributes['error.type'] === 'unreachable');
    await vi.waitUntil(() => failed().length === 30, PATIENCE);
    await redis.start();
    expect(await service.run(() => counts)).toEqual(Array.from({ length: 30 }, (_, index) => index + 1));
    expect(await service.metric('breaker_state')).toBe(0);
    expect(service.warnings()).toEqual([]);
  });
});
