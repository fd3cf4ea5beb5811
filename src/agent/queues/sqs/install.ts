// Amazon SQS through the AWS SDK: `ReceiveMessage` hands messages out, and deleting one is its acknowledgement.
import { systemClock } from '../../../policy/clock.js';
import { settings } from '../../config/settings.js';
import { contain } from '../../faults.js';
import { asExporter, currentFrame, enterFrame, inFrame } from '../../frame.js';
import { memoised } from '../../memo.js';
import { callbackIn, withCallback } from '../../outbound/carry-out.js';
import { messageOf, warnOnce } from '../../warn.js';
import { pollerOf, Receipt, receiptOf, type SqsMessage, type SqsQueue } from './receipt.js';

interface Entry {
  readonly ReceiptHandle?: string;
  /** In seconds. */
  readonly VisibilityTimeout?: number;
}

interface Input extends Entry {
  readonly QueueUrl?: string;
  readonly Entries?: readonly Entry[];
  readonly AttributeNames?: readonly string[];
  readonly MessageSystemAttributeNames?: readonly string[];
}

interface Command {
  readonly input: Input;
}

interface Client {
  send(command: Command, ...rest: unknown[]): unknown;
}

type CommandClass = new (input: Input) => Command;
type CommandName =
  'ReceiveMessage' | 'GetQueueAttributes' | `${'DeleteMessage' | 'ChangeMessageVisibility'}${'' | 'Batch'}`;
type Sdk = Record<`${CommandName}Command`, CommandClass> & { readonly SQSClient: { prototype: Client } };

const RECEIVE_COUNT = 'ApproximateReceiveCount';
const ASK_AGAIN_MS = 600_000;

const queueAt = memoised(1000, (url): SqsQueue => ({ name: url.slice(url.lastIndexOf('/') + 1) }));

export function patchSqs(sdk: Sdk): void {
  const { prototype } = sdk.SQSClient;
  prototype.send = function (command, ...rest) {
    // Looked up each time, since the application's instrumentation wraps the method that all clients inherit.
    const send = (...args: unknown[]) => Object.getPrototypeOf(prototype).send.apply(this, args);
    const is = (name: CommandName) => command instanceof sdk[`${name}Command`];
    // Stopping a poll or an acknowledgement halfway would have a message delivered twice.
    const sendExempt = (...args: unknown[]) =>
      inFrame({ ...pollerOf(currentFrame()), exempt: true }, () => send(...args));

    if (is('ReceiveMessage')) {
      const poll = contain('sqs', () => beginPoll(sdk, this, command));
      if (!poll) return send(command, ...rest);
      const callback = callbackIn(rest);
      if (!callback) return (sendExempt(poll.command, ...rest) as Promise<unknown>).then(poll.received);
      const answer = (error: unknown, output?: unknown) =>
        error ? callback(error) : callback(error, poll.received(output));
      return sendExempt(poll.command, ...withCallback(rest, answer));
    }
    const isDelete = is('DeleteMessage') || is('DeleteMessageBatch');
    if (!isDelete && !is('ChangeMessageVisibility') && !is('ChangeMessageVisibilityBatch'))
      return send(command, ...rest);
    const result = sendExempt(command, ...rest);
    contain('sqs', () => {
      for (const { ReceiptHandle, VisibilityTimeout = 0 } of command.input.Entries ?? [command.input])
        if (isDelete) receiptOf(ReceiptHandle)?.end();
        else receiptOf(ReceiptHandle)?.visibilityChanged(VisibilityTimeout * 1000);
    });
    return result;
  };
}

/** SQS tells the number of a delivery only if asked. What the application did not ask for is taken out again. */
function beginPoll(sdk: Sdk, client: Client, command: Command) {
  const poller = pollerOf(currentFrame());
  if (poller !== currentFrame()) enterFrame(poller);
  const { mode } = settings();
  if (mode === 'off') return undefined;
  const { QueueUrl = '', VisibilityTimeout, AttributeNames, MessageSystemAttributeNames } = command.input;
  const queue = queueAt(QueueUrl);
  if (mode === 'protect' && VisibilityTimeout === undefined) askForSettings(sdk, client, QueueUrl);
  const asked = [...(AttributeNames ?? []), ...(MessageSystemAttributeNames ?? [])];
  const isCountAsked = asked.includes('All') || asked.includes(RECEIVE_COUNT);
  const names = AttributeNames ? 'AttributeNames' : 'MessageSystemAttributeNames';
  const input = { ...command.input, [names]: [...(command.input[names] ?? []), RECEIVE_COUNT] };

  const watch = (message: SqsMessage) => {
    const count = Number(message.Attributes?.[RECEIVE_COUNT]) || 1;
    if (asked.length === 0) delete message.Attributes;
    else if (!isCountAsked) delete message.Attributes?.[RECEIVE_COUNT];
    new Receipt(message, queue, count, VisibilityTimeout && VisibilityTimeout * 1000).watch();
  };
  return {
    command: isCountAsked
      ? command
      : Object.assign(Object.create(Object.getPrototypeOf(command)), command, { input }),
    received(output: unknown) {
      contain('sqs', () => (output as { Messages?: SqsMessage[] }).Messages?.forEach(watch));
      return output;
    },
  };
}

/** No call of a job is held until its queue's visibility timeout is known, since a hold must end before it. */
function askForSettings(sdk: Sdk, client: Client, url: string): void {
  const queue = queueAt(url);
  const nowMs = systemClock.nowMs();
  if (queue.askedAtMs !== undefined && nowMs - queue.askedAtMs < ASK_AGAIN_MS) return;
  queue.askedAtMs = nowMs;
  const ask = new sdk.GetQueueAttributesCommand({
    QueueUrl: url,
    AttributeNames: ['VisibilityTimeout', 'RedrivePolicy'],
  });
  asExporter(() => client.send(ask) as Promise<{ Attributes: Record<string, string> }>)
    .then(({ Attributes: { VisibilityTimeout, RedrivePolicy = '{}' } }) => {
      queue.visibilityMs = Number(VisibilityTimeout) * 1000 || 0;
      queue.maxReceiveCount = Number(JSON.parse(RedrivePolicy).maxReceiveCount) || undefined;
    })
    .catch((error) =>
      warnOnce(
        'sqs-visibility',
        `cannot read the visibility timeout of the SQS queue ${queue.name} (${messageOf(error)}), so its jobs' calls ` +
          'are not held. Allow sqs:GetQueueAttributes, or pass VisibilityTimeout to ReceiveMessage.',
      ),
    );
}
