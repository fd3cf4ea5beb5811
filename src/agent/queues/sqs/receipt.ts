// A message that `ReceiveMessage` has returned. SQS has no handler to wrap: the application just reads the result.
// So its delivery begins when the application reads `Body`, and takes in what that code goes on to do.
import { systemClock } from '../../../policy/clock.js';
import { contain } from '../../faults.js';
import { currentFrame, enterFrame, type Frame } from '../../frame.js';
import { clearTimeout, setTimeout } from '../../real-timers.js';
import { beginDelivery, type Delivery } from '../delivery.js';

export interface SqsMessage {
  readonly MessageId: string;
  readonly ReceiptHandle: string;
  Body?: string;
  Attributes?: Record<string, string>;
  readonly MessageAttributes?: Readonly<Record<string, { readonly StringValue?: string }>>;
}

export interface SqsQueue {
  readonly name: string;
  /** Its own settings, where they are known. */
  visibilityMs?: number | undefined;
  maxReceiveCount?: number | undefined;
  /** When the agent last asked SQS for those. */
  askedAtMs?: number;
}

/**
 * An application that fails a message usually just leaves it, and it may come back minutes later, to another worker.
 * The collector cannot wait that long for the span. So a delivery has failed once one of its calls has, and it has
 * then done nothing for this long.
 */
const GIVEN_UP_AFTER_MS = 15_000;
/** A message that is neither deleted nor worked on is forgotten after this long, or its visibility timeout if longer. */
const FORGOTTEN_AFTER_MS = 600_000;
const CHECK_EVERY_MS = 5000;

const byHandle = new Map<string, Receipt>();
const byMessage = new Map<string, Receipt>();
/** Maps a delivery's frame to the frame that the polling code had before it read the message. */
const pollers = new WeakMap<Frame, Frame>();

export const receiptOf = (handle: string | undefined) => byHandle.get(handle ?? '');

/** Code that has read a message stays in that message's frame, even when it comes round to poll again. */
export function pollerOf(frame: Frame): Frame {
  return pollers.get(frame) ?? frame;
}

export class Receipt {
  private delivery: Delivery | undefined;
  private hiddenAtMs = systemClock.nowMs();
  private timer: NodeJS.Timeout | undefined;
  private isOver = false;
  private readonly id: string;
  private readonly handle: string;

  constructor(
    private readonly message: SqsMessage,
    private readonly queue: SqsQueue,
    private readonly count: number,
    private visibilityMs: number | undefined,
  ) {
    this.id = message.MessageId;
    this.handle = message.ReceiptHandle;
  }

  watch(): void {
    byMessage.get(this.id)?.cameBack();
    byMessage.set(this.id, this);
    byHandle.set(this.handle, this);
    this.check();
    let body = this.message.Body;
    Object.defineProperty(this.message, 'Body', {
      configurable: true,
      enumerable: true,
      get: () => {
        contain('sqs', () => this.enter());
        return body;
      },
      set: (value) => {
        body = value;
      },
    });
    // Logging the message shows its body, as it would without the accessor.
    Object.defineProperty(this.message, Symbol.for('nodejs.util.inspect.custom'), {
      value(this: SqsMessage) {
        return { ...this };
      },
    });
  }

  visibilityChanged(visibilityMs: number): void {
    this.hiddenAtMs = systemClock.nowMs();
    this.visibilityMs = visibilityMs;
    this.delivery?.lockRenewed(visibilityMs);
    if (visibilityMs === 0) this.end('not-deleted');
    else this.check();
  }

  end(errorType?: string): void {
    this.isOver = true;
    clearTimeout(this.timer);
    if (byMessage.get(this.id) === this) byMessage.delete(this.id);
    byHandle.delete(this.handle);
    this.delivery?.end(errorType);
  }

  private hiddenForMs(): number | undefined {
    const visibilityMs = this.visibilityMs ?? this.queue.visibilityMs;
    return visibilityMs === undefined ? undefined : this.hiddenAtMs + visibilityMs - systemClock.nowMs();
  }

  /** SQS has delivered the message again. A job that is still at work on the earlier delivery keeps its scope. */
  private cameBack(): void {
    const { delivery } = this;
    if (delivery && delivery.idleMs < CHECK_EVERY_MS && !delivery.hasFailedCall)
      delivery.report('not-deleted');
    else this.end('not-deleted');
  }

  /** Ends or reports the delivery if the application has evidently dropped the message, and checks again later. */
  private check(): void {
    clearTimeout(this.timer);
    const { delivery } = this;
    const hiddenForMs = this.hiddenForMs();
    const isVisible = hiddenForMs !== undefined && hiddenForMs <= 0;
    const idleMs = Math.min(delivery?.idleMs ?? Infinity, systemClock.nowMs() - this.hiddenAtMs);
    if (idleMs > FORGOTTEN_AFTER_MS && (hiddenForMs ?? 0) <= 0) {
      this.end('not-deleted');
      return;
    }
    if (isVisible || (delivery?.hasFailedCall && delivery.idleMs >= GIVEN_UP_AFTER_MS))
      delivery?.report('not-deleted');
    const waitMs = Math.min(CHECK_EVERY_MS, isVisible ? Infinity : (hiddenForMs ?? Infinity));
    this.timer = setTimeout(() => contain('sqs', () => this.check()), waitMs).unref();
  }

  private enter(): void {
    if (this.isOver) return;
    this.delivery ??= beginDelivery('sqs', () => ({
      system: 'aws_sqs',
      queue: this.queue.name,
      id: this.id,
      delivery: this.count,
      limit: this.queue.maxReceiveCount,
      lockMs: this.hiddenForMs() ?? 0,
      headers: Object.fromEntries(
        Object.entries(this.message.MessageAttributes ?? {}).map(([name, value]) => [
          name,
          value.StringValue,
        ]),
      ),
    }));
    const frame = currentFrame();
    if (!this.delivery || frame === this.delivery.frame) return;
    pollers.set(this.delivery.frame, pollerOf(frame));
    enterFrame(this.delivery.frame);
  }
}
