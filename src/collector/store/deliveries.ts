import type { Collection } from './collection.js';
import type { AlertDelivery } from './records.js';
import type { Store } from './store.js';

/** The notifications that receivers have yet to take. */
export class StoredDeliveries {
  private readonly records: Collection<AlertDelivery>;
  private lastId: number;

  constructor(store: Store) {
    this.records = store.collection('deliveries');
    this.lastId = this.all().at(-1)?.id ?? 0;
  }

  /** Oldest first. */
  all(): AlertDelivery[] {
    return this.records.values().sort((a, b) => a.id - b.id);
  }

  add(delivery: Omit<AlertDelivery, 'id'>): void {
    // Ids are times and not 1, 2, 3…, so that they cannot clash with those in a database that is unreadable for now.
    this.lastId = Math.max(this.lastId + 1, Math.floor(delivery.notification.atMs));
    this.records.put({ ...delivery, id: this.lastId });
  }

  remove({ id }: AlertDelivery): void {
    this.records.delete(id);
  }
}
