import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import {
  deliveriesOf,
  expectHoldWithin,
  expectRedeliveriesCounted,
  expectStockSpansCounted,
  startWorkerService,
  told,
} from '../../agent/queues/worker-service.js';
import { hasKafka, startKafka } from '../../support/kafka.js';
import { startSpanSink } from '../../support/mock-dependency.js';
import { expectOneAlert, expectProtection } from './storm.js';

describe.skipIf(!hasKafka)('Kafka through kafkajs', () => {
  let broker;
  let sink;
  let service;

  beforeAll(async () => {
    [broker, sink] = await Promise.all([startKafka(), startSpanSink()]);
    service = await startWorkerService({ collector: sink.url, mode: 'protect' });
  });
  afterAll(() => Promise.all([service.stop(), broker.close(), sink.close()]));

  it('counts redeliveries as retries, and like messages as new', async () => {
    const spans = await expectRedeliveriesCounted(service, sink, {
      system: 'kafka',
      port: broker.port,
      queue: 'mail',
    });
    expect(spans.map(({ attributes }) => attributes['messaging.kafka.offset'])).toEqual([0, 0, 0, 0, 1, 2]);
  });

  it('goes on counting when the consumer crashes and restarts', async () => {
    await expectRedeliveriesCounted(service, sink, {
      system: 'kafka',
      port: broker.port,
      queue: 'crash',
      deliveries: 2,
    });
  });

  it('knows a batch that comes back without its resolved messages', async () => {
    await service.run(async (port) => {
      const { Kafka } = require('kafkajs');
      const kafka = new Kafka({ brokers: [`127.0.0.1:${port}`], logLevel: 0 });
      const producer = kafka.producer();
      await producer.connect();
      await producer.send({ topic: 'batch', messages: [{ value: 'a' }, { value: 'b' }, { value: 'c' }] });
      const consumer = kafka.consumer({ groupId: 'batch', maxWaitTimeInMs: 20 });
      await consumer.subscribe({ topic: 'batch', fromBeginning: true });
      await consumer.run({
        eachBatch: async ({ batch, resolveOffset }) => {
          if (batch.firstOffset() !== '0') return;
          resolveOffset('0');
          throw new Error();
        },
      });
    }, broker.port);
    const spans = await deliveriesOf(sink, 'batch', 2);
    expect(told(spans)).toEqual(['1 failed', '2 ok']);
    expect(spans.map(({ attributes }) => attributes['messaging.batch.message_count'])).toEqual([3, 2]);
  });

  it("adds its count to the spans of the application's instrumentation, and makes none of its own", () =>
    expectStockSpansCounted(
      sink,
      { system: 'kafka', port: broker.port, queue: 'stock' },
      'kafkajs',
      'KafkaJsInstrumentation',
    ));

  it("ends a hold before the consumer's session does", () =>
    expectHoldWithin(3000, { system: 'kafka', port: broker.port, queue: 'session', sessionTimeout: 3000 }));

  it('gives one alert for a worker that calls a dead service', () =>
    expectOneAlert({ system: 'kafka', port: broker.port, queue: 'invoices' }));

  it('under protect, spares a dead service and completes every job', () =>
    expectProtection({ system: 'kafka', port: broker.port, queue: 'receipts', backoffMs: 50 }));
});
