const PAGE_BITS = 12;
const PAGE_RECORDS = 1 << PAGE_BITS;

/** The id of no record. */
export const NONE = 0;

/**
 * Fixed-size records in typed-array pages, which the garbage collector never looks inside.
 * Pages are added as they are needed and never copied, so growing causes no pause.
 */
export class Records {
  used = 0;
  private readonly intPages: Int32Array[] = [];
  private readonly floatPages: Float64Array[] = [];
  private unused = NONE + 1;
  private freed = NONE;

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
    this.used++;
    const reused = this.freed;
    if (reused !== NONE) {
      this.freed = this.int(reused, this.nextField);
      return reused;
    }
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
}
