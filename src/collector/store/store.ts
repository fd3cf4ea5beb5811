/**
 * What outlives a restart. Memory holds the truth and the database follows it, so a disk that
 * fails stops neither detection nor alerts, and catches up when it works again.
 */
import { join } from 'node:path';
import type { ChangeReceipt } from '../api-types.js';
import { type ClockRecord, CollectorClock } from '../clock.js';
import type { Log } from '../log.js';
import { SetupError } from '../setup-error.js';
import { Collection, type StoredRecord } from './collection.js';
import { DatabaseFile, finishRebuild, isDamage, rebuild, type Write } from './database.js';
import { lockFolder } from './folder-lock.js';
import type { Row } from './records.js';
import { salvage } from './salvage.js';

const FILE = 'stormgauge.db';
const RETRY_MS = 5000;
/** An idle collector saves its clock this often, so that the next start knows how far time had come. */
const SAVE_CLOCK_EVERY_MS = 5000;
/** Damage is reported for this long after it was repaired, so that the alert on the store's health has time to fire. */
const REPORT_DAMAGE_MS = 10 * 60_000;

export class Store {
  /** The time in which the records' instants are written. */
  readonly clock: CollectorClock;
  private savedClock: ClockRecord | undefined;
  private readonly collections = new Map<string, Collection<StoredRecord>>();
  private database: DatabaseFile | undefined;
  private unlock: (() => void) | undefined;
  private failure: { text: string; cause: string; atMs: number } | undefined;
  private damage: { text: string; atMs: number } | undefined;
  private closed = false;

  /** With no folder, nothing outlives the process. */
  constructor(
    private readonly folder: string | undefined,
    private readonly log: Log,
  ) {
    try {
      if (folder !== undefined) this.open(folder);
    } catch (error) {
      if (error instanceof SetupError) {
        this.unlock?.();
        throw error;
      }
      // The flush below meets the same error, and reports it or rebuilds the file.
      this.readWithoutSqlite(folder as string);
    }
    this.clock = new CollectorClock(this.collection<ClockRecord>('clock').get('clock'));
    this.flush(this.clock.nowMs());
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

  /** Writes what has changed. After a failure it waits `RETRY_MS` before trying again. It never throws. */
  flush(nowMs: number): void {
    if (this.damage && nowMs - this.damage.atMs > REPORT_DAMAGE_MS) this.damage = undefined;
    if (!this.failure || nowMs - this.failure.atMs >= RETRY_MS) this.save(nowMs, { isDurable: false });
  }

  /** Writes and syncs now, for a change that a person has asked for. If it cannot, `unsaved` tells them why. */
  commit(): Pick<ChangeReceipt, 'unsaved'> {
    if (this.folder === undefined)
      return { unsaved: 'This collector keeps nothing on disk, so a restart would forget this change.' };
    this.save(this.clock.nowMs(), { isDurable: true });
    if (!this.failure && !this.closed) return {};
    const cause = this.failure?.cause ?? 'the collector is stopping';
    return { unsaved: `This change is in force but not saved (${cause}), so a restart may forget it.` };
  }

  close(): void {
    if (this.closed) return;
    this.commit();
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

  private save(nowMs: number, { isDurable }: { isDurable: boolean }): void {
    if (this.closed) return;
    try {
      this.stampClock(isDurable);
      const writes = this.changes();
      if (this.folder !== undefined) this.write(this.folder, writes, isDurable, nowMs);
      for (const collection of this.collections.values()) collection.markSaved();
      if (this.failure) this.log.info({}, 'The database takes writes again, and has caught up.');
      this.failure = undefined;
    } catch (error) {
      const cause = (error as Error).message;
      const text = `Cannot write to the database in ${this.folder}: ${cause}. Detection and alerts go on, but a restart would lose what is new.`;
      if (text !== this.failure?.text) this.log.error({}, text);
      this.failure = { text, cause, atMs: nowMs };
    }
  }

  private write(folder: string, writes: Write[], isDurable: boolean, nowMs: number): void {
    try {
      const database = this.database ?? this.open(folder);
      database.write(writes);
      if (isDurable) database.checkpoint();
    } catch (error) {
      if (!isDamage(error)) throw error;
      this.database?.close();
      this.database = undefined;
      for (const collection of this.collections.values()) collection.markAllUnsaved();
      const aside = rebuild(join(folder, FILE), this.changes(), nowMs);
      const text = `The database was damaged. It is kept as ${aside}, and a new one has all that could be read.`;
      this.damage = { text, atMs: nowMs };
      this.log.error({}, text);
      this.open(folder);
    }
  }

  private stampClock(isDurable: boolean): void {
    const [saved, record] = [this.savedClock, this.clock.record()];
    if (!isDurable && saved?.steps === record.steps && record.atMs - saved.atMs < SAVE_CLOCK_EVERY_MS) return;
    this.savedClock = record;
    this.collection('clock').put(record);
  }

  private changes(): Write[] {
    return [...this.collections].flatMap(([name, collection]) =>
      collection.changes().map((change) => ({ collection: name, ...change })),
    );
  }

  private open(folder: string): DatabaseFile {
    this.unlock ??= lockFolder(folder);
    finishRebuild(join(folder, FILE));
    const database = new DatabaseFile(join(folder, FILE));
    try {
      this.load(database.read());
    } catch (error) {
      database.close();
      throw error;
    }
    this.database = database;
    return database;
  }

  private readWithoutSqlite(folder: string): void {
    try {
      this.load(salvage(join(folder, FILE)));
    } catch (error) {
      this.log.error({ reason: (error as Error).message }, 'The database cannot be read.');
    }
  }

  private load(rows: Row[]): void {
    for (const { collection, json } of rows) this.collection(collection).load(json);
  }
}
