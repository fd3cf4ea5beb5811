const PAGE_BITS = 12;
const PAGE_RECORDS = 1 << PAGE_BITS;
/** Freed records wait until they are this share of all, so that neighbours are reused together. */
const REUSE_SHARE = 1 / 32;
/** The most that are put in order at once, which bounds the pause. */
const MAX_GATHERED = 65_536;

/** The id of no record. */
export const NONE = 0;

/**
 * Fixed-size records in typed-array pages, which the garbage collector never looks inside.
 * Pages are added as they are needed and never copied, so growing causes no pause.
 *
 * Freed records are reused in the order of their addresses. In the order of their freeing they would be shuffled further
 * with each reuse, until every step along a list of them missed the processor's cache.
 */
export class Records {
  used = 0;
  private readonly intPages: Int32Array[] = [];
  private readonly floatPages: Float64Array[] = [];
  private unused = NONE + 1;
  private freed = NONE;
  /** The free records that are reused next, as one bit each. No bit is set before `word`. */
  private gathered = new Int32Array(0);
  private gatheredCount = 0;
  private word = 0;

  /**
   * `words` is a record's size in 32-bit words. It is even, and a float takes two at an even offset.
   * Free records are linked through `nextField`, so a list that is linked through it is freed at once.
   */
  constructor(
    private readonly words: number,
    private readonly nextField = 0,
  ) {}

  get bytes(): number {
    return this.intPages.length * PAGE_RECORDS * this.words * 4;
  }

  /** The record's fields hold whatever was there before. */
  allocate(): number {
    if (this.gatheredCount === 0 && this.unused - 1 - this.used > this.unused * REUSE_SHARE) this.gather();
    this.used++;
    if (this.gatheredCount > 0) return this.takeLowest();
    if (this.unused >> PAGE_BITS === this.intPages.length) {
      const page = new Int32Array(PAGE_RECORDS * this.words);
      this.intPages.push(page);
      this.floatPages.push(new Float64Array(page.buffer));
    }
    return this.unused++;
  }

  /** Returns the first of `length` records that are linked through `nextField`. */
  allocateList(length: number): number {
    const first = this.allocate();
    let last = first;
    for (let left = length - 1; left > 0; left--) {
      const next = this.allocate();
      this.setInt(last, this.nextField, next);
      last = next;
    }
    this.setInt(last, this.nextField, NONE);
    return first;
  }

  free(record: number): void {
    this.freeList(record, record, 1);
  }

  freeList(first: number, last: number, length: number): void {
    this.used -= length;
    this.setInt(last, this.nextField, this.freed);
    this.freed = first;
  }

  int(record: number, field: number): number {
    return this.ints(record)[this.offset(record) + field] as number;
  }

  setInt(record: number, field: number, value: number): void {
    this.ints(record)[this.offset(record) + field] = value;
  }

  float(record: number, field: number): number {
    return this.floats(record)[(this.offset(record) + field) >> 1] as number;
  }

  setFloat(record: number, field: number, value: number): void {
    this.floats(record)[(this.offset(record) + field) >> 1] = value;
  }

  /** With `floats` and `offset`, for code that touches a whole record at once. */
  ints(record: number): Int32Array {
    return this.intPages[record >> PAGE_BITS] as Int32Array;
  }

  floats(record: number): Float64Array {
    return this.floatPages[record >> PAGE_BITS] as Float64Array;
  }

  offset(record: number): number {
    return (record & (PAGE_RECORDS - 1)) * this.words;
  }

  private gather(): void {
    const words = (this.intPages.length * PAGE_RECORDS) / 32;
    if (this.gathered.length < words) this.gathered = new Int32Array(words);
    const { gathered } = this;
    let record = this.freed;
    for (; record !== NONE && this.gatheredCount < MAX_GATHERED; record = this.int(record, this.nextField)) {
      gathered[record >> 5] = (gathered[record >> 5] as number) | (1 << (record & 31));
      this.gatheredCount++;
    }
    this.freed = record;
    this.word = 0;
  }

  private takeLowest(): number {
    const { gathered } = this;
    while (gathered[this.word] === 0) this.word++;
    const bits = gathered[this.word] as number;
    const bit = 31 - Math.clz32(bits & ~((bits - 1) | 0));
    gathered[this.word] = bits ^ (1 << bit);
    this.gatheredCount--;
    return this.word * 32 + bit;
  }
}
