/** Anything that JSON can carry, under an id that is unique in its collection. */
export interface StoredRecord {
  id: string | number;
}

/** The records of one kind. They live in memory, and the store writes those that changed at its next flush. */
export class Collection<T extends StoredRecord> {
  private readonly records = new Map<T['id'], T>();
  private readonly unsaved = new Set<T['id']>();
  private readonly sizes = new Map<T['id'], number>();
  private totalBytes = 0;

  get size(): number {
    return this.records.size;
  }

  /** The size of the records as JSON, as they were last written. */
  get bytes(): number {
    return this.totalBytes;
  }

  get(id: T['id']): T | undefined {
    return this.records.get(id);
  }

  /** In no particular order. */
  values(): T[] {
    return [...this.records.values()];
  }

  /** The record is not copied. After changing it, put it again. */
  put(record: T): T {
    this.records.set(record.id, record);
    this.unsaved.add(record.id);
    return record;
  }

  delete(id: T['id']): void {
    if (this.records.delete(id)) this.unsaved.add(id);
    this.totalBytes -= this.sizes.get(id) ?? 0;
    this.sizes.delete(id);
  }

  deleteWhere(isUnwanted: (record: T) => boolean): void {
    for (const record of this.records.values()) if (isUnwanted(record)) this.delete(record.id);
  }

  /** Takes a record from the database. Memory is newer, so one that it has or has deleted is skipped. */
  load(json: string): void {
    const record: T = JSON.parse(json);
    if (this.unsaved.has(record.id) || this.records.has(record.id)) return;
    this.records.set(record.id, record);
    this.measure(record.id, json);
  }

  /** What has changed since the last save. A change with no JSON is a deletion. */
  changes(): { id: T['id']; json: string | undefined }[] {
    return [...this.unsaved].map((id) => {
      const json = this.records.has(id) ? JSON.stringify(this.records.get(id)) : undefined;
      if (json) this.measure(id, json);
      return { id, json };
    });
  }

  markSaved(): void {
    this.unsaved.clear();
  }

  markAllUnsaved(): void {
    for (const id of this.records.keys()) this.unsaved.add(id);
  }

  private measure(id: T['id'], json: string): void {
    const bytes = Buffer.byteLength(json);
    this.totalBytes += bytes - (this.sizes.get(id) ?? 0);
    this.sizes.set(id, bytes);
  }
}
