// A real agent, against a server that sends what no collector of ours would.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { OUTAGES, RECOVERED } from '../../../src/conventions/control/documents.js';
import { jsonMessage, messageText } from '../../../src/conventions/control/opamp.js';
import { launch, PATIENCE, startService } from '../../support/agent-process.js';
import { startOpampServer } from '../../support/control.js';
import { startDependency } from '../../support/mock-dependency.js';

const soon = (check) => vi.waitFor(check, PATIENCE);

describe('an agent under control', () => {
  let server;
  let app;
  const dependencies = {};
  beforeAll(async () => {
    server = await startOpampServer();
    for (const name of ['stock', 'eager', 'untouched', 'unnamed'])
      dependencies[name] = await startDependency(503);
    dependencies.recovering = await startDependency((_, index) => (index === 0 ? 503 : 200));
    const { stock, eager, untouched } = dependencies;
    app = await startService({
      config: `dependencies:
        stock: { match: "${stock.name}" }
        eager: { match: "${eager.name}", retry: { attempts: 3 } }
        untouched: { match: "${untouched.name}", mode: off }`,
      env: {
        STORMGAUGE_CONTROL_URL: `${server.url}/behind/proxy/`,
        OTEL_EXPORTER_OTLP_HEADERS: 'Authorization=Bearer%20for-spans,x-vendor-key=secret',
      },
    });
    await soon(() => expect(server.report()).toBeDefined());
  });
  afterAll(async () => {
    await app.stop();
    for (const each of [server, ...Object.values(dependencies)]) each.close();
  });

  /** How many of the application's tries reach the dependency. */
  async function attemptsAt(name, tries = 3) {
    const { url, requests } = dependencies[name];
    const before = requests.length;
    await app.run(
      async ({ url, tries }) => {
        for (let i = 0; i < tries; i++) await fetch(url).then((answer) => answer.text(), String);
      },
      { url, tries },
    );
    return requests.length - before;
  }

  const order = (id, action, names, more = {}) => ({
    id,
    action,
    dependencies: names,
    remainingMs: 60_000,
    ...more,
  });
  const outageAt = (name) =>
    server.send({ customMessage: jsonMessage(OUTAGES, { dependencies: [name], remainingMs: 5000 }) });
  const inForce = (...ids) => soon(() => expect(server.report().orders).toEqual(ids));

  it('signs in with the ingest token alone, and is no dependency of its own application', async () => {
    const [{ url, headers }] = server.requests;
    expect([url, headers.authorization, headers['x-vendor-key']]).toEqual([
      '/behind/proxy/v1/opamp',
      'Bearer for-spans',
      undefined,
    ]);
    expect((await app.status()).dependencies.map(({ name }) => name)).toEqual([
      'stock',
      'eager',
      'untouched',
    ]);
  });

  it('stops the retries to an address under its name in the file, and to nothing else', async () => {
    server.offer([order('one', 'stop-retries', [dependencies.stock.name, 'untouched'])]);
    await inForce('one');
    expect([await attemptsAt('stock'), await attemptsAt('unnamed'), await attemptsAt('untouched')]).toEqual([
      1, 3, 3,
    ]);
    server.offer([]);
    await inForce();
    expect(await attemptsAt('stock')).toBe(3);
  });

  it('rejects an order outside the allowed set, and says so', async () => {
    const names = [dependencies.unnamed.name];
    server.offer([
      order('more', 'set-retries', names, { attempts: 9 }),
      order('moved', 'stop-retries', names, { redirectTo: dependencies.stock.url }),
      order('endless', 'stop-retries', names, { remainingMs: 1e12 }),
      order('fine', 'observe', ['stock']),
    ]);
    await inForce('fine');
    expect(server.status()).toMatchObject({
      status: 3,
      errorMessage: expect.stringMatching(/more.*moved.*endless/),
    });
    expect(await attemptsAt('unnamed')).toBe(3);
  });

  it("is switched to protect, which starts no retries of the agent's own", async () => {
    server.offer([order('guard', 'protect', ['eager'])]);
    await inForce('guard');
    expect(server.report().dependencies).toContainEqual({
      name: 'eager',
      mode: 'protect',
      configuredMode: 'observe',
      retriesStopped: false,
    });
    expect(await attemptsAt('eager', 1)).toBe(1);
  });

  it('is not affected by an outage while it observes', async () => {
    outageAt('stock');
    server.offer([]);
    await inForce();
    expect(await attemptsAt('stock')).toBe(3);
    expect(
      await app.metric('denied_total', { dependency: 'stock', reason: 'fleet-outage', enforced: 'true' }),
    ).toBe(0);
  });

  it('under protect denies its retry in an outage, and tells of its first success', async () => {
    const { name } = dependencies.recovering;
    outageAt(name);
    server.offer([order('hold', 'protect', [name])]);
    await inForce('hold');
    expect(await attemptsAt('recovering', 2)).toBe(1);
    expect(await app.metric('denied_total', { dependency: name, reason: 'fleet-outage' })).toBe(1);
    await sleep(500);
    expect(await attemptsAt('recovering', 1)).toBe(1);
    const recoveries = () =>
      server.received.flatMap(({ customMessage }) => messageText(customMessage, RECOVERED) ?? []);
    await soon(() => expect(recoveries()[0]).toBe(JSON.stringify([name])));
  });

  it('hangs up on a flood, and still lets its order lapse', async () => {
    server.offer([order('last', 'stop-retries', ['stock'], { remainingMs: 3000 })]);
    await inForce('last');
    for (let i = 0; i < 5000; i++) server.send({});
    await soon(() => expect(server.clients.size).toBe(0));
    await soon(async () => expect(await attemptsAt('stock')).toBe(3));
  });
});

