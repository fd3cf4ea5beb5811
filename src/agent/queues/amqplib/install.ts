// amqplib: `consume` takes a handler, and the application later settles each message on its channel.
// A delivery lasts until then, or until an `async` handler has finished if that is later.
import { isAsyncFunction } from 'node:util/types';
import { contain } from '../../faults.js';
import { errorTypeOf } from '../../outbound/errors.js';
import { isWrappedByHost } from '../../telemetry/host.js';
import { HostInstrumentation } from '../../telemetry/host-instrumentation.js';
import { beginDelivery, type Delivery } from '../delivery.js';
import { type AmqpMessage, deliveryOf, rememberRequeued } from './count.js';

type Handler = (message: AmqpMessage | null) => unknown;

interface ConsumeOptions {
  readonly noAck?: boolean;
  readonly arguments?: Readonly<Record<string, unknown>>;
}

interface Channel {
  consume(queue: string, handler: Handler, options?: ConsumeOptions, ...rest: unknown[]): unknown;
  sendImmediately(method: number, fields: Settlement): unknown;
  toClosed(...args: unknown[]): unknown;
}

interface Settlement {
  readonly deliveryTag: number;
  readonly multiple?: boolean;
  readonly requeue?: boolean;
}

/** The AMQP methods that settle a message, by class and method id, and the error that each stands for. */
const BASIC = 60 << 16;
const VERDICTS = new Map([
  [BASIC + 80, undefined],
  [BASIC + 90, 'rejected'],
  [BASIC + 120, 'nacked'],
]);
/** RabbitMQ's default `consumer_timeout`. */
const CONSUMER_TIMEOUT_MS = 30 * 60_000;

const hostInstrumentation = new HostInstrumentation('amqplib');
/** By delivery tag, which rises on each channel. */
const unsettled = new WeakMap<Channel, Map<number, Handling>>();

class Handling {
  isSettled = false;
  isRunning = true;
  errorType: string | undefined;

  constructor(
    readonly delivery: Delivery,
    readonly message: AmqpMessage,
  ) {}

  settled(errorType: string | undefined): void {
    this.isSettled = true;
    this.errorType = errorType;
    if (!this.isRunning) this.delivery.end(errorType);
  }

  returned(): void {
    this.isRunning = false;
    if (this.isSettled) this.delivery.end(this.errorType);
  }

  threw(error: unknown): never {
    this.delivery.end(errorTypeOf(error));
    throw error;
  }
}

hostInstrumentation.watch();

type ChannelFile = { Channel: { prototype: Channel } };

export function patchConsume({ Channel: { prototype } }: ChannelFile): void {
  const { consume } = prototype;
  prototype.consume = function (queue, handler, options, ...rest) {
    const given = typeof handler === 'function' ? watched(this, queue, handler, options ?? {}) : handler;
    return consume.call(this, queue, given, options, ...rest);
  };
}

function watched(channel: Channel, queue: string, handler: Handler, options: ConsumeOptions): Handler {
  const byTag = unsettled.get(channel) ?? new Map<number, Handling>();
  unsettled.set(channel, byTag);
  // Watching a promise marks it as handled. Only an `async` function's is sure to have no other watcher, so that
  // passing its rejection on changes nothing.
  const isAsync = isAsyncFunction(handler);
  // A name that the broker made up differs for each connection.
  const name = !queue || queue.startsWith('amq.gen-') ? '(anonymous)' : queue;
  const lockMs = Number(options.arguments?.['x-consumer-timeout']) || CONSUMER_TIMEOUT_MS;
  const isTracedByHost = isWrappedByHost(channel.consume);

  return (message) => {
    const delivery =
      message &&
      beginDelivery('amqplib', () => ({
        system: 'rabbitmq',
        queue: name,
        id: message.properties.messageId,
        delivery: deliveryOf(name, message),
        lockMs,
        headers: message.properties.headers,
        isTracedByHost,
      }));
    if (!delivery) return handler(message);
    const handling = new Handling(delivery, message);
    if (options.noAck) handling.settled(undefined);
    else byTag.set(message.fields.deliveryTag, handling);
    let result: unknown;
    try {
      result = delivery.run(() => handler(message));
    } catch (error) {
      handling.threw(error);
    }
    delivery.describeOn(hostInstrumentation.takeSpan());
    if (!isAsync) return handling.returned();
    return (result as Promise<unknown>).then(
      () => handling.returned(),
      (error) => handling.threw(error),
    );
  };
}

export function patchSettling({ Channel: { prototype } }: ChannelFile): void {
  const { sendImmediately, toClosed } = prototype;
  prototype.sendImmediately = function (method, fields) {
    if (VERDICTS.has(method)) contain('amqplib', () => settle(this, fields, VERDICTS.get(method)));
    return sendImmediately.call(this, method, fields);
  };
  prototype.toClosed = function (...args) {
    contain('amqplib', () =>
      settle(this, { deliveryTag: 0, multiple: true, requeue: true }, 'channel-closed'),
    );
    return toClosed.apply(this, args);
  };
}

function settle(channel: Channel, { deliveryTag, multiple, requeue }: Settlement, errorType?: string): void {
  const byTag = unsettled.get(channel);
  for (const tag of multiple ? (byTag?.keys() ?? []) : [deliveryTag]) {
    // With `multiple`, a tag of 0 means every message.
    if (deliveryTag !== 0 && tag > deliveryTag) return;
    const handling = byTag?.get(tag);
    if (!handling) continue;
    byTag?.delete(tag);
    const { queue, delivery } = handling.delivery.message;
    if (requeue) rememberRequeued(queue, handling.message, delivery);
    handling.settled(errorType);
  }
}
