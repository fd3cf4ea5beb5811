/** Which queue a producer or consumer span is about, which message, and which delivery of it. */
import { HASH_SEED, hashText } from '../hash.js';
import { memoPair } from '../memo.js';
import type { MessageQueue, Span } from '../span.js';
import { SLOT } from './attributes.js';
import type { Draft } from './draft.js';
import { labelOf } from './names.js';

const TEMPORARY = '(temporary)';
/** RabbitMQ's default exchange, which routes by the queue's name. */
const NO_DESTINATION = /^(<default>|amq\.default|\(default\))?$/;
const GENERATED_NAME = /^amq\.(gen-|rabbitmq\.reply-to)/;
const UUID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/gi;
const NOT_HANDLING = /^(receive|poll|settle|ack|nack|commit)$/;

const queueOf = memoPair(
  (system, destination): MessageQueue => ({
    system: labelOf(system).toLowerCase().replace('.', '_'),
    // SQS is often named by its URL on one side and by its name on the other.
    name: GENERATED_NAME.test(destination)
      ? TEMPORARY
      : labelOf(destination.replace(/^https?:\/\/.*\//, '').replace(UUID, ':id')),
  }),
);

export function describeMessage(draft: Draft, span: Span): void {
  const destination = draft.text(SLOT.queueName);
  const name = NO_DESTINATION.test(destination) ? draft.text(SLOT.routingKey) : destination;
  if (!name) return;
  const identity = identityOf(draft);
  // Fetching a batch, which may be empty, handles no message.
  const operation = draft.text(SLOT.queueOperation);
  if (span.kind === 'consumer' && NOT_HANDLING.test(operation) && !isHandlerSpan(draft, operation, identity))
    return;
  span.queue = queueOf(systemOf(draft), draft.flag(SLOT.queueIsTemporary) ? TEMPORARY : name);
  span.detailHash = identity;
  if (span.kind !== 'consumer') return;
  span.markedAttempt = deliveryNumber(draft);
  span.marker = span.markedAttempt > 0 ? 'delivery-count' : 'none';
  const failedQuietly =
    draft.text(SLOT.celeryState) === 'RETRY' || (draft.has(SLOT.bullmqOperation) && draft.errorText !== '');
  if (span.result === 'ok' && failedQuietly) span.result = 'error';
}

/** Python's instrumentations of pika and Kafka call the span around a message's handler `receive`. */
function isHandlerSpan(draft: Draft, operation: string, identity: number): boolean {
  return operation === 'receive' && (identity !== 0 || draft.text(SLOT.queueSystem) === 'rabbitmq');
}

function systemOf(draft: Draft): string {
  if (draft.has(SLOT.celeryAction)) return 'celery';
  return draft.text(SLOT.queueSystem) || (draft.has(SLOT.bullmqOperation) ? 'bullmq' : '');
}

/** A hash of the message's id or offset, or 0. Each consumer group gets every message, so the group is part of it. */
function identityOf(draft: Draft): number {
  const group = hashText(draft.text(SLOT.consumerGroup), HASH_SEED);
  if (draft.has(SLOT.offset))
    return hashText(`${draft.text(SLOT.partition)}@${draft.text(SLOT.offset)}`, group);
  return draft.has(SLOT.messageId) ? hashText(draft.text(SLOT.messageId), group) : 0;
}

/** From 1, or 0 if the span does not say. */
function deliveryNumber(draft: Draft): number {
  if (draft.count(SLOT.deliveries) > 0) return draft.count(SLOT.deliveries);
  if (draft.has(SLOT.redeliveries)) return draft.count(SLOT.redeliveries) + 1;
  const atLeast = draft.count(SLOT.deliveriesAtLeast);
  return atLeast > 1 ? atLeast : 0;
}
