// format-1/ is what stormgauge 0.1.0 left behind at a kill -9: a resolved incident, a firing one, and three alerts
// that its webhook had not taken. All of it is still in the write-ahead log.
// format-2/ is the same from the release after it, with a record of every collection.
import { spawnSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import Sqlite from 'libsql';
import { expect, it, onTestFinished, vi } from 'vitest';
import { SILENT } from '../../../src/collector/log.js';
import { salvage } from '../../../src/collector/store/salvage.js';
import { Store } from '../../../src/collector/store/store.js';
import { launchCollector } from '../../support/collector.js';
import { CONTROL } from '../../support/control.js';
import { startReceiver } from '../../support/receiver.js';
import { temporaryFolder } from '../notify/fixtures.js';

function releasedFolder(format = 1) {
  const folder = temporaryFolder(onTestFinished);
  for (const name of ['stormgauge.db', 'stormgauge.db-wal'])
    writeFileSync(
      join(folder, name),
      gunzipSync(readFileSync(join(__dirname, `format-${format}`, `${name}.gz`))),
    );
  return folder;
}

/** Reads a copy, so that the folder stays as it was left. */
function query(folder, sql) {
  const copy = temporaryFolder(onTestFinished);
  cpSync(folder, copy, { recursive: true });
  const sqlite = new Sqlite(join(copy, 'stormgauge.db'));
  onTestFinished(() => void sqlite.close());
  return sqlite.prepare(sql).all();
}

const released = (table) =>
  query(releasedFolder(), `SELECT body FROM ${table} ORDER BY id`).map(({ body }) => JSON.parse(body));
const formatOf = (folder) => query(folder, 'PRAGMA user_version')[0].user_version;

it('serves the incidents of format 1, sends its waiting alerts, and leaves one file', async () => {
  const receiver = await startReceiver();
  onTestFinished(() => receiver.stop());
  const data = releasedFolder();
  const settings = { store: { retention: '36500d' } };
  const collector = await launchCollector({ data, settings, args: ['--webhook', receiver.url] });
  onTestFinished(() => collector.stop('SIGKILL'));

  const [resolved, firing] = released('incidents');
  expect((await collector.get(`/api/v1/incidents/${resolved.id}`)).incident).toMatchObject(resolved);
  const { trace } = await collector.get(`/api/v1/traces/${resolved.exampleTraceId}`);
  expect(trace.rows[0]).toMatchObject({ heldMs: 0, folded: 0 });
  const { id, rootCause, startedAtMs, exampleTrace } = firing;
  expect((await collector.get(`/api/v1/incidents/${id}`)).incident).toMatchObject({
    status: 'firing',
    rootCause,
    startedAtMs,
    exampleTrace,
  });
  await vi.waitUntil(() => receiver.accepted.length >= 3, { timeout: 30_000 });
  const sent = (name) =>
    receiver.accepted.flatMap(({ body }) => (body.commonLabels.root_cause === name ? [body.status] : []));
  expect([sent('db'), sent(rootCause)[0]]).toEqual([['firing', 'resolved'], 'firing']);

  expect(await collector.stop()).toBe(0);
  expect(readdirSync(data).filter((name) => statSync(join(data, name)).size > 0)).toEqual(['stormgauge.db']);
  expect(formatOf(data)).toBe(2);
  expect(query(data, "SELECT id FROM records WHERE collection = 'incidents'")).toHaveLength(2);
});

it('serves every record of format 2, and sends its waiting alerts', async () => {
  const rows = query(releasedFolder(2), 'SELECT collection, body FROM records');
  const stored = (name) =>
    rows.flatMap(({ collection, body }) => (collection === name ? [JSON.parse(body)] : []));
  const receiver = await startReceiver();
  onTestFinished(() => receiver.stop());
  // The collector starts a minute after the file was written, while its order and its silence still stand.
  const thenMs = Math.max(...stored('orders').map(({ given }) => given.atMs)) + 60_000;
  const setClock = `data:text/javascript,const now=Date.now,by=${thenMs}-now();Date.now=()=>now()+by`;
  const collector = await launchCollector({
    data: releasedFolder(2),
    env: CONTROL,
    args: ['--webhook', receiver.url],
    nodeArgs: ['--import', setClock],
  });
  onTestFinished(() => collector.stop('SIGKILL'));
  const shown = async (name) => (await collector.get(`/api/v1/${name}`))[name];
  const containing = (records) =>
    expect.arrayContaining(records.map((record) => expect.objectContaining(record)));

  for (const { timeline, ...incident } of stored('incidents')) {
    const answer = (await collector.get(`/api/v1/incidents/${incident.id}`)).incident;
    const { id, rootCause, startedAtMs, status, amplification } = incident;
    expect(answer).toMatchObject(
      status === 'resolved' ? incident : { id, rootCause, startedAtMs, status, amplification },
    );
    expect(answer.timeline).toEqual(containing(timeline));
  }
  expect(await shown('incidents')).toMatchObject([{ status: 'firing' }, { acknowledged: { by: 'on-call' } }]);
  expect(await shown('orders')).toMatchObject([{ status: 'active' }, { status: 'undone' }]);
  expect(await shown('orders')).toEqual(containing(stored('orders')));
  expect(await shown('silences')).toMatchObject(stored('silences'));
  for (const name of ['findings', 'chains'])
    expect(await shown(name)).toEqual(containing(stored(name).map(({ item }) => item)));
  const sizes = (await shown('findings'))
    .filter(({ severity }, _, all) => severity === all[0].severity)
    .map(({ size }) => size);
  expect(sizes).toEqual(sizes.toSorted((a, b) => b - a));
  for (const { id, trace } of stored('examples'))
    expect((await collector.get(`/api/v1/traces/${id}`)).trace).toMatchObject(trace);
  expect((await collector.get('/api/v1/protection')).rows).toEqual(
    containing(
      stored('evidence').map(({ service, dependency, buckets }) => ({
        service,
        dependency,
        attempts: buckets.day.reduce((sum, { tally }) => sum + tally.attempts, 0),
      })),
    ),
  );
  await vi.waitUntil(() => receiver.accepted.length >= stored('deliveries').length, { timeout: 30_000 });
});

it.for([1, 2])('reads all of format %i without SQLite, as on a full disk', (format) => {
  const salvaged = salvage(join(releasedFolder(format), 'stormgauge.db'));
  const migrated = releasedFolder(format);
  new Store(migrated, SILENT).close();
  const rows = query(migrated, "SELECT collection, body AS json FROM records WHERE collection != 'clock'");
  expect(new Set(salvaged)).toEqual(new Set(rows));
});

/** The cache is so small that uncommitted pages reach the disk, as they do with a large database. */
const DIE_IN_MIGRATION = `
  const [dist, folder, lastStatement] = process.argv.slice(1);
  const { MIGRATIONS } = require(dist + '/migrations.js');
  const migrate = MIGRATIONS[1];
  MIGRATIONS[1] = (sqlite) => {
    const exec = sqlite.exec.bind(sqlite);
    exec('PRAGMA cache_size = 1; PRAGMA cache_spill = 1');
    sqlite.exec = (script) => {
      exec(script);
      if (script.includes(lastStatement)) process.kill(process.pid, 'SIGKILL');
    };
    migrate(sqlite);
  };
  new (require(dist + '/store.js').Store)(folder, console, Date.now());`;

it.for([
  ['CREATE TABLE records', 1],
  ['DROP TABLE incidents', 1],
  ['PRAGMA user_version', 1],
  ['COMMIT', 2],
])('loses nothing to a kill -9 just after %s', ([statement, format]) => {
  const folder = releasedFolder();
  const dist = join(__dirname, '../../../dist/collector/store');
  expect(spawnSync(process.execPath, ['-e', DIE_IN_MIGRATION, dist, folder, statement]).signal).toBe(
    'SIGKILL',
  );
  expect(formatOf(folder)).toBe(format);

  const store = new Store(folder, SILENT);
  onTestFinished(() => store.close());
  expect(store.problem()).toBeNull();
  for (const table of ['incidents', 'deliveries']) {
    const records = released(table);
    expect(store.collection(table).size).toBe(records.length);
    for (const record of records) expect(store.collection(table).get(record.id)).toMatchObject(record);
  }
});
