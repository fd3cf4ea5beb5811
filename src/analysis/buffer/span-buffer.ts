import { hexOf } from '../../traces/ids.js';
import type { Span } from '../../traces/span.js';
import type { Names } from '../names/names.js';
import { BufferedSpan, NEXT, SITE, WORDS, writeSpan } from './buffered-span.js';
import { NONE, Records } from './records.js';
import { QUEUE, TraceQueues } from './trace-queues.js';
import { TRACE, TraceTable } from './trace-table.js';

/**
 * The spans of many traces arrive mixed, and following a list that is strewn over memory misses the cache at every
 * step. So a trace of this many spans takes records this many at a time, and gives back the spare ones when it is read.
 */
const RUN_SPANS = 16;
const MAX_SPARE_RECORDS = 16_384;

/** Valid while its trace is buffered. */
export class TraceInfo {
  /** A hash of the id. */
  readonly key: number;
  readonly firstArrivalMs: number;
  private hexId = '';

  constructor(
    private readonly table: TraceTable,
    private readonly trace: number,
  ) {
    this.key = table.hashOf(trace, 0);
    this.firstArrivalMs = table.records.float(trace, TRACE.firstArrivalMs);
  }

  /** In hex. It is made on first use, since nothing asks for a healthy trace's id. */
  get id(): string {
    this.hexId ||= hexOf(...[0, 1, 2, 3].map((word) => this.table.records.int(this.trace, word)));
    return this.hexId;
  }
}

/** The spans in memory, by trace. A trace is known by the number of its record. */
export class SpanBuffer {
  tracesSeen = 0;
  duplicates = 0;
  unreadSpans = 0;
  /** Nothing reads it. It keeps the compiler from dropping the work of `prefetch`. */
  prefetched = 0;
  readonly queues: TraceQueues;
  private readonly table: TraceTable;
  /** The spans of each trace are linked into one list, which ends with its spare records. */
  private readonly store = new Records(WORDS, NEXT);
  private spareRecords = 0;

  constructor(
    private readonly names: Names,
    maxSpans: number,
  ) {
    this.table = new TraceTable(maxSpans);
    this.queues = new TraceQueues(this.table.records);
  }

  get spans(): number {
    return this.store.used - this.spareRecords;
  }

  get bytes(): number {
    return this.store.bytes + this.table.bytes;
  }

  /**
   * Brings the traces of these spans into the processor's cache. Finding a trace misses the cache twice. In a loop this
   * short the misses of many spans overlap, whereas `add` would wait for each in turn.
   */
  prefetch(spans: readonly Span[]): void {
    let found = 0;
    for (const { trace0, trace1, trace2, trace3 } of spans)
      found ^= this.table.peek(trace0, trace1, trace2, trace3);
    this.prefetched = found;
  }

  /** Stores a span, queues its trace to be read, and returns the trace. */
  add(span: Span, nowMs: number): number {
    const { records } = this.table;
    let trace = this.table.find(span.trace0, span.trace1, span.trace2, span.trace3);
    if (trace === NONE) {
      trace = this.table.add(span.trace0, span.trace1, span.trace2, span.trace3);
      records.setFloat(trace, TRACE.firstArrivalMs, nowMs);
      this.tracesSeen++;
    }
    const ints = records.ints(trace);
    const at = records.offset(trace);
    const { store } = this;
    const spans = (ints[at + TRACE.spans] as number) + 1;
    const slot =
      spans === 1 ? store.allocateList(1) : this.recordAfter(ints[at + TRACE.lastSpan] as number, spans);
    writeSpan(store.ints(slot), store.floats(slot), store.offset(slot), span, this.names.siteOf(span, nowMs));
    const unread = (ints[at + TRACE.unread] as number) + 1;
    if (spans === 1) ints[at + TRACE.firstSpan] = slot;
    ints[at + TRACE.lastSpan] = slot;
    ints[at + TRACE.spans] = spans;
    ints[at + TRACE.unread] = unread;
    this.unreadSpans++;
    records.floats(trace)[(at + TRACE.lastArrivalMs) >> 1] = nowMs;
    // Reading a trace again only once a third of its spans are new keeps the reads of each span to a constant.
    const queue = unread * 3 >= spans ? QUEUE.grown : QUEUE.touched;
    if (ints[at + TRACE.queue] !== queue) this.queues.move(trace, queue);
    return trace;
  }

