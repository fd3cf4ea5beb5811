/** The SQLite file: its schema, and reading and writing it. Every method may throw. */
import { existsSync, renameSync } from 'node:fs';
import Sqlite from 'libsql';
import type { Incident } from '../../analysis/incident.js';
import { SetupError } from '../setup-error.js';
import type { Delivery } from './records.js';

/** The schema version is the number of these that have run. Only ever append. */
const MIGRATIONS = [
  `CREATE TABLE incidents (id TEXT PRIMARY KEY, body TEXT NOT NULL) STRICT;
   CREATE TABLE deliveries (id INTEGER PRIMARY KEY, body TEXT NOT NULL) STRICT;`,
];

export interface Tables {
  incidents: Incident;
  deliveries: Delivery;
}

/** A row to write, or to delete if it has no record. */
export interface Write {
  table: keyof Tables;
  id: string | number;
  record: object | undefined;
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

  *read<Table extends keyof Tables>(table: Table): Iterable<Tables[Table]> {
    const rows = this.sqlite.prepare(`SELECT id, body FROM ${table} ORDER BY id`).all();
    for (const { id, body } of rows as { id: unknown; body: string }[]) {
      const record = JSON.parse(body);
      if (record?.id !== id) throw new SyntaxError(`A row of ${table} does not match its id.`);
      yield record;
    }
  }

  /** All or nothing, so that an incident and the alerts about it are saved together. */
  write(writes: Write[]): void {
    this.transact(() => {
      for (const { table, id, record } of writes) {
        if (record)
          this.sqlite
            .prepare(`REPLACE INTO ${table} (id, body) VALUES (?, ?)`)
            .run([id, JSON.stringify(record)]);
        else this.sqlite.prepare(`DELETE FROM ${table} WHERE id = ?`).run([id]);
      }
    });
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
    if (version < MIGRATIONS.length)
      this.transact(() =>
        this.sqlite.exec(
          `${MIGRATIONS.slice(version).join('\n')} PRAGMA user_version = ${MIGRATIONS.length};`,
        ),
      );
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
