/** Anything that JSON can carry, under an id that is unique in its collection. */
export interface StoredRecord {
  id: string | number;
}

/** The records of one kind. They live in memory, and the store writes those that changed at its next flush. */
export class Collection<T extends StoredRecord> {
  private readonly records = new Map<T['id'], T>();
  private readonly unsaved = new Set<T['id']>();

  get size(): number {
    return this.records.size;
  }

  get(id: T['id']): T | undefined {
    return this.records.get(id);
  }

  /** In no particular order. */
  values(): T[] {
    return [...this.records.values()];
  }

  /** The record is not copied. After changing it, put it again. */
  put(record: T): void {
    this.records.set(record.id, record);
    this.unsaved.add(record.id);
  }

  delete(id: T['id']): void {
    if (this.records.delete(id)) this.unsaved.add(id);
  }

  /** Takes a record from the database, unless memory has newer word of it. */
  load(record: T): void {
    if (!this.unsaved.has(record.id)) this.records.set(record.id, record);
  }

  /** A change with no record is a deletion. */
  changes(): { id: T['id']; record: T | undefined }[] {
    return [...this.unsaved].map((id) => ({ id, record: this.records.get(id) }));
  }

  markSaved(): void {
    this.unsaved.clear();
  }

  markAllUnsaved(): void {
    for (const id of this.records.keys()) this.unsaved.add(id);
  }
}
