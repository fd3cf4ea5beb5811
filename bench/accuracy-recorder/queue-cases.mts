/** Workers whose queue redelivers what fails, on real brokers. A call is one job's request, over all its deliveries. */
import { EventEmitter, once } from 'node:events';
import { AmqplibInstrumentation } from '@opentelemetry/instrumentation-amqplib';
import { KafkaJsInstrumentation } from '@opentelemetry/instrumentation-kafkajs';
import pRetry from 'p-retry';
import { type Case, getOk, SAFE } from './case.mts';
import { httpMock, type Kit } from './mocks.mts';

const finished = new EventEmitter().setMaxListeners(0);
const flaky = httpMock((luck) => [luck < 0.45 ? 503 : 200]);
const render = (kit: Kit, user: string) =>
  kit.call(() => getOk(`http://127.0.0.1:${kit.ports[0]}/templates/${user}`), user);

export const QUEUE_CASES: Record<string, Case> = {
  bullmq: {
    description:
      "BullMQ with its own tracing: 3 attempts of a job, 200 ms apart, and in each p-retry makes 2 attempts of one GET. A failed job's span has no error status, only an event.",
    caller: 'mailer',
    callee: 'templates',
    instrumentations: () => [],
    findings: [],
    notFindings: ['no-backoff', 'non-retryable-retry', 'non-idempotent-retry', 'timeout-inversion'],
    server: httpMock((luck) => [luck < 0.65 ? 503 : 200]),
    async client(kit) {
      const redis = await kit.require('../../test/support/redis.ts').startRedis();
      const { Queue, Worker } = kit.require('bullmq');
      const telemetry = new (kit.require('bullmq-otel').BullMQOtel)({ tracerName: 'mailer' });
      const options = { connection: { host: '127.0.0.1', port: redis.port }, telemetry };
      const queue = new Queue('mail', options);
      const handle = (job) =>
        pRetry(() => render(kit, job.data), { retries: 1, minTimeout: 50, randomize: true });
      const worker = new Worker('mail', handle, { ...options, concurrency: 10 });
      worker.on('completed', (job) => finished.emit(job.data));
      worker.on('failed', (job) => job.attemptsMade === 3 && finished.emit(job.data));
      kit.atEnd(() => Promise.all([worker.close(), queue.close()]).then(redis.close));
      return (user) =>
        Promise.all([
          once(finished, `${user}`),
          queue.add('welcome', `${user}`, { attempts: 3, backoff: 200 }),
        ]);
    },
  },
  amqplib: {
    description:
      'A RabbitMQ consumer makes one GET, and requeues the message at once until that succeeds. Messages have no id, and no span counts deliveries: they share only the span that published them.',
    caller: 'mailer',
    callee: 'templates',
    instrumentations: () => [new AmqplibInstrumentation()],
    findings: [],
    notFindings: SAFE.filter((rule) => rule !== 'retry-multiplication'),
    server: flaky,
    async client(kit) {
      const broker = await kit.require('../../test/support/rabbitmq.ts').startRabbitmq();
      const connection = await kit.require('amqplib').connect(broker.url);
      const channel = await connection.createChannel();
      await channel.assertQueue('mail');
      await channel.consume('mail', (message) =>
        render(kit, `${message.content}`).then(
          () => {
            channel.ack(message);
            finished.emit(`${message.content}`);
          },
          () => channel.nack(message),
        ),
      );
      kit.atEnd(() => connection.close().then(broker.stop));
      return (user) =>
        Promise.all([once(finished, `${user}`), channel.sendToQueue('mail', Buffer.from(`${user}`))]);
    },
  },
  kafkajs: {
    description:
      'A kafkajs consumer makes one GET and throws if it fails, so that the same offset is fetched again after a growing wait. No span counts deliveries.',
    caller: 'mailer',
    callee: 'templates',
    instrumentations: () => [new KafkaJsInstrumentation()],
    findings: [],
    notFindings: [...SAFE.filter((rule) => rule !== 'retry-multiplication'), 'no-backoff'],
    server: flaky,
    async client(kit) {
      const broker = await kit.require('../../test/support/kafka.ts').startKafka();
      const { Kafka, logLevel } = kit.require('kafkajs');
      const kafka = new Kafka({ brokers: [`127.0.0.1:${broker.port}`], logLevel: logLevel.NOTHING });
      const [admin, producer] = [kafka.admin(), kafka.producer()];
      const retry = { initialRetryTime: 30, maxRetryTime: 200, retries: 1000 };
      const consumer = kafka.consumer({ groupId: 'mailer', maxWaitTimeInMs: 50, retry });
      const clients = [admin, producer, consumer];
      await Promise.all(clients.map((client) => client.connect()));
      await admin.createTopics({ topics: [{ topic: 'mail' }], waitForLeaders: false });
      await pRetry(() => consumer.subscribe({ topic: 'mail', fromBeginning: true }));
      await consumer.run({
        eachMessage: ({ message }) =>
          render(kit, `${message.value}`).then(() => finished.emit(`${message.value}`)),
      });
      kit.atEnd(() => Promise.all(clients.map((client) => client.disconnect())).then(broker.stop));
      return (user) =>
        Promise.all([
          once(finished, `${user}`),
          producer.send({ topic: 'mail', messages: [{ value: `${user}` }] }),
        ]);
    },
  },
};
