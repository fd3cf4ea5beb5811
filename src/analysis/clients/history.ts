/** Remembers attempts whose repeat may come in another trace: a message's deliveries, or one client's equal requests. */

export interface PastAttempt {
  /** Hash of its span's id. */
  readonly id: number;
  readonly startMs: number;
  readonly endMs: number;
  readonly failed: boolean;
}

const MAX_PER_KEY = 4096;
const NOTHING: readonly never[] = [];

export class AttemptHistory<Entry extends PastAttempt> {
  /** Ordered from the least to the most recently noted key, which is the order of eviction. */
  private readonly byKey = new Map<number, { entries: Entry[]; notedAtMs: number }>();
  private size = 0;

  constructor(
    private readonly maxEntries: number,
    private readonly keptMs: number,
  ) {}

  /** The attempts under this key, in order of start. */
  of(key: number): readonly Entry[] {
    return this.byKey.get(key)?.entries ?? NOTHING;
  }

  /** An entry that is noted again replaces itself. Returns the attempts under its key. */
  note(key: number, entry: Entry, nowMs: number): readonly Entry[] {
    const known = this.byKey.get(key);
    const entries = known?.entries ?? [];
    const place = placeOf(entries, entry);
    if (entries[place]?.id !== entry.id) {
      this.size++;
      if (place < entries.length) entries.splice(place, 0, entry);
    }
    entries[place] = entry;
    if (entries.length > MAX_PER_KEY) this.size -= entries.splice(0, MAX_PER_KEY / 2).length;
    // Moving a key to the end of a `Map` is costly, and its age matters only to the second.
    if (!known || nowMs - known.notedAtMs >= 1000) {
      this.byKey.delete(key);
      this.byKey.set(key, { entries, notedAtMs: nowMs });
    }
    if (this.size > this.maxEntries) this.forgetWhile(() => this.size > this.maxEntries * 0.9);
    return entries;
  }

  expire(nowMs: number): void {
    this.forgetWhile((notedAtMs) => nowMs - notedAtMs > this.keptMs);
  }

  private forgetWhile(isDue: (notedAtMs: number) => boolean): void {
    for (const [key, { entries, notedAtMs }] of this.byKey) {
      if (!isDue(notedAtMs)) return;
      this.byKey.delete(key);
      this.size -= entries.length;
    }
  }
}

/** The number of these entries that come before one. */
export function placeOf(entries: readonly PastAttempt[], { startMs, id }: PastAttempt): number {
  let [low, high] = [0, entries.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    const other = entries[middle] as PastAttempt;
    if ((other.startMs - startMs || other.id - id) < 0) low = middle + 1;
    else high = middle;
  }
  return low;
}
