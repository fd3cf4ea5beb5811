import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import net from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { afterAll, describe, it } from 'vitest';
import { parse } from 'yaml';
import { launch } from '../drill/launch.js';
import { listen } from '../drill/listen.js';
import { startChain } from '../support/chain.js';
import { postgresProgram, startPostgres } from '../support/postgres.js';

const folder = mkdtempSync(join(tmpdir(), 'stormgauge-drill-'));
afterAll(() => rmSync(folder, { recursive: true }));
let files = 0;

function drill(settings, flags, onTestFinished) {
  const file = join(folder, `${files++}.json`);
  writeFileSync(file, JSON.stringify(settings));
  const run = launch(['dist/cli.js', 'drill', file, ...flags], onTestFinished);
  return { ...run, proxyPort: async () => (await run.printed(/Proxy on 127\.0\.0\.1:(\d+),/))[1] };
}

function example(name, usersUrl, upstream) {
  const settings = parse(readFileSync(`examples/drills/${name}`, 'utf8'));
  return {
    ...settings,
    users: { ...settings.users, url: usersUrl },
    proxy: { listen: '127.0.0.1:0', upstream },
    baseline: '2s',
  };
}

/** A port that is known now, for one that will be known once the drill has started. */
async function relay(onTestFinished) {
  let open;
  const port = new Promise((resolve) => {
    open = resolve;
  });
  const server = net.createServer(async (socket) =>
    pipeline(socket, net.connect(await port, '127.0.0.1'), socket, () => {}),
  );
  return { ...(await listen(server, onTestFinished)), open };
}

describe.concurrent('stormgauge drill', () => {
  async function drillChain(agent, flags, onTestFinished) {
    const traces = await relay(onTestFinished);
    const chain = await startChain({ client: { gateway: 'no-retries' }, agent, collectorUrl: traces.url });
    onTestFinished(() => chain.stop());
    const { orders, inventory, db } = chain.services;
    const run = drill(
      {
        ...example('outage.yaml', `${orders.url}/stock/{n}?token=s3cret`, db.url),
        name: '<script>outage',
        traces: { listen: '127.0.0.1:0' },
        faults: [{ kind: 'status', for: '6s' }],
        recovery: '6s',
      },
      flags,
      onTestFinished,
    );
    await inventory.order({ kind: 'call', url: `http://127.0.0.1:${await run.proxyPort()}` });
    traces.open((await run.printed(/traces at http:\/\/127\.0\.0\.1:(\d+)\./))[1]);
    return run.finished;
  }

  it('fails a chain with no agent', async ({ expect, onTestFinished }) => {
    const report = join(folder, 'report.html');
    const { code, stdout } = await drillChain('none', ['--html', report], onTestFinished);
    expect(code, stdout).toBe(1);
    expect(stdout).toMatch(/MISSED +amplification at most 2×: \d/);
    expect(stdout).toMatch(/MISSED +the load backs off: never/);
    expect(stdout).toMatch(/Waits .*: [1-9]\d\d ms, [2-9]\d\d ms/);
    expect(stdout).toContain('No traces arrived');
    const page = readFileSync(report, 'utf8');
    expect(page).toContain('&#60;script&#62;outage');
    expect(page.match(/<div data-chart/g)).toHaveLength(3);
    expect(page + stdout).not.toContain('s3cret');
  });

  it('passes the same drill under protect, and adds the chain from traces', async ({
    expect,
    onTestFinished,
  }) => {
    const { code, stdout } = await drillChain(
      { orders: 'protect', inventory: 'protect' },
      ['--json'],
      onTestFinished,
    );
    const result = JSON.parse(stdout);
    expect(result.expectations).toMatchObject([{ met: true }, { met: true }, { met: true }]);
    expect([code, result.verdict]).toEqual([0, 'passed']);
    expect(result.traces.chains[0].path).toEqual(['orders', 'inventory', new URL(result.dependency).host]);
  });

  it.skipIf(!postgresProgram)(
    'finds that a PostgreSQL pool never times out',
    async ({ expect, onTestFinished }) => {
      const postgres = await startPostgres();
      onTestFinished(() => postgres.close());
      const users = await relay(onTestFinished);
      const run = drill(
        example('postgres.yaml', users.url, `tcp://127.0.0.1:${postgres.port}`),
        ['--json'],
        onTestFinished,
      );
      const databaseUrl = `postgres://postgres@127.0.0.1:${await run.proxyPort()}/postgres`;
      const service = launch(['examples/drills/postgres-service.mjs', '0', databaseUrl], onTestFinished);
      users.open((await service.printed(/port (\d+)\n/))[1]);

      const { code, stdout } = await run.finished;
      const result = JSON.parse(stdout);
      expect([code, result.expectations.filter(({ met }) => !met).map(({ key }) => key)]).toEqual([
        1,
        ['timesOut'],
      ]);
      expect(result.timeouts.neverTimedOut).toBeGreaterThan(0);
      expect(result.amplification).toBeGreaterThan(1.2);
      expect(result.waits.map((wait) => wait.beforeAttempt)).toEqual([2, 3]);
    },
  );

  async function healthyServer(onTestFinished) {
    return listen(
      http.createServer((_, response) => response.end()),
      onTestFinished,
    );
  }

  it('sends nothing off loopback without the flag', async ({ expect, onTestFinished }) => {
    // 0.0.0.0 is not loopback by its spelling, yet leads to this test's own server.
    const server = await healthyServer(onTestFinished);
    const url = `http://0.0.0.0:${server.port}`;
    const { code, stderr } = await drill(example('outage.yaml', url, url), [], onTestFinished).finished;
    expect([code, server.sockets]).toEqual([2, []]);
    expect(stderr).toMatch(/users\.url.*proxy\.upstream.*--allow-remote/);
  });

  it('does not pass a drill whose traffic misses the proxy', async ({ expect, onTestFinished }) => {
    const { url } = await healthyServer(onTestFinished);
    const report = join(folder, 'none.html');
    const settings = { ...example('outage.yaml', url, url), wait: '1s' };
    const { code, stderr } = await drill(settings, ['--html', report], onTestFinished).finished;
    expect([code, existsSync(report)]).toEqual([2, false]);
    expect(stderr).toContain('no request reaches the proxy');
  });

  it('lifts the fault on Ctrl-C, and reports what it saw', async ({ expect, onTestFinished }) => {
    const [server, users] = [await healthyServer(onTestFinished), await relay(onTestFinished)];
    const settings = {
      ...example('outage.yaml', users.url, server.url),
      faults: [{ kind: 'status', for: '5m' }],
    };
    const run = drill(settings, ['--json', '--keep'], onTestFinished);
    users.open(await run.proxyPort());
    await run.printed(/ s {2}fault/);
    expect((await fetch(users.url)).status).toBe(503);
    run.pressCtrlC();
    await run.printed(/Still forwarding/);
    expect((await fetch(users.url)).status).toBe(200);
    run.pressCtrlC();
    const { code, stdout } = await run.finished;
    const { verdict, timeline } = JSON.parse(stdout);
    expect([code, verdict]).toEqual([130, 'interrupted']);
    // No part of a second is drawn as a fall in load.
    expect(timeline.at(-1).users).toBe(10);
  });
});
