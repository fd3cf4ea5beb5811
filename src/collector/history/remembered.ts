/**
 * Findings and chains come from retries, which are rare, so they are remembered after the spans behind them have gone.
 * One is forgotten once its edges have retried `RETRIES_TO_DISPROVE` more times without showing it again. They are
 * stored as results, and not as the graph behind them, so the analysis can change without a migration.
 */
import { isDeepStrictEqual } from 'node:util';
import type { Collection } from '../store/collection.js';

const RETRIES_TO_DISPROVE = 100;
/** An item that has not changed is written again only this often. */
const REFRESH_MS = 60_000;

interface RememberedRecord<T> {
  id: string;
  seenAtMs: number;
  item: T;
}

/** How items of one kind are told apart and compared. */
interface Kind<T> {
  idOf(item: T): string;
  edgesOf(item: T): { caller: string; callee: string }[];
  /** Whether the live item says all that the remembered one did. */
  supersedes(live: T, remembered: T): boolean;
}

export class Remembered<T extends object> {
  /** The retries on each item's edges when it was last live. After a restart it is 0, as the edges' counters are. */
  private readonly retriesWhenSeen = new WeakMap<RememberedRecord<T>, number>();

  constructor(
    readonly records: Collection<RememberedRecord<T>>,
    private readonly kind: Kind<T>,
  ) {}

  update(live: T[], retriesOn: (edge: { caller: string; callee: string }) => number, nowMs: number): void {
    const retriesOf = (item: T) => this.kind.edgesOf(item).reduce((sum, edge) => sum + retriesOn(edge), 0);
    const liveById = this.byId(live);
    for (const record of this.records.values()) {
      const [retries, before = 0] = [retriesOf(record.item), this.retriesWhenSeen.get(record)];
      if (retries < before) this.retriesWhenSeen.set(record, 0);
      else if (retries - before >= RETRIES_TO_DISPROVE) this.records.delete(record.id);
    }
    for (const [id, item] of liveById) {
      const known = this.records.get(id);
      if (known && !this.kind.supersedes(item, known.item)) continue;
      const isFresh = known && nowMs - known.seenAtMs < REFRESH_MS && isDeepStrictEqual(known.item, item);
      const record = isFresh ? known : { id, seenAtMs: nowMs, item };
      if (!isFresh) this.records.put(record);
      this.retriesWhenSeen.set(record, retriesOf(item));
    }
  }

  /** The live items, and then those that are only remembered, which say when they were last seen. */
  merge(live: T[]): (T & { lastSeenAtMs?: number })[] {
    const merged: Map<string, T & { lastSeenAtMs?: number }> = this.byId(live);
    for (const { id, item, seenAtMs } of this.records.values()) {
      const current = merged.get(id);
      if (!current || !this.kind.supersedes(current, item))
        merged.set(id, { ...item, lastSeenAtMs: seenAtMs });
    }
    return [...merged.values()];
  }

  /** If two live items have the same id, the later gets a `+` appended, so that both are kept. */
  private byId(live: T[]): Map<string, T> {
    const items = new Map<string, T>();
    for (const item of live) {
      let id = this.kind.idOf(item);
      while (items.has(id)) id += '+';
      items.set(id, item);
    }
    return items;
  }
}
