import { NONE, type Records } from './records.js';
import { TRACE } from './trace-table.js';

/** A buffered trace waits in exactly one of these. */
export const QUEUE = {
  /** It is new or has grown a lot, and is read at the next chance. */
  grown: 1,
  /** It has grown a little, and is read again when there is time to spare. */
  touched: 2,
  /** It has been read and waits to settle. */
  whole: 3,
  /** The same, but a span is missing, so it waits longer. */
  broken: 4,
  /** It has been counted, and is kept for late and re-sent spans. */
  settled: 5,
} as const;
export type TraceQueue = (typeof QUEUE)[keyof typeof QUEUE];

/** First-in, first-out queues that are linked through the traces' own records. */
export class TraceQueues {
  private readonly heads = new Int32Array(QUEUE.settled + 1);
  private readonly tails = new Int32Array(QUEUE.settled + 1);

  constructor(private readonly records: Records) {}

  first(queue: TraceQueue): number {
    return this.heads[queue] as number;
  }

  after(trace: number): number {
    return this.records.int(trace, TRACE.nextInQueue);
  }

  holds(queue: TraceQueue, trace: number): boolean {
    return this.records.int(trace, TRACE.queue) === queue;
  }

  /** A trace that is in the queue already keeps its place. */
  move(trace: number, queue: TraceQueue): void {
    if (this.holds(queue, trace)) return;
    this.remove(trace);
    const tail = this.tails[queue] as number;
    this.records.setInt(trace, TRACE.queue, queue);
    this.join(queue, tail, trace);
    this.join(queue, trace, NONE);
  }

  remove(trace: number): void {
    const queue = this.records.int(trace, TRACE.queue);
    if (queue !== 0) this.join(queue, this.records.int(trace, TRACE.previousInQueue), this.after(trace));
  }

  private join(queue: number, previous: number, next: number): void {
    if (previous === NONE) this.heads[queue] = next;
    else this.records.setInt(previous, TRACE.nextInQueue, next);
    if (next === NONE) this.tails[queue] = previous;
    else this.records.setInt(next, TRACE.previousInQueue, previous);
  }
}
