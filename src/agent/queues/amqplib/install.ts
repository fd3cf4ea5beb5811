// amqplib: `consume` takes a handler, and the application later settles each message on its channel.
// A delivery lasts until then, or until the promise that the handler returned has settled if that is later.
import { inspect } from 'node:util';
import { isAsyncFunction, isPromise } from 'node:util/types';
import { contain } from '../../faults.js';
import { companionOf } from '../../memo.js';
import { errorTypeOf } from '../../outbound/errors.js';
import { setTimeout } from '../../real-timers.js';
import { isWrappedByHost } from '../../telemetry/host.js';
import { HostInstrumentation } from '../../telemetry/host-instrumentation.js';
import { watch } from '../../wrap.js';
import { beginDelivery, type Delivery } from '../delivery.js';
import { type AmqpMessage, deliveryOf, rememberRequeued } from './count.js';

type Handler = (message: AmqpMessage | null) => unknown;

interface ConsumeOptions {
  readonly noAck?: boolean;
  readonly arguments?: Readonly<Record<string, unknown>>;
}

interface Channel {
  consume(queue: string, handler: Handler, options?: ConsumeOptions, ...rest: unknown[]): unknown;
}

interface Settlement {
  readonly deliveryTag: number;
  readonly multiple?: boolean;
  readonly requeue?: boolean;
}

/** The AMQP methods that settle a message, by class and method id, and the error that each stands for. */
const BASIC = 60 << 16;
const SETTLING_METHODS = new Map<unknown, string | undefined>([
  [BASIC + 80, undefined],
  [BASIC + 90, 'rejected'],
  [BASIC + 120, 'nacked'],
]);
/** RabbitMQ's default `consumer_timeout`. */
const CONSUMER_TIMEOUT_MS = 30 * 60_000;

/** Work that continues after its message was settled is taken to be over when it has made no call for this long. */
const IDLE_MS = 1000;
/** Bounds that wait, since a poller that a handler has started is never idle. */
const LONGEST_UNSEEN_WORK_MS = 60_000;
const LONGEST_POLL_GAP_MS = 200;

const hostInstrumentation = new HostInstrumentation('amqplib');
/** By delivery tag, which rises on each channel. */
const unsettledOn = companionOf((_: Channel) => new Map<number, Handling>());

/** One message, from its delivery until it is both settled on the channel and finished by its handler. */
class Handling {
  private isSettled = false;
  private isRunning = true;
  /** The message was settled before its work was done, as with `noAck`, so nothing marks the end of that work. */
  private isSettledEarly = false;
  private errorType: string | undefined;

  constructor(
    readonly delivery: Delivery,
    readonly message: AmqpMessage,
  ) {}

  settled(errorType: string | undefined): void {
    this.isSettled = true;
    this.errorType = errorType;
    if (!this.isRunning) this.end();
  }

  /** Follows what the handler has returned. */
  follow(result: unknown, isAsync: boolean): unknown {
    this.isSettledEarly = this.isSettled;
    if (isAsync)
      return (result as Promise<unknown>).then(
        () => this.finished(),
        (error) => this.threw(error),
      );
    if (isPromise(result)) this.poll(result, 1);
    else this.finished();
    return result;
  }

  threw(error: unknown): never {
    this.delivery.end(errorTypeOf(error));
    throw error;
  }

  /**
   * Polls the promise's state with `inspect`, because `then` would mark it as handled. Rethrowing its rejection would
   * then crash an application that handles it elsewhere, and swallowing it would hide it from one that does not.
   */
  private poll(promise: Promise<unknown>, gapMs: number): void {
    const check = () => {
      const state = /^[^{]*\{\s*<(pending|rejected)>/.exec(
        inspect(promise, { depth: 0, customInspect: false, colors: false }),
      )?.[1];
      if (state === 'pending') this.poll(promise, Math.min(2 * gapMs, LONGEST_POLL_GAP_MS));
      else if (state === 'rejected') this.delivery.end('Error');
      else this.finished();
    };
    setTimeout(() => contain('amqplib', check), gapMs).unref();
  }

  private finished(): void {
    this.isRunning = false;
    if (this.isSettled) this.end();
  }

  private end(): void {
    this.delivery.report(this.errorType);
    if (this.isSettledEarly) this.endWhenIdle(LONGEST_UNSEEN_WORK_MS);
    else this.delivery.end();
  }

  private endWhenIdle(leftMs: number): void {
    const { delivery } = this;
    const check = () => {
      const isBusy = delivery.idleMs < IDLE_MS / 2 || delivery.hasFailedCall;
      if (isBusy && leftMs > 0) this.endWhenIdle(leftMs - IDLE_MS);
      else delivery.end();
    };
    setTimeout(check, IDLE_MS).unref();
  }
}

type ChannelFile = { Channel: { prototype: Channel } };

export function patchConsume({ Channel: { prototype } }: ChannelFile): void {
  const { consume } = prototype;
  prototype.consume = function (queue, handler, options, ...rest) {
    const given = typeof handler === 'function' ? watched(this, queue, handler, options ?? {}) : handler;
    return consume.call(this, queue, given, options, ...rest);
  };
}

function watched(channel: Channel, queue: string, handler: Handler, options: ConsumeOptions): Handler {
  // Nobody else has the promise of an `async` handler, so catching and rethrowing its rejection changes nothing.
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
    else unsettledOn(channel).set(message.fields.deliveryTag, handling);
    let result: unknown;
    try {
      result = delivery.run(() => handler(message));
    } catch (error) {
      handling.threw(error);
    }
    delivery.describeOn(hostInstrumentation.takeSpan());
    return handling.follow(result, isAsync);
  };
}

export function patchSettling({ Channel: { prototype } }: ChannelFile): void {
  watch('amqplib', prototype, 'sendImmediately', (channel: Channel, [method, fields]) => {
    if (SETTLING_METHODS.has(method)) settle(channel, fields as Settlement, SETTLING_METHODS.get(method));
  });
  watch('amqplib', prototype, 'toClosed', (channel: Channel) =>
    settle(channel, { deliveryTag: 0, multiple: true, requeue: true }, 'channel-closed'),
  );
}

function settle(channel: Channel, { deliveryTag, multiple, requeue }: Settlement, errorType?: string): void {
  const byTag = unsettledOn(channel);
  for (const tag of multiple ? byTag.keys() : [deliveryTag]) {
    // With `multiple`, a tag of 0 means every message.
    if (deliveryTag !== 0 && tag > deliveryTag) return;
    const handling = byTag.get(tag);
    if (!handling) continue;
    byTag.delete(tag);
    const { queue, delivery } = handling.delivery.message;
    if (requeue) rememberRequeued(queue, handling.message, delivery);
    handling.settled(errorType);
  }
}
