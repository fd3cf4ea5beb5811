// A local server that speaks SQS's JSON protocol, for the real SDK. Queues come into being when they are named.
import { createHash, randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { startDependency } from './mock-dependency.js';

const md5 = (text) => createHash('md5').update(text).digest('hex');
const EMPTY_POLL_MS = 20;

/** `settings` are every queue's attributes. With none, `GetQueueAttributes` is refused. */
export async function startSqs(settings = { VisibilityTimeout: '30' }) {
  const queues = new Map();
  const hide = (message, seconds) => {
    if (message) message.visibleAtMs = Date.now() + seconds * 1000;
  };
  const actions = {
    SendMessage(queue, { MessageBody, MessageAttributes }) {
      const MessageId = randomUUID();
      queue.add({ MessageId, Body: MessageBody, MessageAttributes, receives: 0, visibleAtMs: 0 });
      return { MessageId, MD5OfMessageBody: md5(MessageBody) };
    },
    async ReceiveMessage(queue, input) {
      const asked = [...(input.AttributeNames ?? []), ...(input.MessageSystemAttributeNames ?? [])];
      const visible = [...queue].filter(({ visibleAtMs }) => visibleAtMs <= Date.now());
      if (visible.length === 0) return sleep(EMPTY_POLL_MS, {});
      const Messages = visible.slice(0, input.MaxNumberOfMessages ?? 1).map((message) => {
        message.handle = randomUUID();
        hide(message, input.VisibilityTimeout ?? Number(settings?.VisibilityTimeout ?? 30));
        const all = { ApproximateReceiveCount: String(++message.receives), SenderId: 'test' };
        const Attributes = Object.entries(all).filter(
          ([name]) => asked.includes(name) || asked.includes('All'),
        );
        return {
          MessageId: message.MessageId,
          ReceiptHandle: message.handle,
          Body: message.Body,
          MD5OfBody: md5(message.Body),
          ...(Attributes.length > 0 && { Attributes: Object.fromEntries(Attributes) }),
          ...(input.MessageAttributeNames && { MessageAttributes: message.MessageAttributes }),
        };
      });
      return { Messages };
    },
    DeleteMessage(queue, { ReceiptHandle }) {
      queue.delete([...queue].find(({ handle }) => handle === ReceiptHandle));
      return {};
    },
    DeleteMessageBatch(queue, { Entries }) {
      for (const entry of Entries) actions.DeleteMessage(queue, entry);
      return { Successful: Entries.map(({ Id }) => ({ Id })), Failed: [] };
    },
    ChangeMessageVisibility(queue, { ReceiptHandle, VisibilityTimeout }) {
      hide(
        [...queue].find(({ handle }) => handle === ReceiptHandle),
        VisibilityTimeout,
      );
      return {};
    },
    GetQueueAttributes: () => settings && { Attributes: settings },
  };
  const server = await startDependency(async ({ headers, body }, _index, response) => {
    const input = JSON.parse(body);
    if (!queues.has(input.QueueUrl)) queues.set(input.QueueUrl, new Set());
    const output = await actions[headers['x-amz-target'].split('.')[1]](queues.get(input.QueueUrl), input);
    response.writeHead(output ? 200 : 403, { 'content-type': 'application/x-amz-json-1.0' });
    response.end(JSON.stringify(output ?? { __type: 'AccessDenied', message: 'Not allowed' }));
    return 'hang';
  });
  return { ...server, port: Number(new URL(server.url).port) };
}
