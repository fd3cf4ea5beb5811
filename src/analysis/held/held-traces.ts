import type { Span } from '../../traces/span.js';
import type { Tree } from '../attempts/tree.js';
import type { Names } from '../names/names.js';
import { NONE } from './records.js';
import { SpanStore } from './span-store.js';
import { QUEUE, TraceQueues } from './trace-queues.js';
import { TRACE, TraceTable } from './trace-table.js';

/** The spans in memory, by trace. A trace is known by the number of its record. */
export class HeldTraces {
  tracesSeen = 0;
  duplicates = 0;
  readonly queues: TraceQueues;
  private readonly table: TraceTable;
  private readonly store: SpanStore;

  constructor(names: Names, maxSpans: number) {
    this.table = new TraceTable(maxSpans);
    this.queues = new TraceQueues(this.table.records);
    this.store = new SpanStore(names);
  }

  get spans(): number {
    return this.store.records.used;
  }

  get bytes(): number {
    return this.store.records.bytes + this.table.bytes;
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
    const slot = this.store.append(ints[at + TRACE.lastSpan] as number, span, nowMs);
    const spans = (ints[at + TRACE.spans] as number) + 1;
    const unread = (ints[at + TRACE.unread] as number) + 1;
    if (spans === 1) ints[at + TRACE.firstSpan] = slot;
    ints[at + TRACE.lastSpan] = slot;
    ints[at + TRACE.spans] = spans;
    ints[at + TRACE.unread] = unread;
    records.setFloat(trace, TRACE.lastArrivalMs, nowMs);
    // Reading again only after growth by a third keeps the reads of each span to a constant.
    this.queues.move(trace, unread * 3 >= spans ? QUEUE.grown : QUEUE.touched);
    return trace;
  }

  /** `NONE` if it is not held. */
  find(traceId: string): number {
    return this.table.findByHex(traceId);
  }

  idOf(trace: number): string {
    return this.table.hexId(trace);
  }

  size(trace: number): number {
    return this.table.records.int(trace, TRACE.spans);
  }

  firstArrivalMs(trace: number): number {
    return this.table.records.float(trace, TRACE.firstArrivalMs);
  }

  lastArrivalMs(trace: number): number {
    return this.table.records.float(trace, TRACE.lastArrivalMs);
  }

  /** Fills the tree with the trace's spans, and frees those that repeat an earlier span's id. */
  load(trace: number, tree: Tree): void {
    const { store } = this;
    const { records } = this.table;
    tree.begin(this.size(trace), this, trace);
    let last = NONE;
    for (let slot = records.int(trace, TRACE.firstSpan); slot !== NONE; slot = store.next(last)) {
      const node = tree.blank();
      store.load(slot, node);
      if (tree.add(node)) last = slot;
      else {
        store.link(last, store.next(slot));
        store.records.free(slot);
        this.duplicates++;
      }
    }
    records.setInt(trace, TRACE.lastSpan, last);
    records.setInt(trace, TRACE.spans, tree.nodes.length);
    records.setInt(trace, TRACE.unread, 0);
    tree.link();
  }

  saveProgress(tree: Tree): void {
    for (const node of tree.nodes) this.store.saveProgress(node);
  }

  drop(trace: number): void {
    const { records } = this.table;
    const [first, last] = [records.int(trace, TRACE.firstSpan), records.int(trace, TRACE.lastSpan)];
    this.store.records.freeList(first, last, this.size(trace));
    this.queues.remove(trace);
    this.table.remove(trace);
  }
}
