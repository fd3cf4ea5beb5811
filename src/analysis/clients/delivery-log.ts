/** Remembers the messages whose handling failed, since their next delivery may be another trace, hours later. */
import type { Result } from '../../traces/span.js';

export interface FailedCall {
  readonly requestHash: number;
  readonly endMs: number;
  readonly result: Result;
  readonly status: number;
}

export interface PastDelivery {
  /** Hash of its span's id. */
  readonly id: number;
  /** Hash of its parent span's id. */
  readonly parent: number;
  readonly startMs: number;
  readonly endMs: number;
  /** The handler failed, or its last call did. */
  readonly failed: boolean;
  /** Which delivery it is by the queue's own count or by a fresh publish, or 0 if only the log can tell. */
  readonly statedNumber: number;
  readonly failedCalls: readonly FailedCall[];
}

/** SQS may hide a message for this long. */
const KEPT_MS = 12 * 3_600_000;
const MAX_PER_MESSAGE = 4096;

export class DeliveryLog {
  /** Each message's deliveries by start. The message that was delivered last comes last. */
  private readonly messages = new Map<number, { deliveries: PastDelivery[]; notedAtMs: number }>();
  private size = 0;

  constructor(private readonly maxDeliveries: number) {}

  /** By start. */
  deliveriesOf(message: number): readonly PastDelivery[] {
    return this.messages.get(message)?.deliveries ?? [];
  }

  /** A delivery that is noted again replaces itself. */
  note(message: number, delivery: PastDelivery, nowMs: number): void {
    const deliveries = this.messages.get(message)?.deliveries ?? [];
    if (deliveries.length === 0 && !delivery.failed) return;
    const place = placeOf(deliveries, delivery);
    const isKnown = deliveries[place]?.id === delivery.id;
    deliveries.splice(place, isKnown ? 1 : 0, delivery);
    if (!isKnown) this.size++;
    if (deliveries.length > MAX_PER_MESSAGE) this.size -= deliveries.splice(0, MAX_PER_MESSAGE / 2).length;
    this.messages.delete(message);
    this.messages.set(message, { deliveries, notedAtMs: nowMs });
    if (this.size > this.maxDeliveries) this.forgetWhile(() => this.size > this.maxDeliveries * 0.9);
  }

  expire(nowMs: number): void {
    this.forgetWhile((notedAtMs) => nowMs - notedAtMs > KEPT_MS);
  }

  private forgetWhile(isDue: (notedAtMs: number) => boolean): void {
    for (const [message, { deliveries, notedAtMs }] of this.messages) {
      if (!isDue(notedAtMs)) return;
      this.messages.delete(message);
      this.size -= deliveries.length;
    }
  }
}

/** The number of these deliveries that come before one. */
export function placeOf(deliveries: readonly PastDelivery[], { startMs, id }: PastDelivery): number {
  let [low, high] = [0, deliveries.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    const other = deliveries[middle] as PastDelivery;
    if ((other.startMs - startMs || other.id - id) < 0) low = middle + 1;
    else high = middle;
  }
  return low;
}
