import { afterAll, beforeAll, describe, it } from 'vitest';
import { redisProgram, startRedis } from '../../support/redis.js';
import { expectOneAlert, expectProtection } from './storm.js';

describe.skipIf(!redisProgram)('a BullMQ worker that calls a dead service', () => {
  let redis;
  beforeAll(async () => {
    redis = await startRedis();
  });
  afterAll(() => redis.close());

  it('gives one alert', () =>
    expectOneAlert({ system: 'bullmq', port: redis.port, queue: 'invoices' }, /attempts/));

  // Five deliveries this far apart only just outlast the outage, so a job that lost one would die.
  it('under protect, spares the service and completes every job', () =>
    expectProtection({ system: 'bullmq', port: redis.port, queue: 'receipts', backoffMs: 1700 }));
});
