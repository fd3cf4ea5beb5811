/** The SQLite file: opening, reading and writing it. Every method may throw. */
import { existsSync, renameSync } from 'node:fs';
import Sqlite from 'libsql';
import { SetupError } from '../setup-error.js';
import type { StoredRecord } from './collection.js';
import { MIGRATIONS } from './migrations.js';

/** The write-ahead log is cut back to this after a large transaction. */
const LOG_BYTES = 4 * 2 ** 20;

/** A row to write, or to delete if it has no JSON. */
export interface Write {
  collection: string;
  id: StoredRecord['id'];
  json: string | undefined;
}

export class Database {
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

  /** Yields every row that can be read, and only then throws if one could not. */
  *read(): Iterable<{ collection: string; json: string }> {
    const rows = this.sqlite
      .prepare('SELECT collection, body AS json FROM records WHERE json_valid(body)')
      .all();
    yield* rows as { collection: string; json: string }[];
    const { total } = this.sqlite.prepare('SELECT count(*) AS total FROM records').get() as { total: number };
    if (total > rows.length) throw new SyntaxError('A row is not JSON.');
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

  /** Moves the write-ahead log into the file and deletes it. libsql's `close` leaves that to the garbage collector. */
  consolidate(): void {
    this.sqlite.exec('PRAGMA wal_checkpoint(TRUNCATE)');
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
    // A commit then waits for no disk flush, yet survives the death of the process.
    this.sqlite.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;');
    this.sqlite.exec(`PRAGMA journal_size_limit = ${LOG_BYTES}`);
    if (version === MIGRATIONS.length) return;
    // The version changes in the same transaction, so a crash leaves the old format or the new, and never a mix.
    this.transact(() => {
      for (const migrate of MIGRATIONS.slice(version)) migrate(this.sqlite);
      this.sqlite.exec(`PRAGMA user_version = ${MIGRATIONS.length}`);
    });
  }

  /** libsql's own wrapper hides a full disk behind the error of a rollback that SQLite has already made. */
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
    error instanceof SyntaxError || /malformed|not a database|no such (table|column)/.test(String(error))
  );
}

/** Keeps a damaged database for whoever wants to recover it, and returns its new path. */
export function setAside(path: string, nowMs: number): string {
  const aside = `${path}.damaged-${Math.floor(nowMs)}`;
  for (const suffix of ['', '-wal', '-shm'])
    if (existsSync(path + suffix)) renameSync(path + suffix, aside + suffix);
  return aside;
}
