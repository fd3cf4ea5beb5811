import { createServer } from 'node:net';
import { afterAll, beforeAll, it, vi } from 'vitest';
import { PATIENCE, startService } from '../../support/agent-process.js';
import { launchCollector } from '../../support/collector.js';
import { listenOnNewPort, startDependency } from '../../support/mock-dependency.js';

const CLIENT = `
exports.ask = (...to) => new Promise((resolve) => {
  const socket = require('node:net').connect(...to);
  socket.on('data', (data) => resolve(String(data))).on('error', (error) => resolve(error.code));
  socket.on('close', () => resolve('closed'));
});`;
const files = {
  'node_modules/own-driver/index.js': CLIENT,
  'node_modules/elastic-apm-node/index.js': `${CLIENT}
const { ask } = exports;
exports.ask = (...to) => sleep(1).then(() => ask(...to));`,
  'dist/server.js': CLIENT,
};

let service;
let collector;
beforeAll(async () => {
  collector = await launchCollector({
    settings: { limits: { holdTime: '2s' } },
    env: { STORMGAUGE_CONTROL_TOKEN: 'a-token-for-this-test' },
  });
  service = await startService({
    mode: 'protect',
    files,
    collector: collector.url,
    env: { STORMGAUGE_CONTROL_URL: collector.url, STORMGAUGE_DISABLE: 'mysql2' },
  });
});
afterAll(() => Promise.all([service.stop(), collector.stop()]));

const BEHAVIOURS = { greets: (socket) => socket.end('hello'), drops: (socket) => socket.end(), listens() {} };

async function startServer(behaviour, { onTestFinished }) {
  const server = createServer((socket) => {
    server.accepted++;
    BEHAVIOURS[behaviour](socket.resume().on('error', () => {}));
  });
  const port = await listenOnNewPort(server);
  onTestFinished(() => void server.close());
  if (behaviour === 'refuses') server.close();
  return Object.assign(server, { port, name: `127.0.0.1:${port}`, accepted: 0 });
}

const ask = (client, { port }, times = 1) =>
  service.run(
    async ({ client, port, times }) => {
      const answers = [];
      while (answers.length < times) answers.push(await require(client).ask(port, '127.0.0.1'));
      return answers;
    },
    { client, port, times },
  );
const connections = (address, outcome) => service.metric('connections_total', { address, outcome });
const warningsOn = ({ name }) => service.warnings().filter((line) => line.includes(name));

it.concurrent('names a client that it cannot read: once in the log, and in the status, a metric and the Fleet view', async (test) => {
  const { expect } = test;
  const server = await startServer('greets', test);
  expect(await ask('own-driver', server, 3)).toEqual(['hello', 'hello', 'hello']);

  const client = { address: server.name, client: 'own-driver' };
  expect(await connections(server.name, 'connected')).toBe(3);
  expect(await service.metric('unseen_clients', client)).toBe(1);
  expect((await service.status()).unseenClients).toContainEqual({ ...client, advice: expect.any(String) });
  expect(warningsOn(server)).toEqual([expect.stringMatching(/cannot read, in own-driver\..*createPolicy/)]);
  await vi.waitFor(async () => {
    const [agent] = (await collector.get('/api/v1/agents')).agents;
    expect(agent.unseenClients).toContainEqual(expect.objectContaining(client));
  }, PATIENCE);
});

it.concurrent("suspects a bundle when the application's own file connects", async (test) => {
  const server = await startServer('greets', test);
  await ask('./dist/server.js', server);
  await vi.waitFor(
    () => test.expect(warningsOn(server)[0]).toMatch(/in \.\/dist\/server\.js\..*bundler plugin/),
    PATIENCE,
  );
});

it.concurrent.for([
  ['refuses', 'ECONNREFUSED'],
  ['drops', 'closed'],
])(
  'shows the collector a reconnect loop on a server that %s, and stops none of it',
  async ([behaviour, answer], test) => {
    const { expect } = test;
    const server = await startServer(behaviour, test);
    expect(await ask('own-driver', server, 60)).toEqual(Array(60).fill(answer));
    expect(await connections(server.name, 'failed')).toBe(60);
    expect(await service.metric('retries_total', { dependency: server.name })).toBe(59);
    expect(await service.metric('denied_total', { dependency: server.name })).toBe(0);
    await vi.waitFor(async () => {
      const { edges } = await collector.get('/api/v1/edges');
      expect(edges.find(({ callee }) => callee === server.name)).toMatchObject({
        calls: 1,
        attempts: 60,
        failures: 60,
      });
    }, PATIENCE);
  },
);

it.concurrent('takes a connection that lasts for a success, though the server never speaks', async (test) => {
  const server = await startServer('listens', test);
  await service.run(
    (port) => void new (require('node:net').Socket)().connect({ port, host: '127.0.0.1' }),
    server.port,
  );
  await vi.waitFor(async () => test.expect(await connections(server.name, 'connected')).toBe(1), PATIENCE);
});

it.concurrent("counts the reconnects of an adapter's client, without calling it unseen", async (test) => {
  const server = await startServer('refuses', test);
  await service.run(
    (port) =>
      new Promise((resolve) => {
        const retryStrategy = (times) => (times < 3 ? 1 : null);
        new (require('ioredis'))({ port, host: '127.0.0.1', retryStrategy })
          .on('error', () => {})
          .on('end', resolve);
      }),
    server.port,
  );
  test.expect(await connections(server.name, 'failed')).toBe(3);
  test.expect(await service.metric('unseen_clients', { address: server.name })).toBe(0);
});

it.concurrent("leaves out HTTP requests, a tracer's uploads, a disabled adapter's client and its own exports", async (test) => {
  const { expect } = test;
  const [web, server] = await Promise.all([startDependency(200), startServer('drops', test)]);
  test.onTestFinished(web.close);
  await ask('elastic-apm-node', server);
  await service.run(
    async ({ url, port }) => {
      await (await fetch(url)).text();
      await (
        await require('undici').request(url, { dispatcher: new (require('undici').Agent)() })
      ).body.text();
      await new Promise((resolve) =>
        require('node:http').get(url, (answer) => answer.resume().on('end', resolve)),
      );
      await new Promise((resolve) => new (require('ws'))(url).on('error', resolve));
      await require('mysql2/promise')
        .createConnection({ port, host: '127.0.0.1' })
        .catch(() => {});
    },
    { url: web.url, port: server.port },
  );
  expect([web.requests.length, server.accepted]).toEqual([4, 2]);
  await vi.waitFor(
    async () => expect((await collector.get('/api/v1/status')).status.spansReceived).toBeGreaterThan(0),
    PATIENCE,
  );
  for (const address of [web.name, server.name, `127.0.0.1:${collector.port}`])
    expect(await service.metricsText()).not.toContain(`address="${address}"`);
});

it.concurrent('lets Node refuse bad arguments in its own way', async ({ expect }) => {
  const refusal = await service.handle(() => require('node:net').connect({ port: -1 }));
  expect(refusal.error.code).toBe('ERR_SOCKET_BAD_PORT');
  expect(await service.metric('agent_faults_total')).toBe(0);
});
