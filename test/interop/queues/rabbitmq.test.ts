import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import {
  deliveriesOf,
  expectRedeliveriesCounted,
  expectStockSpansCounted,
  startWorkerService,
  told,
} from '../../agent/queues/worker-service.js';
import { launch } from '../../support/agent-process.js';
import { startSpanSink } from '../../support/mock-dependency.js';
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
    ['an unhandled rejection fatal', 'async () => { throw new Error("mine"); }', 1],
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
