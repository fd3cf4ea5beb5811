import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { startSpanSink } from '../../support/mock-dependency.js';
import { redisProgram, startRedis } from '../../support/redis.js';
import { deliveriesOf, expectRedeliveriesCounted, startWorkerService, told } from './worker-service.js';

describe.skipIf(!redisProgram)('BullMQ', () => {
  let redis;
  let sink;
  let service;

  beforeAll(async () => {
    [redis, sink] = await Promise.all([startRedis(), startSpanSink()]);
    service = await startWorkerService({ collector: sink.url, mode: 'protect' });
  });
  afterAll(() => Promise.all([service.stop(), redis.close(), sink.close()]));

  it('counts redeliveries as retries, and like jobs as new', async () => {
    const spans = await expectRedeliveriesCounted(service, sink, {
      system: 'bullmq',
      port: redis.port,
      queue: 'mail',
    });
    expect(spans[0].attributes).toMatchObject({
      'messaging.message.id': '1',
      'stormgauge.delivery.limit': 5,
      'error.type': 'EMAIL',
    });
  });

  it('takes neither a repeating job nor one that puts itself aside for a redelivery', async () => {
    await service.run(async (port) => {
      const { DelayedError, Queue, Worker } = require('bullmq');
      const connection = { host: '127.0.0.1', port };
      await new Queue('ticks', { connection }).upsertJobScheduler('tick', { every: 50, limit: 3 });
      await new Queue('steps', { connection }).add('job', {});
      new Worker('ticks', () => Promise.reject(new Error()), { connection });
      const step = async (job, token) => {
        if (job.attemptsStarted > 1) return;
        await job.moveToDelayed(Date.now() + 10, token);
        throw new DelayedError();
      };
      new Worker('steps', step, { connection });
    }, redis.port);
    expect(told(await deliveriesOf(sink, 'ticks', 3))).toEqual(['1 failed', '1 failed', '1 failed']);
    expect(told(await deliveriesOf(sink, 'steps', 2))).toEqual(['1 ok', '1 ok']);
  });
});
