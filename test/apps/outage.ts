// The trial that every application faces. Three copies run side by side: with no agent, under `observe` and under
// `protect`. They get the same traffic, while the PostgreSQL server that they share stops and starts again.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, it, vi } from 'vitest';
import { PATIENCE } from '../support/agent-process.js';
import { launchCollector } from '../support/collector.js';
import { startPostgres } from '../support/postgres.js';
import { startReceiver } from '../support/receiver.js';

const MODES = ['bare', 'observe', 'protect'];
const REQUEST_EVERY_MS = 100;
const HEALTHY_MS = 5000;
const OUTAGE_MS = 12_000;
const RECOVERED_MS = 8000;
/** `protect` learns of a recovery from a probe, which after an outage this long comes within 1.2 s. */
const NOTICE_RECOVERY_MS = 1500;
const USER_WAITS_MS = 30_000;

/** Stands in front of the database as a load balancer does, and counts one copy's connections. */
async function startProxy(database) {
  const server = createServer((client) => {
    proxy.connections++;
    const upstream = connect(database.port, database.host).on('error', () => client.resetAndDestroy());
    client.on('error', () => {}).on('close', () => upstream.destroy());
    client.pipe(upstream).pipe(client);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const proxy = {
    address: `127.0.0.1:${server.address().port}`,
    connections: 0,
    close: () => server.close(),
  };
  return proxy;
}

async function answerOf(app, { path, method }) {
  const response = await fetch(app.url + path, { method, signal: AbortSignal.timeout(USER_WAITS_MS) });
  const { date: _, ...headers } = Object.fromEntries(response.headers);
  // Next.js names its scripts by a hash of each build.
  const body = (await response.text()).replace(/chunks\/[\w-]+\.js/g, 'chunks/HASH.js');
  return { status: response.status, headers, body };
}

/**
 * Declares the tests. `start` gets a copy's `mode`, its `env`, and the `postgres` server. `request(n)` is the nth
 * user's, and `samples` are those whose answers are compared. Gives the copies by mode, for further tests.
 */
export function faceOutage({ name, start, request, samples, drivers }) {
  const copies = {};
  const started = [];
  let postgres;
  let receiver;

  beforeAll(async () => {
    [postgres, receiver] = await Promise.all([startPostgres(), startReceiver()]);
    started.push(postgres.close, receiver.stop);
    for (const mode of MODES) {
      const proxy = await startProxy(postgres);
      started.push(proxy.close);
      const env = { DATABASE_URL: `postgres://postgres@${proxy.address}/postgres` };
      const collector =
        mode !== 'bare' &&
        (await launchCollector({ args: ['--grpc-port', 'off', '--webhook', `${receiver.url}/${mode}`] }));
      if (collector) {
        started.push(collector.stop);
        Object.assign(env, {
          STORMGAUGE_MODE: mode,
          OTEL_SERVICE_NAME: name,
          STORMGAUGE_COLLECTOR_URL: collector.url,
        });
      }
      const app = await start({ mode, env, postgres });
      started.push(app.stop);
      copies[mode] = { app, proxy, collector, users: [] };
    }
  });
  afterAll(async () => {
    for (const stop of started.reverse()) await stop();
  });

  /** Open-loop traffic: a user does not wait for the one before. */
  let userCount = 0;
  async function sendTraffic(phase, forMs) {
    for (let atMs = 0; atMs < forMs; atMs += REQUEST_EVERY_MS) {
      const asked = request(++userCount);
      for (const { app, users } of Object.values(copies)) {
        const served = answerOf(app, asked).then(
          ({ status }) => status < 400,
          () => false,
        );
        users.push({ phase, asked, served });
      }
      await sleep(REQUEST_EVERY_MS);
    }
  }
  async function servedIn(mode, ...phases) {
    const users = copies[mode].users.filter(({ phase }) => phases.includes(phase));
    return (await Promise.all(users.map(({ served }) => served))).filter(Boolean).length;
  }
  const alertsOf = (mode) =>
    receiver.requests.filter(({ path }) => path === `/${mode}`).flatMap(({ body }) => body.alerts);

  it('answers as with no agent while healthy, and the agent sees its drivers', async () => {
    for (const sample of samples) {
      const [bare, ...others] = await Promise.all(MODES.map((mode) => answerOf(copies[mode].app, sample)));
      expect(bare.status).toBeLessThan(400);
      expect(others).toEqual([bare, bare]);
    }
    await sendTraffic('healthy', HEALTHY_MS);
    for (const mode of MODES) expect(await servedIn(mode, 'healthy'), mode).toBe(userCount);

    for (const mode of ['observe', 'protect']) {
      const { adapters, unseenClients, warnings, faults } = await copies[mode].app.status();
      expect({ unseenClients, warnings, faults }).toEqual({ unseenClients: [], warnings: [], faults: {} });
      const patched = adapters.filter(({ state }) => state === 'patched').map(({ adapter }) => adapter);
      expect(patched).toEqual(expect.arrayContaining(drivers));
      expect(alertsOf(mode)).toEqual([]);
    }
  });

  it('serves as many users under protect through an outage, with less load', async () => {
    await postgres.stop();
    for (const { proxy } of Object.values(copies)) proxy.connections = 0;
    await sendTraffic('outage', OUTAGE_MS);
    // On a busy machine a copy falls behind, and would serve its backlog once the database is back.
    await Promise.all(
      Object.entries(copies).map(([mode, { app }]) =>
        answerOf(app, { path: '/ready' }).catch((cause) => {
          throw new Error(`The ${mode} copy did not answer:\n${app.output().slice(-3000)}`, { cause });
        }),
      ),
    );
    const load = Object.fromEntries(MODES.map((mode) => [mode, copies[mode].proxy.connections]));
    await postgres.start();
    await sendTraffic('recovering', NOTICE_RECOVERY_MS);
    await sendTraffic('recovered', RECOVERED_MS);

    for (const [mode, { app }] of Object.entries(copies))
      expect(app.hasExited(), `The ${mode} copy ended:\n${app.output().slice(-3000)}`).toBe(false);
    const served = {};
    for (const mode of MODES) served[mode] = await servedIn(mode, 'outage', 'recovering', 'recovered');
    console.log(name, { served, 'connections in the outage': load });
    expect(await servedIn('protect', 'recovered')).toBe(RECOVERED_MS / REQUEST_EVERY_MS);
    expect(served.protect).toBeGreaterThanOrEqual(served.bare - NOTICE_RECOVERY_MS / REQUEST_EVERY_MS);
    expect(load.protect).toBeLessThan(load.bare * 0.75);
  });

  it.for(['observe', 'protect'])('raises one alert under %s, which names the database', async (mode) => {
    const { proxy, collector, app } = copies[mode];
    await vi.waitFor(() => expect(alertsOf(mode)).not.toEqual([]), PATIENCE);
    console.log(
      mode,
      alertsOf(mode).map(({ status, annotations }) => `${status}: ${annotations.summary}`),
    );
    expect(new Set(alertsOf(mode).map(({ labels }) => labels.root_cause))).toEqual(
      new Set([expect.stringContaining(proxy.address)]),
    );
    expect((await collector.get('/api/v1/incidents')).incidents).toHaveLength(1);
    expect((await app.status()).faults).toEqual({});
  });

  return copies;
}
