/**
 * What outlives a restart. Memory holds the truth and the database follows it, so a disk that
 * fails stops neither detection nor alerts, and catches up when it works again.
 */
import { join } from 'node:path';
import type { Log } from '../log.js';
import { SetupError } from '../setup-error.js';
import { Collection, type StoredRecord } from './collection.js';
import { Database, isDamage, setAside, type Write } from './database.js';
import { lockFolder } from './folder-lock.js';

const RETRY_MS = 5000;
/** Long enough for an alert on the store's health to fire. */
const REPORT_DAMAGE_MS = 10 * 60_000;

export class Store {
  private readonly collections = new Map<string, Collection<StoredRecord>>();
  private database: Database | undefined;
  private unlock: (() => void) | undefined;
  private failure: { text: string; atMs: number } | undefined;
  private damage: { text: string; atMs: number } | undefined;
  private closed = false;

  /** With no folder, nothing outlives the process. */
  constructor(
    private readonly folder: string | undefined,
    private readonly log: Log,
    nowMs: number,
  ) {
    try {
      this.write(nowMs);
    } catch (error) {
      if (!(error instanceof SetupError)) this.fail(error, nowMs);
      else {
        this.unlock?.();
        throw error;
      }
    }
  }

  /** The name is part of the file's format. Whoever uses a collection also prunes it. */
  collection<T extends StoredRecord>(name: string): Collection<T> {
    const collection = this.collections.get(name) ?? new Collection();
    this.collections.set(name, collection);
    return collection as Collection<T>;
  }

  problem(): string | null {
    return (this.failure ?? this.damage)?.text ?? null;
  }

  /** Writes what has changed. It never throws. */
  flush(nowMs: number): void {
    if (this.closed) return;
    if (this.damage && nowMs - this.damage.atMs > REPORT_DAMAGE_MS) this.damage = undefined;
    if (this.failure && nowMs - this.failure.atMs < RETRY_MS) return;
    try {
      this.write(nowMs);
      if (this.failure) this.log.info({}, 'The database takes writes again, and has caught up.');
      this.failure = undefined;
    } catch (error) {
      this.fail(error, nowMs);
    }
  }

  close(nowMs: number): void {
    if (this.closed) return;
    if (this.failure) this.failure.atMs = Number.NEGATIVE_INFINITY;
    this.flush(nowMs);
    this.closed = true;
    try {
      this.database?.consolidate();
    } catch (error) {
      const reason = (error as Error).message;
      this.log.warn({ reason }, "The database's -wal file could not be merged. Keep it with the database.");
    }
    this.database?.close();
    this.unlock?.();
  }

  private write(nowMs: number): void {
    const writes = this.changes();
    if (this.folder !== undefined) {
      this.unlock ??= lockFolder(this.folder);
      const path = join(this.folder, 'stormgauge.db');
      try {
        (this.database ?? this.load(path)).write(writes);
      } catch (error) {
        if (!isDamage(error)) throw error;
        this.startAfresh(path, nowMs);
        this.load(path).write(this.changes());
      }
    }
    for (const collection of this.collections.values()) collection.markSaved();
  }

  private changes(): Write[] {
    return [...this.collections].flatMap(([name, collection]) =>
      collection.changes().map((change) => ({ collection: name, ...change })),
    );
  }

  private load(path: string): Database {
    const database = new Database(path);
    try {
      for (const { collection, json } of database.read()) this.collection(collection).load(json);
    } catch (error) {
      database.close();
      throw error;
    }
    this.database = database;
    return database;
  }

  private startAfresh(path: string, nowMs: number): void {
    this.database?.close();
    this.database = undefined;
    const text = `The database was damaged. It is kept as ${setAside(path, nowMs)}, and a new one was started.`;
    this.damage = { text, atMs: nowMs };
    this.log.error({}, text);
    for (const collection of this.collections.values()) collection.markAllUnsaved();
  }

  private fail(error: unknown, nowMs: number): void {
    const text = `Cannot write to the database in ${this.folder}: ${(error as Error).message}. Detection and alerts go on, but a restart would lose what is new.`;
    if (text !== this.failure?.text) this.log.error({}, text);
    this.failure = { text, atMs: nowMs };
  }
}
