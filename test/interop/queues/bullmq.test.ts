import { afterAll, beforeAll, describe, it } from 'vitest';
import { expectHoldWithin } from '../../agent/queues/worker-service.js';
import { redisProgram, startRedis } from '../../support/redis.js';
import { expectOneAlert, expectProtection } from './storm.js';

describe.skipIf(!redisProgram)('a BullMQ worker that calls a dead service', () => {
  let redis;
  beforeAll(async () => {
    redis = await startRedis();
  });
  afterAll(() => redis.close());

  it('gives one alert', () => expectOneAlert({ system: 'bullmq', port: redis.port, queue: 'invoices' }));

  it('ends a hold before a lock that is not renewed does', () => {
    const workerOptions = { lockDuration: 3000, skipLockRenewal: true };
    return expectHoldWithin(3000, { system: 'bullmq', port: redis.port, queue: 'lock', workerOptions });
  });

  // Five deliveries this far apart only just outlast the outage, so a job that lost one would die.
  it('under protect, spares the service and completes every job', () =>
    expectProtection({ system: 'bullmq', port: redis.port, queue: 'receipts', backoffMs: 1700 }));
});
