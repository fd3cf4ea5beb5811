import { mix, TABLE_SEED } from '../hash.js';
import { NONE, Records } from './records.js';

/** The fields of a trace's record that follow its four id words. */
export const TRACE = {
  nextInBucket: 4,
  firstSpan: 5,
  lastSpan: 6,
  spans: 7,
  /** Spans that arrived since the trace was last read. */
  unread: 8,
  queue: 9,
  previousInQueue: 10,
  nextInQueue: 11,
  firstArrivalMs: 12,
  lastArrivalMs: 14,
} as const;
const WORDS = 16;

/** Finds a trace's record by its id. The buckets are sized once, from the limit, because rehashing would stall. */
export class TraceTable {
  readonly records = new Records(WORDS);
  private readonly buckets: Int32Array;

  constructor(maxTraces: number) {
    this.buckets = new Int32Array(2 ** Math.min(24, Math.ceil(Math.log2(maxTraces / 2 + 2))));
  }

  get bytes(): number {
    return this.records.bytes + this.buckets.byteLength;
  }

  find(a: number, b: number, c: number, d: number): number {
    let trace = this.buckets[this.bucketOf(a, b, c, d)] as number;
    while (trace !== NONE) {
      const ints = this.records.ints(trace);
      const at = this.records.offset(trace);
      if (
        ints[at + 3] === (d | 0) &&
        ints[at + 2] === (c | 0) &&
        ints[at + 1] === (b | 0) &&
        ints[at] === (a | 0)
      )
        break;
      trace = ints[at + TRACE.nextInBucket] as number;
    }
    return trace;
  }

  findByHex(traceId: string): number {
    if (!/^[0-9a-f]{32}$/i.test(traceId)) return NONE;
    const word = (index: number) => Number.parseInt(traceId.slice(index * 8, index * 8 + 8), 16) | 0;
    return this.find(word(0), word(1), word(2), word(3));
  }

  /** The other fields start at 0. */
  add(a: number, b: number, c: number, d: number): number {
    const trace = this.records.allocate();
    const ints = this.records.ints(trace);
    const at = this.records.offset(trace);
    const bucket = this.bucketOf(a, b, c, d);
    for (let field = 4; field < WORDS; field++) ints[at + field] = 0;
    ints[at] = a;
    ints[at + 1] = b;
    ints[at + 2] = c;
    ints[at + 3] = d;
    ints[at + TRACE.nextInBucket] = this.buckets[bucket] as number;
    this.buckets[bucket] = trace;
    return trace;
  }

  remove(trace: number): void {
    const { records } = this;
    const bucket = this.hashOf(trace, TABLE_SEED) & (this.buckets.length - 1);
    const next = records.int(trace, TRACE.nextInBucket);
    let before = this.buckets[bucket] as number;
    if (before === trace) this.buckets[bucket] = next;
    else {
      while (records.int(before, TRACE.nextInBucket) !== trace)
        before = records.int(before, TRACE.nextInBucket);
      records.setInt(before, TRACE.nextInBucket, next);
    }
    records.free(trace);
  }

  hashOf(trace: number, seed: number): number {
    let hash = seed;
    for (let word = 0; word < 4; word++) hash = mix(hash, this.records.int(trace, word));
    return hash;
  }

  /** Touches the memory that `find` will read first. No branch depends on that memory, so nothing waits for it. */
  peek(a: number, b: number, c: number, d: number): number {
    const trace = this.buckets[this.bucketOf(a, b, c, d)] as number;
    return this.records.used > 0 ? this.records.int(trace, 0) : 0;
  }

  private bucketOf(a: number, b: number, c: number, d: number): number {
    return mix(mix(mix(mix(TABLE_SEED, a), b), c), d) & (this.buckets.length - 1);
  }
}
