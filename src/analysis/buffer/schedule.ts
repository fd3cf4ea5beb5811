import type { Counter } from '../counting/counter.js';
import type { AnalysisOptions } from '../options.js';
import { NONE } from './records.js';
import type { SpanBuffer } from './span-buffer.js';
import { QUEUE, type TraceQueue } from './trace-queues.js';

/** A slice of work ends after about this many spans: a few milliseconds. */
const SLICE_SPANS = 8192;
/**
 * A trace that has grown only a little is read again out of a budget of this many spans a millisecond, which is a few
 * percent of a core.
 */
const SPARE_SPANS_PER_MS = 100;
const MAX_SPARE_SPANS = 30_000;
/** A larger trace is never read in the middle of storing a batch, where it would delay the sender's answer. */
const SMALL_TRACE_SPANS = 512;
/** Under heavy load, waiting for this many spans lets most traces be read once, whole, and not after each batch. */
const MAX_BACKLOG_SPANS = 6 * SLICE_SPANS;
/** Under heavy load, a trace this young is not read yet: the rest of its spans are probably on their way. */
const YOUNG_MS = 500;
/** A trace with a missing parent waits this many times as long before it settles. */
const BROKEN_SETTLE_FACTOR = 3;
/** When the buffer is full, settled traces are evicted first, since they have been counted. */
const EVICTION_ORDER = [QUEUE.settled, QUEUE.whole, QUEUE.broken, QUEUE.touched, QUEUE.grown] as const;

/** Decides when each buffered trace is read, settled and dropped, and bounds the work done at once. */
export class Schedule {
  private spareSpans = MAX_SPARE_SPANS;
  private spareAtMs = 0;

  constructor(
    private readonly buffer: SpanBuffer,
    private readonly counter: Counter,
    private readonly options: AnalysisOptions,
  ) {}

  /** Brings the provisional counts up to date by one slice. Returns whether more is due. */
  readSlice(nowMs: number): boolean {
    const { buffer } = this;
    const earned = Math.max(0, nowMs - this.spareAtMs) * SPARE_SPANS_PER_MS;
    this.spareSpans = Math.min(MAX_SPARE_SPANS, this.spareSpans + earned);
    this.spareAtMs = nowMs;
    for (let spans = 0; spans < SLICE_SPANS; ) {
      let trace = buffer.queues.first(QUEUE.grown);
      if (trace !== NONE && this.canWait(trace, nowMs)) return false;
      if (trace === NONE) {
        trace = this.quietIn(QUEUE.touched, this.spareSpans > 0 ? -Infinity : this.options.settleMs, nowMs);
        if (trace === NONE) return false;
        this.spareSpans = Math.max(0, this.spareSpans - buffer.size(trace));
      }
      spans += buffer.size(trace);
      this.read(trace, nowMs);
    }
    return true;
  }

  /** Reads the oldest traces while too many spans are unread. A large one is left to `readSlice`. */
  readBacklog(nowMs: number): void {
    const { buffer } = this;
    for (let spans = 0; spans < SLICE_SPANS && buffer.unreadSpans > MAX_BACKLOG_SPANS; ) {
      const trace = buffer.queues.first(QUEUE.grown);
      if (trace === NONE || buffer.size(trace) > SMALL_TRACE_SPANS) return;
      spans += buffer.size(trace);
      this.read(trace, nowMs);
    }
  }

  /** Settles and drops one slice of the traces whose time has come. Returns whether more is due. */
  settleSlice(nowMs: number): boolean {
    const { buffer } = this;
    const { settleMs, keepMs } = this.options;
    for (let spans = 0; spans < SLICE_SPANS; ) {
      const due =
        this.quietIn(QUEUE.whole, Math.min(settleMs, keepMs), nowMs) ||
        this.quietIn(QUEUE.broken, Math.min(settleMs * BROKEN_SETTLE_FACTOR, keepMs), nowMs);
      const trace = due || this.quietIn(QUEUE.settled, keepMs, nowMs);
      if (trace === NONE) return false;
      spans += buffer.size(trace);
      if (due) this.settle(trace, nowMs);
      else buffer.drop(trace);
    }
    return true;
  }

  private canWait(trace: number, nowMs: number): boolean {
    const ageMs = nowMs - this.buffer.firstArrivalMs(trace);
    return this.buffer.unreadSpans > SLICE_SPANS && ageMs >= 0 && ageMs < YOUNG_MS;
  }

  private read(trace: number, nowMs: number): void {
    const { buffer } = this;
    // A trace that never goes quiet would otherwise never be counted.
    if (buffer.lastArrivalMs(trace) - buffer.firstArrivalMs(trace) > 2 * this.options.keepMs)
      this.release(trace, nowMs);
    else buffer.queues.move(trace, this.counter.count(trace, false, nowMs) ? QUEUE.whole : QUEUE.broken);
  }

  settle(trace: number, nowMs: number): void {
    this.counter.count(trace, true, nowMs);
    this.buffer.queues.move(trace, QUEUE.settled);
  }

  /** Drops a trace now. Returns true if it had not settled yet, in which case it is counted first. */
  release(trace: number, nowMs: number): boolean {
    const early = !this.buffer.queues.holds(QUEUE.settled, trace);
    if (early) this.counter.count(trace, true, nowMs);
    this.buffer.drop(trace);
    return early;
  }

  mostExpendable(): number {
    for (const queue of EVICTION_ORDER) {
      const trace = this.buffer.queues.first(queue);
      if (trace !== NONE) return trace;
    }
    return NONE;
  }

  /** The visitor may move the trace to the settled queue. */
  forEachUnsettled(visit: (trace: number) => void): void {
    const { queues } = this.buffer;
    for (const queue of EVICTION_ORDER.slice(1)) {
      for (let trace = queues.first(queue); trace !== NONE; ) {
        const next = queues.after(trace);
        visit(trace);
        trace = next;
      }
    }
  }

  /** The queue's first trace, if no span of it has arrived for this long. Otherwise `NONE`. */
  private quietIn(queue: TraceQueue, forMs: number, nowMs: number): number {
    const trace = this.buffer.queues.first(queue);
    return trace !== NONE && nowMs - this.buffer.lastArrivalMs(trace) >= forMs ? trace : NONE;
  }
}
