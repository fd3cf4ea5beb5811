interface Entry {
  readonly atMs: number;
  readonly order: number;
  readonly act: () => void;
}

const isBefore = (a: Entry, b: Entry) => a.atMs < b.atMs || (a.atMs === b.atMs && a.order < b.order);

/** Virtual time: a heap of things to do. Ties go in the order in which they were planned, so one seed gives one run. */
export class Timeline {
  nowMs = 0;
  private readonly heap: Entry[] = [];
  private planned = 0;

  after(delayMs: number, act: () => void): void {
    if (delayMs === Number.POSITIVE_INFINITY) return;
    const { heap } = this;
    const entry = { atMs: this.nowMs + Math.max(0, delayMs), order: this.planned++, act };
    let index = heap.length;
    for (
      let parent = (index - 1) >> 1;
      index > 0 && isBefore(entry, heap[parent] as Entry);
      parent = (index - 1) >> 1
    ) {
      heap[index] = heap[parent] as Entry;
      index = parent;
    }
    heap[index] = entry;
  }

  runUntil(endMs: number): void {
    for (let next = this.heap[0]; next && next.atMs <= endMs; next = this.heap[0]) {
      this.removeFirst();
      this.nowMs = next.atMs;
      next.act();
    }
  }

  private removeFirst(): void {
    const { heap } = this;
    const last = heap.pop();
    if (!last || heap.length === 0) return;
    let index = 0;
    for (let child = 1; child < heap.length; child = index * 2 + 1) {
      if (child + 1 < heap.length && isBefore(heap[child + 1] as Entry, heap[child] as Entry)) child++;
      if (!isBefore(heap[child] as Entry, last)) break;
      heap[index] = heap[child] as Entry;
      index = child;
    }
    heap[index] = last;
  }
}