describe.concurrent('a script', () => {
  const WAITS = "process.stdin.resume().on('end', () => console.log('done'));";

  it('exits by itself while connected with an order in force, and says goodbye', async ({
    onTestFinished,
  }) => {
    const server = await startOpampServer();
    onTestFinished(server.close);
    const app = launch({ files: { 'app.cjs': WAITS }, env: { STORMGAUGE_CONTROL_URL: server.url } });
    await soon(() => expect(server.report()).toBeDefined());
    server.offer([{ id: 'a', action: 'protect', dependencies: ['db'], remainingMs: 3_600_000 }]);
    await soon(() => expect(server.status().status).toBe(1));
    app.child.stdin.end();
    expect(await app.exited).toEqual({ code: 0, signal: null });
    await soon(() => expect(server.received.at(-1).agentDisconnect).toEqual({}));
  });

  it('exits by itself while the collector does not answer', async ({ onTestFinished }) => {
    const server = await startDependency(() => 'hang');
    onTestFinished(server.close);
    const app = launch({ files: { 'app.cjs': WAITS }, env: { STORMGAUGE_CONTROL_URL: server.url } });
    await soon(() => expect(server.requests).toHaveLength(1));
    app.child.stdin.end();
    expect(await app.exited).toEqual({ code: 0, signal: null });
    expect(app.warnings()).toEqual([]);
  });

  it('runs with one warning when the address is no URL', async () => {
    const app = launch({ files: { 'app.cjs': '' }, env: { STORMGAUGE_CONTROL_URL: 'collector:4318' } });
    expect(await app.exited).toEqual({ code: 0, signal: null });
    expect(app.warnings()).toEqual([expect.stringContaining('STORMGAUGE_CONTROL_URL is not a URL')]);
  });

  it('with an SDK of its own is known by its name there, and gets no span for the connection', async ({
    onTestFinished,
  }) => {
    const server = await startOpampServer();
    onTestFinished(server.close);
    const code = `
      const { NodeSDK, resources } = require('@opentelemetry/sdk-node');
      const { HttpInstrumentation } = require('@opentelemetry/instrumentation-http');
      const nothing = async () => {};
      new NodeSDK({
        autoDetectResources: false,
        resource: resources.resourceFromAttributes({ 'service.name': 'named-in-code' }),
        instrumentations: [new HttpInstrumentation()],
        spanProcessors: [{ onStart: () => console.log('span'), onEnd() {}, forceFlush: nothing, shutdown: nothing }],
      }).start();
      require('node:http');
      ${WAITS}`;
    const app = launch({
      files: { 'app.cjs': code },
      env: { STORMGAUGE_CONTROL_URL: server.url, OTEL_METRICS_EXPORTER: 'none', OTEL_LOGS_EXPORTER: 'none' },
    });
    await soon(() => expect(server.report()).toBeDefined());
    app.child.stdin.end();
    await app.exited;
    expect(server.received[0].agentDescription.identifyingAttributes[0].value.stringValue).toBe(
      'named-in-code',
    );
    expect(app.output.stdout).toBe('done\n');
  });
});

it.concurrent.for([
  ['seconds', () => '2'],
  ['a date', () => new Date(Date.now() + 3000).toUTCString()],
])('does not come back before a Retry-After in %s', async ([, retryAfter], { onTestFinished }) => {
  const askedAtMs = [];
  const overloaded = createServer((_, response) => {
    askedAtMs.push(performance.now());
    response.writeHead(503, { 'retry-after': retryAfter() }).end();
  });
  await once(overloaded.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void overloaded.close());
  const app = await startService({
    env: { STORMGAUGE_CONTROL_URL: `http://127.0.0.1:${overloaded.address().port}` },
  });
  onTestFinished(() => app.stop());
  await soon(() => expect(askedAtMs.length).toBeGreaterThan(1));
  expect(askedAtMs[1] - askedAtMs[0]).toBeGreaterThan(1900);
});
