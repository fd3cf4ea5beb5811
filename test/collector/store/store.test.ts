import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'libsql';
import { expect, it, vi } from 'vitest';
import { startReceiver } from '../../support/receiver.js';
import { startAlerting, temporaryFolder } from '../notify/fixtures.js';

function storm(play) {
  play('outage', 8);
  play('healthy', 60);
}

function edit(dataDir, sql) {
  const sqlite = new Sqlite(join(dataDir, 'stormgauge.db'));
  sqlite.exec(sql);
  sqlite.close();
}

async function folderWithOneIncident(onTestFinished) {
  const dataDir = temporaryFolder(onTestFinished);
  const { alerting, play, close } = startAlerting(onTestFinished, { dataDir });
  storm(play);
  await close();
  return { dataDir, incidents: alerting.incidents() };
}

it('has incidents and their evidence again after a restart', async ({ onTestFinished }) => {
  const { dataDir, incidents } = await folderWithOneIncident(onTestFinished);
  expect(incidents[0].series.length).toBeGreaterThan(8);
  expect(startAlerting(onTestFinished, { dataDir }).alerting.incidents()).toEqual(incidents);
});

it('keeps `maxIncidents` resolved incidents, however many are firing', ({ onTestFinished }) => {
  const { alerting, play } = startAlerting(onTestFinished, { settings: { store: { maxIncidents: 1 } } });
  storm(play);
  play('outage', 15);
  expect(alerting.incidents()).toMatchObject([{ status: 'firing' }, { status: 'resolved' }]);
});

it('forgets the oldest resolved incidents past the count, and all past the age', async ({
  onTestFinished,
}) => {
  const options = {
    dataDir: temporaryFolder(onTestFinished),
    settings: { store: { maxIncidents: 2, retention: '3m' } },
  };
  const { alerting, play, close } = startAlerting(onTestFinished, options);
  storm(play);
  const [first] = alerting.incidents();
  storm(play);
  storm(play);
  expect(alerting.incidents()).toHaveLength(2);
  expect(alerting.incidents()).not.toContain(first);
  play('healthy', 130);
  play('outage', 8);
  await close();
  expect(startAlerting(onTestFinished, options).alerting.incidents()).toMatchObject([{ status: 'firing' }]);
});

it('refuses a database from a newer version, and leaves it as it is', async ({ onTestFinished }) => {
  const { dataDir } = await folderWithOneIncident(onTestFinished);
  edit(dataDir, 'PRAGMA user_version = 99');
  expect(() => startAlerting(onTestFinished, { dataDir })).toThrow(/schema version 99.*Upgrade stormgauge/);
  edit(dataDir, 'PRAGMA user_version = 2');
  expect(startAlerting(onTestFinished, { dataDir }).alerting.incidents()).toHaveLength(1);
});

it('refuses a folder that is in use, or is a file', ({ onTestFinished }) => {
  const dataDir = temporaryFolder(onTestFinished);
  startAlerting(onTestFinished, { dataDir });
  expect(() => startAlerting(onTestFinished, { dataDir })).toThrow('Another collector is using');
  expect(() => startAlerting(onTestFinished, { dataDir: join(dataDir, 'stormgauge.db') })).toThrow(
    'Cannot keep data in',
  );
});

it('sets files full of rubbish aside, says so, and goes on storing', async ({ onTestFinished }) => {
  const dataDir = temporaryFolder(onTestFinished);
  for (const name of ['stormgauge.db', 'collector.lock'])
    writeFileSync(join(dataDir, name), 'rubbish'.repeat(999));
  const { store, play, close, log } = startAlerting(onTestFinished, { dataDir });
  storm(play);
  expect(store.problem()).toContain('damaged');
  expect(log.lines[0]).toMatch(/^error The database was damaged/);
  expect(readdirSync(dataDir).join()).toContain('stormgauge.db.damaged-');
  await close();
  expect(startAlerting(onTestFinished, { dataDir }).alerting.incidents()).toHaveLength(1);
});

it.for([
  `INSERT INTO records VALUES ('incidents', 'a', '{"id": "a')`,
  `INSERT INTO records VALUES ('x', 'a', '')`,
])('moves what it knows to a new database after %s', async (sql, { onTestFinished }) => {
  const { dataDir } = await folderWithOneIncident(onTestFinished);
  edit(dataDir, sql);
  const { store, close } = startAlerting(onTestFinished, { dataDir });
  expect(store.problem()).toContain('damaged');
  await close();
  expect(startAlerting(onTestFinished, { dataDir }).alerting.incidents()).toHaveLength(1);
});

it('alerts while writes fail, says so once, and catches up afterwards', async ({ onTestFinished }) => {
  const dataDir = temporaryFolder(onTestFinished);
  const receiver = await startReceiver();
  onTestFinished(() => receiver.stop());
  const { store, play, close, log } = startAlerting(onTestFinished, {
    dataDir,
    flags: { webhook: [receiver.url] },
    startMs: Date.now(),
  });
  edit(
    dataDir,
    `CREATE TRIGGER full BEFORE INSERT ON records BEGIN SELECT RAISE(ROLLBACK, 'database or disk is full'); END`,
  );
  storm(play);
  await vi.waitUntil(() => play('healthy', 1) ?? receiver.accepted.length === 2, { timeout: 30_000 });
  expect(store.problem()).toContain('disk is full');
  expect(log.lines.filter((line) => line.startsWith('error'))).toHaveLength(1);

  edit(dataDir, 'DROP TRIGGER full');
  play('healthy', 6);
  expect(store.problem()).toBeNull();
  await close();
  expect(startAlerting(onTestFinished, { dataDir }).alerting.incidents()).toMatchObject([
    { status: 'resolved' },
  ]);
});
