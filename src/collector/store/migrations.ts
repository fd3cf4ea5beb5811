/** The database's format is the number of these steps that have run. Only ever append. */
import type Sqlite from 'libsql';
import { upgradeDelivery, upgradeIncident } from './format-1.js';

export const MIGRATIONS: ((sqlite: Sqlite.Database) => void)[] = [
  (sqlite) =>
    sqlite.exec(`
      CREATE TABLE incidents (id TEXT PRIMARY KEY, body TEXT NOT NULL) STRICT;
      CREATE TABLE deliveries (id INTEGER PRIMARY KEY, body TEXT NOT NULL) STRICT;`),

  // One table for every collection, so that a new kind of record needs no new format.
  (sqlite) => {
    sqlite.exec(`
      CREATE TABLE records (
        collection TEXT NOT NULL, id TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (collection, id)
      ) STRICT`);
    moveTable(sqlite, 'incidents', upgradeIncident);
    moveTable(sqlite, 'deliveries', upgradeDelivery);
  },
];

/** A row that is not JSON moves as it is, for the store to report as damage once it has read the rest. */
function moveTable<Old>(sqlite: Sqlite.Database, table: string, upgrade: (old: Old) => object): void {
  const insert = sqlite.prepare('INSERT INTO records VALUES (?, ?, ?)');
  const rows = sqlite.prepare(`SELECT id, body, json_valid(body) AS isJson FROM ${table}`).all();
  for (const { id, body, isJson } of rows as { id: string | number; body: string; isJson: number }[])
    insert.run([table, String(id), isJson ? JSON.stringify(upgrade(JSON.parse(body))) : body]);
  sqlite.exec(`DROP TABLE ${table}`);
}
