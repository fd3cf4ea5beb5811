/** The database's format is the number of these steps that have run. Only ever append. */
import type Sqlite from 'libsql';

export const MIGRATIONS: ((sqlite: Sqlite.Database) => void)[] = [
  (sqlite) =>
    sqlite.exec(`
      CREATE TABLE incidents (id TEXT PRIMARY KEY, body TEXT NOT NULL) STRICT;
      CREATE TABLE deliveries (id INTEGER PRIMARY KEY, body TEXT NOT NULL) STRICT;`),

  // One table for every collection, so that a new kind of record needs no new format.
  (sqlite) =>
    sqlite.exec(`
      CREATE TABLE records (
        collection TEXT NOT NULL, id TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (collection, id)
      ) STRICT;
      INSERT INTO records SELECT 'incidents', id, body FROM incidents;
      INSERT INTO records SELECT 'deliveries', CAST(id AS TEXT), body FROM deliveries;
      DROP TABLE incidents;
      DROP TABLE deliveries;`),
];
