// A worker for each queue, written as its users write one. A job fails when `handle` throws, and comes again
// `backoffMs` later. Each gives `publish(body, traceparent)`.
const { setTimeout: sleep } = require('node:timers/promises');

const host = '127.0.0.1';

exports.bullmq = ({ port, queue, deliveries, backoffMs, concurrency, workerOptions }, handle) => {
  const { Queue, Worker } = require('bullmq');
  const connection = { host, port };
  new Worker(queue, (job) => handle(job.data), { connection, concurrency, ...workerOptions });
  const jobs = new Queue(queue, {
    connection,
    defaultJobOptions: { attempts: deliveries, backoff: backoffMs },
  });
  return (body, traceparent) =>
    jobs.add('job', body, traceparent && { telemetry: { metadata: JSON.stringify({ traceparent }) } });
};

exports.rabbitmq = async ({ port, queue, backoffMs, concurrency, queueArguments }, handle) => {
  const connection = await require('amqplib').connect(`amqp://${host}:${port}`);
  const channel = await connection.createChannel();
  await channel.assertQueue(queue, { durable: true, arguments: queueArguments });
  await channel.prefetch(concurrency);
  await channel.consume(queue, async (message) => {
    try {
      await handle(String(message.content));
      channel.ack(message);
    } catch {
      await sleep(backoffMs);
      channel.nack(message, false, !queueArguments?.['x-dead-letter-routing-key']);
    }
  });
  return (body, traceparent) => channel.sendToQueue(queue, Buffer.from(body), { headers: { traceparent } });
};

exports.kafka = async ({ port, queue, deliveries, backoffMs, concurrency, sessionTimeout }, handle) => {
  const { Kafka, logLevel, Partitioners } = require('kafkajs');
  const kafka = new Kafka({ brokers: [`${host}:${port}`], logLevel: logLevel.NOTHING });
  const admin = kafka.admin();
  await admin.connect();
  // A broker that has just started answers before it can lead a new topic.
  await admin.createTopics({ topics: [{ topic: queue, numPartitions: concurrency }], waitForLeaders: false });
  const isLed = () => admin.fetchTopicOffsets(queue).then(Boolean, () => false);
  while (!(await isLed())) await sleep(50);
  const consumer = kafka.consumer({
    groupId: `${queue}-workers`,
    maxWaitTimeInMs: 20,
    sessionTimeout,
    heartbeatInterval: 100,
    retry: { retries: deliveries - 1, initialRetryTime: backoffMs, multiplier: 1 },
  });
  await consumer.subscribe({ topic: queue, fromBeginning: true });
  await consumer.run({
    partitionsConsumedConcurrently: concurrency,
    eachMessage: ({ message }) => handle(String(message.value)),
  });
  const producer = kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner });
  await producer.connect();
  return (value, traceparent) =>
    producer.send({ topic: queue, messages: [{ value, headers: traceparent && { traceparent } }] });
};

exports.sqsClient = (port) => {
  const { SQS } = require('@aws-sdk/client-sqs');
  const credentials = { accessKeyId: 'test', secretAccessKey: 'test' };
  return new SQS({ endpoint: `http://${host}:${port}`, region: 'us-east-1', credentials });
};

exports.aws_sqs = ({ port, queue, backoffMs, concurrency }, handle) => {
  const sqs = exports.sqsClient(port);
  const QueueUrl = `http://${host}:${port}/000000000000/${queue}`;
  async function work({ Body, ReceiptHandle }) {
    try {
      await handle(Body);
      await sqs.deleteMessage({ QueueUrl, ReceiptHandle });
    } catch {
      await sleep(backoffMs);
      await sqs.changeMessageVisibility({ QueueUrl, ReceiptHandle, VisibilityTimeout: 0 });
    }
  }
  (async () => {
    const poll = { QueueUrl, MaxNumberOfMessages: concurrency, MessageAttributeNames: ['All'] };
    for (;;) await Promise.all((await sqs.receiveMessage(poll)).Messages?.map(work) ?? []);
  })();
  return (MessageBody, traceparent) =>
    sqs.sendMessage({
      QueueUrl,
      MessageBody,
      MessageAttributes: traceparent && { traceparent: { DataType: 'String', StringValue: traceparent } },
    });
};
