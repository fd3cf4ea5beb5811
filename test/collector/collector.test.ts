/** The whole service, from an export to an alert. */
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, it } from 'vitest';
import { launchCollector } from '../support/collector.js';
import { corpusLines } from '../support/corpus.js';
import { exportOf, outage, spanWith } from '../support/exports.js';
import { toProtobuf } from '../support/otlp-protobuf.js';
import { startReceiver } from '../support/receiver.js';

const PATIENT = { timeout: 30_000, interval: 250 };

async function start(onTestFinished, settings = {}, prepare = (_data) => {}) {
  const data = mkdtempSync(join(tmpdir(), 'stormgauge-data-'));
  prepare(data);
  const receiver = await startReceiver();
  const collector = await launchCollector({ data, settings, args: ['--webhook', receiver.url] });
  onTestFinished(async () => {
    await Promise.all([collector.stop(), receiver.stop()]);
    rmSync(data, { recursive: true });
  });
  const alerts = () => receiver.requests.flatMap(({ body }) => body.alerts);
  return { collector, alerts, data };
}

describe.concurrent('the collector', () => {
  it('counts a recorded storm as 4, 16 and 64, however it is sent and re-sent', async ({
    expect,
    onTestFinished,
  }) => {
    const { collector } = await start(onTestFinished, { limits: { holdTime: '5s' } });
    const lines = corpusLines('three-tier-dead-leaf');
    const again = gzipSync(toProtobuf(lines[0]));
    await collector.send(again, { 'content-encoding': 'gzip' });
    for (const line of lines) await collector.send(line);
    await expect.poll(() => collector.metric('stormgauge_collector_spans_held'), PATIENT).toBe(0);

    const { chains } = await collector.get('/api/v1/chains');
    expect(chains[0].hops.map((hop) => hop.amplification)).toEqual([4, 16, 64]);
    const leaf = { caller: 'inventory', callee: 'stock-db' };
    expect((await collector.get('/api/v1/edges')).edges).toContainEqual(
      expect.objectContaining({ ...leaf, attempts: 9600 }),
    );
    expect(await collector.metric('stormgauge_edge_extra_attempts_total', leaf)).toBe(9450);
  });

  it('lets no query value, URL credential or SQL literal into its store, API, labels, logs or alerts', async ({
    expect,
    onTestFinished,
  }) => {
    const { collector, alerts, data } = await start(onTestFinished, { settleTime: '1s' });
    const url = 'http://admin:SECRET1@vault:8200/keys?token=SECRET2&SECRET3#SECRET4';
    const sql = "SELECT * FROM users WHERE password = 'SECRET5' AND pin = 987650123";
    const database = { 'db.system.name': 'postgresql', 'db.query.text': sql, 'server.address': 'users-db' };
    const storms = (durationMs) =>
      exportOf({
        orders: outage(durationMs, { 'url.full': url, 'peer.service': '' }, `GET ${url}`),
        login: outage(durationMs, database, sql),
      });
    await collector.send(storms(4000));
    const causes = async () => {
      await collector.send(storms(250));
      return alerts()
        .map(({ labels }) => labels.root_cause)
        .sort();
    };
    await expect.poll(causes, PATIENT).toEqual([expect.stringContaining('users-db'), 'vault:8200']);
    await expect.poll(() => collector.metric('stormgauge_edge_attempts_total'), PATIENT).toBeGreaterThan(0);
    expect(
      await collector.metric('stormgauge_incident_active', {
        root_cause: 'vault:8200',
        severity: 'critical',
      }),
    ).toBe(1);

    const { incidents } = await collector.get('/api/v1/incidents');
    const evidence = incidents.flatMap(({ id, exampleTraceId }) => [
      `incidents/${id}`,
      `traces/${exampleTraceId}`,
    ]);
    const paths = ['edges', 'chains', 'findings', 'status', ...evidence];
    const api = await Promise.all(paths.map((path) => collector.get(`/api/v1/${path}`)));
    const metrics = await collector.metrics();
    await collector.stop();
    const store = readdirSync(data).map((name) => readFileSync(join(data, name), 'latin1'));
    for (const place of [api, metrics, store, collector.logs, alerts()].map((part) => JSON.stringify(part))) {
      expect(place).toContain('vault:8200');
      expect(place).not.toMatch(/SECRET|987650123/i);
    }
  });

  it('sheds what waits too long, says that counts are partial, and still alerts', async ({
    expect,
    onTestFinished,
  }) => {
    const { collector, alerts } = await start(onTestFinished, { limits: { queueTime: '20ms' } });
    const slow = gzipSync(exportOf({ bulk: Array(10_000).fill(spanWith()) }));
    const headers = { 'content-encoding': 'gzip', 'content-type': 'application/json' };
    const flood = () =>
      Promise.all(Array.from({ length: 8 }, async () => (await collector.send(slow, headers)).status));
    await expect.poll(flood, PATIENT).toContain(503);
    expect(
      await collector.metric('stormgauge_collector_limit_hits_total', { limit: 'queueTime' }),
    ).toBeGreaterThan(0);

    await collector.send(exportOf({ orders: outage(4000) }));
    const storming = () => collector.send(exportOf({ orders: outage(250) })).then(alerts);
    await expect.poll(storming, PATIENT).toHaveLength(1);
    expect(alerts()[0].annotations.description).toMatch(/partial/i);
  });

  it('alerts with a damaged database, and reports the damage', async ({ expect, onTestFinished }) => {
    const damage = (data) => writeFileSync(join(data, 'stormgauge.db'), 'not a database'.repeat(1000));
    const { collector, alerts } = await start(onTestFinished, {}, damage);
    await collector.send(exportOf({ orders: outage(4000) }));
    const storming = () => collector.send(exportOf({ orders: outage(250) })).then(alerts);
    await expect.poll(storming, PATIENT).toMatchObject([{ labels: { root_cause: 'db' } }]);
    expect(JSON.stringify(collector.logs)).toMatch(/damaged/);
  });

  it('caps its series, counts what it leaves out, and drops those that go idle', async ({
    expect,
    onTestFinished,
  }) => {
    const { collector } = await start(onTestFinished, {
      settleTime: '100ms',
      limits: { series: 10, idleTime: '3s' },
    });
    await collector.send(exportOf({ a: [spanWith()], b: [spanWith()], c: [spanWith()] }));
    const series = async () => (await collector.metrics()).match(/^stormgauge_edge_/gm)?.length ?? 0;
    await expect.poll(series, PATIENT).toBe(10);
    expect(
      await collector.metric('stormgauge_collector_limit_hits_total', { limit: 'series' }),
    ).toBeGreaterThan(0);
    await expect.poll(series, PATIENT).toBe(0);
  });
});
