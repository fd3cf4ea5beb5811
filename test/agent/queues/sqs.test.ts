import { afterAll, beforeAll, expect, it, onTestFinished, vi } from 'vitest';
import { PATIENCE } from '../../support/agent-process.js';
import { startSpanSink } from '../../support/mock-dependency.js';
import { startSqs } from '../../support/sqs.js';
import { deliveriesOf, expectRedeliveriesCounted, startWorkerService, told } from './worker-service.js';

let sqs;
let sink;
let service;

beforeAll(async () => {
  [sqs, sink] = await Promise.all([
    startSqs({ VisibilityTimeout: '30', RedrivePolicy: '{"maxReceiveCount":"7"}' }),
    startSpanSink(),
  ]);
  const env = { AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true' };
  service = await startWorkerService({ collector: sink.url, mode: 'protect', env });
});
afterAll(() => Promise.all([service.stop(), sqs.close(), sink.close()]));

it('counts redeliveries as retries, and like messages as new', async () => {
  const spans = await expectRedeliveriesCounted(service, sink, {
    system: 'aws_sqs',
    port: sqs.port,
    queue: 'mail',
  });
  expect(spans[3].attributes['stormgauge.delivery.limit']).toBe(7);
});

it('shows the application only the attributes that it asked for, and an ordinary body', async () => {
  const seen = await service.run(async (port) => {
    const client = workers.sqsClient(port);
    const QueueUrl = `http://127.0.0.1:${port}/0/plain`;
    await client.sendMessage({ QueueUrl, MessageBody: 'text' });
    const seen = [];
    for (const names of [undefined, ['SenderId'], ['All']]) {
      const input = Object.freeze({ QueueUrl, VisibilityTimeout: 0, MessageSystemAttributeNames: names });
      const { Messages } = await new Promise((resolve) =>
        client.receiveMessage(input, (_, output) => resolve(output)),
      );
      seen.push({ ...Messages[0], printed: require('node:util').inspect(Messages[0]) });
    }
    return seen;
  }, sqs.port);
  expect(seen.map(({ Attributes }) => Attributes)).toEqual([
    undefined,
    { SenderId: 'test' },
    { SenderId: 'test', ApproximateReceiveCount: '3' },
  ]);
  expect(seen[0]).toMatchObject({ Body: 'text', printed: expect.stringContaining("Body: 'text'") });
});

it('gives each message of a batch its own calls, and fails the one that is never deleted', async () => {
  await service.run(async (port) => {
    const client = workers.sqsClient(port);
    const QueueUrl = `http://127.0.0.1:${port}/0/batch`;
    for (const MessageBody of ['a', 'b', 'c']) await client.sendMessage({ QueueUrl, MessageBody });
    const { Messages } = await client.receiveMessage({
      QueueUrl,
      MaxNumberOfMessages: 3,
      VisibilityTimeout: 2,
    });
    await Promise.all(
      Messages.map(async (message) => {
        const copy = { QueueUrl: `${QueueUrl}-copy`, MessageBody: message.Body };
        await sleep(5);
        await client.sendMessage(copy);
      }),
    );
    const Entries = Messages.slice(0, 2).map(({ ReceiptHandle }, at) => ({ Id: `id${at}`, ReceiptHandle }));
    await client.deleteMessageBatch({ QueueUrl, Entries });
  }, sqs.port);
  const spans = await deliveriesOf(sink, 'batch', 3);
  expect(told(spans).sort()).toEqual(['1 failed', '1 ok', '1 ok']);
  const childrenOf = ({ spanId }) => sink.spans().filter(({ parentSpanId }) => parentSpanId === spanId);
  expect(spans.map((span) => childrenOf(span).length)).toEqual([1, 1, 1]);
});

it('says so when it may not read the visibility timeout, and the poll goes on', async () => {
  const secretive = await startSqs(null);
  onTestFinished(secretive.close);
  const poll = (port) =>
    workers.sqsClient(port).receiveMessage({ QueueUrl: `http://127.0.0.1:${port}/0/secret` });
  expect(await service.run(poll, secretive.port)).toMatchObject({ $metadata: { httpStatusCode: 200 } });
  await vi.waitFor(
    () => expect(service.warnings().join()).toMatch(/secret .*sqs:GetQueueAttributes/),
    PATIENCE,
  );
});
