/**
 * The SQLite file: opening, reading and writing it. Every method may throw. SQLite comes from libsql, because Node 20
 * has none built in and libsql's binaries come inside npm packages, so installing needs no compiler.
 */
import { existsSync, renameSync, rmSync } from 'node:fs';
import Sqlite from 'libsql';
import { SetupError } from '../setup-error.js';
import type { StoredRecord } from './collection.js';
import { MIGRATIONS } from './migrations.js';
import type { Row } from './records.js';

/** The write-ahead log is cut back to this after a large transaction. */
const LOG_BYTES = 4 * 2 ** 20;
/** The files that SQLite keeps beside a database. */
const COMPANIONS = ['-wal', '-shm', '-journal'];

/** A row to write, or to delete if it has no JSON. */
export interface Write {
  collection: string;
  id: StoredRecord['id'];
  json: string | undefined;
}

export class DatabaseFile {
  private readonly sqlite: Sqlite.Database;

  constructor(private readonly path: string) {
    this.sqlite = new Sqlite(path);
    try {
      this.migrate();
    } catch (error) {
      this.sqlite.close();
      throw error;
    }
  }

  /** Throws if any page or row is damaged. */
  read(): Row[] {
    // A SELECT does not use the index. If that is damaged, each later REPLACE would add a row beside the old one.
    const check = this.sqlite.prepare('PRAGMA quick_check(1)').all() as { quick_check: string }[];
    if (check[0]?.quick_check !== 'ok') throw new Error('The database is malformed.');
    // As bytes, because libsql aborts the process on text that is not UTF-8.
    const rows = this.sqlite
      .prepare('SELECT CAST(collection AS BLOB) AS collection, CAST(body AS BLOB) AS json FROM records')
      .all() as Record<keyof Row, ArrayBuffer>[];
    const text = (bytes: ArrayBuffer) => Buffer.from(bytes).toString();
    return rows.map(({ collection, json }) => ({ collection: text(collection), json: text(json) }));
  }

  /** All or nothing, so that an incident and the alerts about it are saved together. */
  write(writes: Write[]): void {
    if (writes.length === 0) return;
    const replace = this.sqlite.prepare('REPLACE INTO records (collection, id, body) VALUES (?, ?, ?)');
    const remove = this.sqlite.prepare('DELETE FROM records WHERE collection = ? AND id = ?');
    this.transact(() => {
      for (const { collection, id, json } of writes) {
        if (json) replace.run([collection, String(id), json]);
        else remove.run([collection, String(id)]);
      }
    });
  }

  /** Moves the write-ahead log into the file and flushes that, so that what is written survives a power cut. */
  checkpoint(): void {
    this.sqlite.exec('PRAGMA wal_checkpoint(TRUNCATE)');
  }

  /** Leaves one file that is whole by itself. libsql's `close` leaves that to the garbage collector. */
  consolidate(): void {
    this.checkpoint();
    this.sqlite.exec('PRAGMA journal_mode = DELETE');
  }

  close(): void {
    this.sqlite.close();
  }

  private migrate(): void {
    const { user_version: version } = this.sqlite.prepare('PRAGMA user_version').get() as {
      user_version: number;
    };
    if (version > MIGRATIONS.length)
      throw new SetupError(
        `${this.path} has schema version ${version}, and this stormgauge knows only up to ${MIGRATIONS.length}. Upgrade stormgauge, or give --data another folder.`,
      );
    // With these, a commit does not wait for fsync. It survives a crash of the process, though not a power cut.
    this.sqlite.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;');
    // Zeroes what is deleted, so that `salvage` cannot take an old version of a record for the current one.
    this.sqlite.exec('PRAGMA secure_delete = ON');
    this.sqlite.exec(`PRAGMA journal_size_limit = ${LOG_BYTES}`);
    if (version === MIGRATIONS.length) return;
    // The version changes in the same transaction, so a crash leaves the old format or the new, and never a mix.
    this.transact(() => {
      for (const migrate of MIGRATIONS.slice(version)) migrate(this.sqlite);
      this.sqlite.exec(`PRAGMA user_version = ${MIGRATIONS.length}`);
    });
  }

  /**
   * On a full disk SQLite rolls back by itself. libsql's `transaction` then rolls back again, and throws that error in
   * place of the real one, so it is not used.
   */
  private transact(work: () => void): void {
    this.sqlite.exec('BEGIN IMMEDIATE');
    try {
      work();
      this.sqlite.exec('COMMIT');
    } finally {
      if (this.sqlite.inTransaction) this.sqlite.exec('ROLLBACK');
    }
  }
}

export function isDamage(error: unknown): boolean {
  return (
    error instanceof SyntaxError ||
    /malformed|not a database|unsupported file format|no such (table|column)/.test(String(error))
  );
}

/**
 * Replaces a damaged database with one that holds these rows, and returns the path under which the old one is kept.
 * The new one is complete before it takes the old one's place, so a full disk or a crash on the way loses nothing.
 */
export function rebuild(path: string, writes: Write[], nowMs: number): string {
  const [fresh, aside] = [`${path}.new`, `${path}.damaged-${Math.floor(nowMs)}`];
  for (const suffix of ['', ...COMPANIONS]) rmSync(fresh + suffix, { force: true });
  const database = new DatabaseFile(fresh);
  try {
    database.write(writes);
    database.consolidate();
  } finally {
    database.close();
  }
  renameSync(path, aside);
  for (const suffix of COMPANIONS) if (existsSync(path + suffix)) renameSync(path + suffix, aside + suffix);
  renameSync(fresh, path);
  return aside;
}

/** Finishes a `rebuild` that was killed between its renames. */
export function finishRebuild(path: string): void {
  if (existsSync(path) || !existsSync(`${path}.new`)) return;
  for (const suffix of COMPANIONS) rmSync(path + suffix, { force: true });
  renameSync(`${path}.new`, path);
}
