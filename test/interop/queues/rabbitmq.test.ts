import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import {
  deliveriesOf,
  expectRedeliveriesCounted,
  expectStockSpansCounted,
  startWorkerService,
  told,
} from '../../agent/queues/worker-service.js';
import { launch, PATIENCE } from '../../support/agent-process.js';
import { startDependency, startSpanSink } from '../../support/mock-dependency.js';
import { rabbitmqProgram, startRabbitmq } from '../../support/rabbitmq.js';
import { expectOneAlert, expectProtection } from './storm.js';

describe.skipIf(!rabbitmqProgram)('RabbitMQ through amqplib', () => {
  let broker;
  let sink;
  let service;

  beforeAll(async () => {
    [broker, sink] = await Promise.all([startRabbitmq(), startSpanSink()]);
    service = await startWorkerService({ collector: sink.url, mode: 'protect' });
  });
  afterAll(async () => {
    await service.stop();
    await Promise.all([broker.close(), sink.close()]);
  });

  it.for([
    ['classic', {}],
    ['quorum', { 'x-queue-type': 'quorum' }],
    ['loop', { 'x-dead-letter-exchange': '', 'x-dead-letter-routing-key': 'loop' }],
  ])(
    'counts redeliveries as retries, and like messages as new, in a %s queue',
    async ([queue, queueArguments]) => {
      await expectRedeliveriesCounted(service, sink, {
        system: 'rabbitmq',
        port: broker.port,
        queue,
        queueArguments,
      });
    },
  );

  it('follows the callback API, acknowledgements of many messages at once, and a channel that closes', async () => {
    await service.run((url) => {
      require('amqplib/callback_api').connect(url, (_, connection) =>
        connection.createChannel((_, channel) => {
          channel.assertQueue('many');
          for (const body of 'abc') channel.sendToQueue('many', Buffer.from(body));
          channel.consume('many', (message) => {
            if (message.fields.deliveryTag === 2) channel.ack(message, true);
            if (message.fields.deliveryTag === 3) channel.close();
          });
        }),
      );
    }, broker.url);
    expect(told(await deliveriesOf(sink, 'many', 3)).sort()).toEqual(['1 failed', '1 ok', '1 ok']);
  });

  it.for([
    ['returns a promise, as in NestJS', 'promise', '1 failed'],
    ['returns nothing', 'nothing', '1 ok'],
  ])('with noAck, sees the retries of a plain function that %s', async ([, queue, verdict]) => {
    const dependency = await startDependency(503);
    onTestFinished(dependency.close);
    await service.run(
      async ({ broker, url, queue }) => {
        const channel = await (await require('amqplib').connect(broker)).createChannel();
        await channel.assertQueue(queue);
        channel.sendToQueue(queue, Buffer.from('a'));
        const handler = () => {
          const work = getWithRetries(url, 3);
          work.catch(() => {});
          return queue === 'promise' ? work : undefined;
        };
        await channel.consume(queue, handler, { noAck: true });
      },
      { broker: broker.url, url: dependency.url, queue },
    );
    const deliveries = await deliveriesOf(sink, queue, 1);
    expect(told(deliveries)).toEqual([verdict]);
    const calls = () => sink.spans().filter(({ parentSpanId }) => parentSpanId === deliveries[0].spanId);
    await vi.waitFor(
      () => expect(calls().map(({ attributes }) => attributes['stormgauge.attempt'])).toEqual([1, 2, 3]),
      PATIENCE,
    );
  });

  it.for([
    ['an unhandled rejection fatal', 'async () => { throw new Error("mine"); }', 1],
    ["a plain function's unhandled rejection fatal", '() => Promise.reject(new Error("mine"))', 1],
    ['a handled one harmless', '() => { const p = Promise.reject(1); p.catch(leave); return p; }', 0],
  ])('leaves %s', async ([, handler, code]) => {
    const app = `import amqplib from 'amqplib';
      const channel = await (await amqplib.connect('${broker.url}')).createChannel();
      const { queue } = await channel.assertQueue('');
      const leave = () => setTimeout(process.exit, 100);
      channel.sendToQueue(queue, Buffer.from('a'));
      await channel.consume(queue, ${handler});`;
    expect((await launch({ files: { 'app.mjs': app } }).exited).code).toBe(code);
  });

  it("adds its count to the spans of the application's instrumentation, and makes none of its own", () =>
    expectStockSpansCounted(
      sink,
      { system: 'rabbitmq', port: broker.port, queue: 'stock' },
      'amqplib',
      'AmqplibInstrumentation',
    ));

  it('gives one alert for a worker that calls a dead service', () =>
    expectOneAlert({ system: 'rabbitmq', port: broker.port, queue: 'invoices' }));

  it('under protect, spares a dead service and completes every job', () =>
    expectProtection({ system: 'rabbitmq', port: broker.port, queue: 'receipts', backoffMs: 50 }));
});
