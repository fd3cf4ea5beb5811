// A message that `ReceiveMessage` has returned. SQS has no handler to wrap: the application just reads the result.
// So its delivery begins when the application reads `Body`, and takes in what that code goes on to do.
import { systemClock } from '../../../policy/clock.js';
import { contain } from '../../faults.js';
import { currentFrame, enterFrame, type Frame } from '../../frame.js';
import { beginDelivery, type Delivery } from '../delivery.js';

export interface SqsMessage {
  readonly MessageId: string;
  readonly ReceiptHandle: string;
  Body?: string;
  Attributes?: Record<string, string>;
  readonly MessageAttributes?: Readonly<Record<string, { readonly StringValue?: string }>>;
}

export interface Queue {
  readonly name: string;
  /** Its own settings, where they are known. */
  visibilityMs?: number | undefined;
  maxReceiveCount?: number | undefined;
}

/** SQS's default. A span must end some time, even if nothing says when its message came back. */
const ASSUMED_VISIBILITY_MS = 30_000;

const byHandle = new Map<string, Receipt>();
const byMessage = new Map<string, Receipt>();
/** For the frame of a delivery, the one that its poller had before. */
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
    private readonly queue: Queue,
    private readonly count: number,
    private visibilityMs: number | undefined,
  ) {
    this.id = message.MessageId;
    this.handle = message.ReceiptHandle;
  }

  watch(): void {
    byMessage.get(this.id)?.end('not-deleted');
    byMessage.set(this.id, this);
    byHandle.set(this.handle, this);
    this.endWhenVisible();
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
    this.endWhenVisible();
  }

  end(errorType?: string): void {
    this.isOver = true;
    clearTimeout(this.timer);
    byMessage.delete(this.id);
    byHandle.delete(this.handle);
    this.delivery?.end(errorType);
  }

  private hiddenForMs(): number | undefined {
    const visibilityMs = this.visibilityMs ?? this.queue.visibilityMs;
    return visibilityMs === undefined ? undefined : this.hiddenAtMs + visibilityMs - systemClock.nowMs();
  }

  private endWhenVisible(): void {
    clearTimeout(this.timer);
    const hiddenForMs = this.hiddenForMs();
    const end = () => this.end(hiddenForMs === undefined ? undefined : 'not-deleted');
    this.timer = setTimeout(end, Math.max(0, hiddenForMs ?? ASSUMED_VISIBILITY_MS)).unref();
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