  /** `NONE` if it is not buffered. */
  find(traceId: string): number {
    return this.table.findByHex(traceId);
  }

  infoOf(trace: number): TraceInfo {
    return new TraceInfo(this.table, trace);
  }

  size(trace: number): number {
    return this.table.records.int(trace, TRACE.spans);
  }

  hasUnread(trace: number): boolean {
    return this.table.records.int(trace, TRACE.unread) > 0;
  }

  firstArrivalMs(trace: number): number {
    return this.table.records.float(trace, TRACE.firstArrivalMs);
  }

  lastArrivalMs(trace: number): number {
    return this.table.records.float(trace, TRACE.lastArrivalMs);
  }

  /** In the order of their arrival, with any that were sent twice. */
  spansOf(trace: number): BufferedSpan[] {
    const { store, names } = this;
    const spans = new Array<BufferedSpan>(this.size(trace));
    let slot = this.table.records.int(trace, TRACE.firstSpan);
    for (let i = 0; i < spans.length; i++) {
      const ints = store.ints(slot);
      const at = store.offset(slot);
      spans[i] = new BufferedSpan(names.site(ints[at + SITE] as number), slot, ints, store.floats(slot), at);
      // The next record mostly lies right after this one. Guessing so lets the processor fetch it ahead of the link.
      if (ints[at + NEXT] !== ++slot) slot = ints[at + NEXT] as number;
    }
    return spans;
  }

  /** Notes that all of a trace's spans have been read, and frees the duplicates that the reading found. */
  markRead(trace: number, duplicates: readonly BufferedSpan[]): void {
    const { records } = this.table;
    this.unreadSpans -= records.int(trace, TRACE.unread);
    records.setInt(trace, TRACE.unread, 0);
    this.freeSpareRecords(trace);
    if (duplicates.length === 0) return;
    const { store } = this;
    const unwanted = new Set(duplicates.map(({ slot }) => slot));
    // The first span is never a duplicate.
    let last = records.int(trace, TRACE.firstSpan);
    for (let slot = store.int(last, NEXT); slot !== NONE; slot = store.int(last, NEXT)) {
      if (unwanted.has(slot)) {
        store.setInt(last, NEXT, store.int(slot, NEXT));
        store.free(slot);
      } else last = slot;
    }
    records.setInt(trace, TRACE.lastSpan, last);
    records.setInt(trace, TRACE.spans, this.size(trace) - unwanted.size);
    this.duplicates += unwanted.size;
  }

  drop(trace: number): void {
    const { records } = this.table;
    this.freeSpareRecords(trace);
    const [first, last] = [records.int(trace, TRACE.firstSpan), records.int(trace, TRACE.lastSpan)];
    this.store.freeList(first, last, this.size(trace));
    this.queues.remove(trace);
    this.table.remove(trace);
  }

  /** The record for a trace's next span. `spans` is the size of the trace with that span included. */
  private recordAfter(last: number, spans: number): number {
    const { store } = this;
    let slot = spans > RUN_SPANS ? store.int(last, NEXT) : NONE;
    if (slot === NONE) {
      const length = spans > RUN_SPANS && this.spareRecords < MAX_SPARE_RECORDS ? RUN_SPANS : 1;
      slot = store.allocateList(length);
      store.setInt(last, NEXT, slot);
      this.spareRecords += length;
    }
    this.spareRecords--;
    return slot;
  }

  private freeSpareRecords(trace: number): void {
    const { store } = this;
    const last = this.table.records.int(trace, TRACE.lastSpan);
    for (let slot = store.int(last, NEXT); slot !== NONE; slot = store.int(last, NEXT)) {
      store.setInt(last, NEXT, store.int(slot, NEXT));
      store.free(slot);
      this.spareRecords--;
    }
  }
}
