// kafkajs: a consumer's runner calls `eachMessage` or `eachBatch`. Kafka counts no deliveries: after a failure, a
// restart or a seek, the consumer just reads the same offset again. So the last offset of each partition is kept here.
import { contain } from '../../faults.js';
import { isWrappedByHost } from '../../telemetry/host.js';
import { HostInstrumentation } from '../../telemetry/host-instrumentation.js';
import { beginDelivery, type Delivery, type Message } from '../delivery.js';

interface KafkaMessage {
  readonly offset: string;
  readonly headers?: Readonly<Record<string, unknown>>;
}

interface Batch {
  readonly topic: string;
  readonly partition: number;
  readonly messages: readonly KafkaMessage[];
}

type Payload = { readonly batch: Batch } | (Omit<Batch, 'messages'> & { readonly message: KafkaMessage });
type Handler = (payload: Payload) => unknown;

interface Runner {
  eachMessage: Handler | null;
  eachBatch: Handler | null;
  readonly consumerGroup: {
    readonly groupId: string;
    readonly sessionTimeout: number;
    readonly rebalanceTimeout: number;
    /** When the last heartbeat was sent, by `Date.now`. */
    readonly lastRequest: number;
  };
  start(): unknown;
  heartbeat(): Promise<unknown>;
}

interface Position {
  readonly first: bigint;
  readonly last: bigint;
  readonly delivery: number;
  ending: 'threw' | 'failed-call' | 'returned';
}

const hostInstrumentation = new HostInstrumentation('kafkajs');
/** By group, topic and partition. It outlives a runner, which is made anew when a consumer crashes. */
const positions = new Map<string, Position>();
const inProgress = new WeakMap<Runner, Set<Delivery>>();

export function patchRunner({ prototype }: { prototype: Runner }): void {
  const { start, heartbeat } = prototype;
  prototype.start = function () {
    if (!inProgress.has(this)) {
      const deliveries = new Set<Delivery>();
      inProgress.set(this, deliveries);
      this.eachMessage &&= watched(this, this.eachMessage, deliveries);
      this.eachBatch &&= watched(this, this.eachBatch, deliveries);
    }
    return start.call(this);
  };
  prototype.heartbeat = async function () {
    await heartbeat.call(this);
    contain('kafkajs', () => {
      for (const delivery of inProgress.get(this) ?? []) delivery.lockRenewed(sessionLeftMs(this));
    });
  };
}

function watched(runner: Runner, handler: Handler, deliveries: Set<Delivery>): Handler {
  return (payload) => {
    const position = contain('kafkajs', () => advance(runner, payload));
    const delivery =
      position &&
      beginDelivery('kafkajs', () => ({
        ...messageOf(runner, payload, position),
        isTracedByHost: isWrappedByHost(handler),
      }));
    if (!delivery) return handler.call(runner, payload);
    deliveries.add(delivery);
    const handled = delivery.runToEnd(async () => {
      const result = await handler.call(runner, payload);
      position.ending = delivery.hasFailedCall ? 'failed-call' : 'returned';
      return result;
    });
    delivery.describeOn(hostInstrumentation.takeSpan());
    return handled.finally(() => deliveries.delete(delivery));
  };
}

function batchOf(payload: Payload): Batch {
  return 'batch' in payload ? payload.batch : { ...payload, messages: [payload.message] };
}

function advance(runner: Runner, payload: Payload): Position {
  const { topic, partition, messages } = batchOf(payload);
  const first = BigInt(messages[0]?.offset ?? 0);
  const last = BigInt(messages.at(-1)?.offset ?? 0);
  const key = `${runner.consumerGroup.groupId} ${topic} ${partition}`;
  const delivery = deliveryAt(first, positions.get(key), 'batch' in payload);
  const position: Position = { first, last, delivery, ending: 'threw' };
  positions.set(key, position);
  return position;
}

/**
 * Which delivery this is of the message at offset `first`. An `eachBatch` handler may resolve only some offsets and
 * return, and then gets the rest again. That is no retry, so such a batch counts as one only if something failed.
 */
function deliveryAt(first: bigint, previous: Position | undefined, isBatch: boolean): number {
  if (!previous || first < previous.first || first > previous.last) return 1;
  if (first > previous.first) return previous.ending === 'threw' ? 2 : 1;
  return previous.delivery + (isBatch && previous.ending === 'returned' ? 0 : 1);
}

function messageOf(runner: Runner, payload: Payload, { first, delivery }: Position): Message {
  const isBatch = 'batch' in payload;
  const { topic, partition, messages } = batchOf(payload);
  const { groupId } = runner.consumerGroup;
  return {
    system: 'kafka',
    queue: topic,
    delivery,
    lockMs: sessionLeftMs(runner),
    headers: isBatch ? undefined : payload.message.headers,
    attributes: {
      'messaging.consumer.group.name': groupId,
      'messaging.destination.partition.id': String(partition),
      'messaging.kafka.offset': Number(first),
      'messaging.batch.message_count': isBatch ? messages.length : undefined,
    },
  };
}

/** kafkajs sends no heartbeat while a handler runs, unless the handler asks for one. */
function sessionLeftMs({ consumerGroup: { sessionTimeout, rebalanceTimeout, lastRequest } }: Runner): number {
  return Math.min(sessionTimeout, rebalanceTimeout) - (Date.now() - lastRequest);
}
