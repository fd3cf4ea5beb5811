// Holding, through the real clients. The policy's own decisions are tested on a fake clock, in test/policy.
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { PATIENCE, startService } from '../../support/agent-process.js';
import { dependenciesClosedBy, startSpanSink } from '../../support/mock-dependency.js';
import { plantFault } from '../../support/planted-fault.js';
import { grpcServer } from './clients/servers.js';

/** Each sends one request. `timeoutMs` is the client's own kind of timeout. */
const PRELUDE = `
const grpc = require('@grpc/grpc-js');
const { STOCK, BUILT_IN_RETRIES } = require(${JSON.stringify(join(__dirname, 'clients/stock-service.cjs'))});
const Stock = grpc.makeGenericClientConstructor(STOCK);
Object.assign(globalThis, { grpc, Stock });
globalThis.askStock = (port, options = {}, channel) => new Promise((done) =>
  new Stock('127.0.0.1:' + port, grpc.credentials.createInsecure(), channel && BUILT_IN_RETRIES).get({}, options, (error) => done(error?.code ?? 'ok')));
const [axios, got, undici, http] = ['axios', 'got', 'undici', 'node:http'].map((name) => require(name));
globalThis.clients = {
  fetch: (url, { signal, timeoutMs }) => fetch(url, { signal: signal ?? (timeoutMs && AbortSignal.timeout(timeoutMs)) }).then((response) => response.status),
  'node:http': (url, { signal, timeoutMs }) => new Promise((resolve, reject) => {
    const request = http.get(url, { signal, timeout: timeoutMs }, (response) => resolve(response.resume().statusCode));
    request.on('error', reject).on('timeout', () => timeoutMs && request.destroy(new Error('timeout')));
  }),
  axios: (url, { signal, timeoutMs }) => axios(url, { signal, timeout: timeoutMs, validateStatus: null }).then(({ status }) => status),
  got: (url, { signal, timeoutMs }) =>
    got.default(url, { signal, timeout: { request: timeoutMs }, retry: { limit: 0 }, throwHttpErrors: false }).then(({ statusCode }) => statusCode),
  undici: (url, { signal, timeoutMs }) => undici.request(url, { signal, headersTimeout: timeoutMs }).then(({ statusCode, body }) => body.dump().then(() => statusCode)),
};`;

/** The path picks the policy. Two failures open a breaker. */
const CONFIG = `
defaults: { breaker: { minimumAttempts: 2, open: 300ms }, hold: { max: 60s } }
dependencies:
  observed: { match: 127.0.0.1/observed, mode: observe, breaker: { open: 50s } }
  hasty: { match: 127.0.0.1/hasty, timeout: 300ms }`;
const STUCK = 'defaults: { breaker: { minimumAttempts: 2, open: 50s }, hold: { max: 60s } }';
const BRIEF = 'defaults: { breaker: { minimumAttempts: 2, open: 1s }, hold: { max: 1ms } }';

let sink;
let service;
let stuck;
let brief;
const dependency = dependenciesClosedBy(afterAll);

beforeAll(async () => {
  sink = await startSpanSink();
  const traced = { collector: sink.url, env: { OTEL_BSP_SCHEDULE_DELAY: '50' } };
  [service, stuck, brief] = await Promise.all(
    [CONFIG, STUCK, BRIEF].map((config) =>
      startService({ mode: 'protect', prelude: PRELUDE, config, ...traced }),
    ),
  );
});
afterAll(async () => {
  await Promise.all([service, stuck, brief].map((each) => each.stop()));
  sink.close();
});

const openBreaker = (app, url) =>
  app.handle(async (url) => {
    await Promise.all([fetch(url), fetch(url)]);
    throw new Error('failed');
  }, url);
const held = (app, db, outcome) => app.metric('held_total', { dependency: db.name, outcome });
const spanWith = (db, attribute) =>
  vi.waitUntil(
    () =>
      sink
        .spans()
        .find(
          ({ attributes }) => attributes['url.full']?.startsWith(`${db.url}/`) && attribute in attributes,
        ),
    PATIENCE,
  );

describe.each(['fetch', 'node:http', 'axios', 'got', 'undici'])('%s', (client) => {
  it('waits behind an open breaker, and is served when the dependency is back', async () => {
    const db = await dependency((_, index) => (index < 2 ? 503 : 200));
    const statuses = await service.run(
      async ({ client, url }) => {
        await Promise.all([fetch(url), fetch(url)]);
        return Promise.all([1, 2, 3, 4].map(() => clients[client](`${url}/?again`, {})));
      },
      { client, url: db.url },
    );
    expect(statuses).toEqual([200, 200, 200, 200]);
    const released = await held(service, db, 'released');
    expect(released).toBeGreaterThanOrEqual(3);
    expect(await service.metric('held_seconds_count', { dependency: db.name })).toBe(released);
    expect(await service.metric('attempts_total', { dependency: db.name })).toBe(6);
    const span = await spanWith(db, 'stormgauge.held_ms');
    expect(span.attributes).not.toHaveProperty(['stormgauge.denied']);
    // The span covers the wait, though it may begin a moment after it.
    expect((span.endTimeUnixNano - span.startTimeUnixNano) / 1e6).toBeGreaterThan(
      span.attributes['stormgauge.held_ms'] / 2,
    );
  });

  it.each(['signal', 'timeout'])('stops waiting on its own %s, and sends nothing', async (how) => {
    const db = await dependency(503);
    await openBreaker(stuck, db.url);
    const { error } = await stuck.handle(
      ({ client, url, how }) =>
        clients[client](url, how === 'signal' ? { signal: AbortSignal.timeout(50) } : { timeoutMs: 50 }),
      { client, url: db.url, how },
    );
    expect(`${error.name} ${error.message}`).toMatch(/abort|cancel|timeout/i);
    expect([db.requests.length, await held(stuck, db, 'abandoned')]).toEqual([2, 1]);
    expect((await spanWith(db, 'stormgauge.held_ms')).attributes['stormgauge.denied']).toBe('breaker-open');
  });
});

describe.each(['fetch', 'undici'])('a held %s request', (client) => {
  it('is sent as it was when the application made it', async () => {
    const db = await dependency((_, index) => (index < 2 ? 503 : 200));
    await service.run(
      async ({ client, url }) => {
        await Promise.all([1, 2].map(() => fetch(url)));
        const [address, headers] = [new URL(`${url}/?page=1`), { 'x-page': '1' }];
        const send = client === 'fetch' ? fetch : require('undici').request;
        const answer = send(address, { headers });
        address.search = 'page=2';
        headers['x-page'] = '2';
        await answer;
      },
      { client, url: db.url },
    );
    const { url, headers } = db.requests[2];
    expect([url, headers['x-page']]).toEqual(['/?page=1', '1']);
    expect(await held(service, db, 'released')).toBe(1);
  });
});

it('a held undici request fails with its body, and does not crash the process', async () => {
  const db = await dependency(503);
  const message = await stuck.run(async (url) => {
    await Promise.all([1, 2].map(() => fetch(url)));
    const body = require('node:fs').createReadStream('no such file');
    return require('undici')
      .request(url, { method: 'GET', body })
      .catch((error) => error.code);
  }, db.url);
  expect([message, db.requests.length]).toEqual(['ENOENT', 2]);
});

it('sends what is held when its undici dispatcher closes', async () => {
  const db = await dependency((_, index) => (index < 2 ? 503 : 200));
  await openBreaker(stuck, db.url);
  const status = await stuck.run(async (url) => {
    const { Agent, interceptors, request } = require('undici');
    const dispatcher = new Agent().compose(interceptors.redirect());
    const [{ statusCode }] = await Promise.all([request(url, { dispatcher }), dispatcher.close()]);
    return statusCode;
  }, db.url);
  expect(status).toBe(200);
});

describe('gRPC', () => {
  async function failingStock(app) {
    const stock = Object.assign(await grpcServer(), { failing: true, failed: 0 });
    onTestFinished(() => stock.close());
    await app.handle(
      async (port) => Promise.reject(await Promise.all([askStock(port), askStock(port)])),
      stock.port,
    );
    return Object.assign(stock, { name: `127.0.0.1:${stock.port}` });
  }

  it('waits behind an open breaker, and is served when the dependency is back', async () => {
    const stock = await failingStock(service);
    stock.failing = false;
    expect(await service.run((port) => Promise.all([1, 2, 3].map(() => askStock(port))), stock.port)).toEqual(
      ['ok', 'ok', 'ok'],
    );
    expect(await held(service, stock, 'released')).toBeGreaterThanOrEqual(2);
  });

  it('stops waiting at its own deadline', async () => {
    const stock = await failingStock(stuck);
    expect(await stuck.run((port) => askStock(port, { deadline: Date.now() + 200 }), stock.port)).toBe(4);
    expect([stock.failed, await held(stuck, stock, 'abandoned')]).toEqual([2, 1]);
  });

  it('sends a held read when its client closes, and then closes it', async () => {
    const stock = await failingStock(stuck);
    stock.failing = false;
    const closeWhileHeld = async (port) => {
      const client = new Stock(`127.0.0.1:${port}`, grpc.credentials.createInsecure());
      const answer = new Promise((done) => client.get({}, { deadline: Date.now() + 5000 }, done));
      client.close();
      const error = await answer;
      await sleep(1);
      return [error?.code ?? 'ok', grpc.connectivityState[client.getChannel().getConnectivityState()]];
    };
    expect(await stuck.run(closeWhileHeld, stock.port)).toEqual(['ok', 'SHUTDOWN']);
    expect(await held(stuck, stock, 'released')).toBe(1);
  });

  it('holds a built-in retry', async () => {
    const stock = Object.assign(await grpcServer(), { failing: true, failed: 0 });
    onTestFinished(() => stock.close());
    const answer = service.run((port) => askStock(port, {}, true), stock.port);
    await vi.waitUntil(() => stock.failed >= 2, { ...PATIENCE, interval: 2 });
    stock.failing = false;
    expect(await answer).toBe('ok');
    expect(await held(service, { name: `127.0.0.1:${stock.port}` }, 'released')).toBeGreaterThan(0);
  });
});

it('stops holding a retry when the caller leaves', async () => {
  const db = await dependency(503);
  const handler = async (url) => {
    await Promise.all([fetch(url), fetch(url)]);
    const { headers } = await fetch(url, console.log('asked'));
    console.log('ended', headers.get('stormgauge-denied'));
  };
  const caller = new AbortController();
  stuck.handle(handler, db.url, { signal: caller.signal }).catch(() => {});
  await stuck.printed(/(asked)/);
  caller.abort();
  expect(await stuck.printed(/ended (\S+)/)).toBe('caller-left');
  expect([db.requests.length, await held(stuck, db, 'abandoned')]).toEqual([2, 1]);
});

it('sends what it holds when the engine fails', async () => {
  const db = await dependency((_, index) => (index < 2 ? 503 : 200));
  await openBreaker(stuck, db.url);
  const engine = join(__dirname, '../../../dist/policy/call.js');
  const answer = stuck.run((url) => clients.fetch(url, {}).finally(() => uproot()), db.url);
  await vi.waitUntil(() => stuck.metric('queued_calls', { dependency: db.name }), PATIENCE);
  expect(await stuck.run(plantFault, [engine, 'Call.prototype.decide'])).toBe('function');
  const status = await answer;
  expect([status, await stuck.metric('agent_faults_total', { hook: 'hold' })]).toEqual([200, 1]);
});

it('holds no call from a timer that is set inside a transaction', async () => {
  const db = await dependency(503);
  await openBreaker(stuck, db.url);
  const transactions = join(__dirname, '../../../dist/agent/transactions.js');
  await stuck.run(
    ({ url, transactions }) => {
      const inTransaction = async () => {
        const end = require(transactions).beginTransaction();
        return new Promise((resolve) => setTimeout(() => resolve(clients.fetch(url, {})))).finally(end);
      };
      // Once the request is over: with no scope, and then in a timer's.
      globalThis.later = sleep(200).then(async () => [
        await inTransaction(),
        await new Promise((resolve) => setTimeout(() => resolve(inTransaction()))),
      ]);
    },
    { url: db.url, transactions },
  );
  expect(await stuck.run(() => later)).toEqual([503, 503]);
});

it('holds nothing under observe, and counts what it would have', async () => {
  const db = await dependency(503);
  await openBreaker(service, `${db.url}/observed`);
  await service.run((url) => fetch(url), `${db.url}/observed`);
  expect([db.requests.length, await held(service, { name: 'observed' }, 'observed')]).toEqual([3, 1]);
  expect((await spanWith(db, 'stormgauge.would_hold')).attributes['stormgauge.would_hold']).toBe(
    'breaker-open',
  );
});

it.each([
  [
    'got',
    (url) =>
      require('got')
        .default(url, { retry: { limit: 30, calculateDelay: (next) => next.computedValue && 100 } })
        .then(() => 'ok'),
  ],
  [
    'a wrapper that retries only what fetch throws for a network failure',
    async (url) => {
      for (;;) {
        const result = await fetch(new Request(url)).catch((error) => error);
        if (result.ok) return 'ok';
        if (result instanceof Error && !require('is-network-error').default(result)) throw result;
        await sleep(100);
      }
    },
  ],
  [
    "undici's RetryAgent",
    (url) => {
      const { Agent, RetryAgent, request } = require('undici');
      const dispatcher = new RetryAgent(new Agent(), { maxRetries: 30, minTimeout: 100, maxTimeout: 100 });
      return request(url, { dispatcher }).then(() => 'ok');
    },
  ],
  [
    'the AWS SDK',
    (endpoint) => {
      const { DynamoDBClient, ListTablesCommand } = require('@aws-sdk/client-dynamodb');
      const credentials = { accessKeyId: 'test', secretAccessKey: 'test' };
      const client = new DynamoDBClient({ endpoint, region: 'eu-west-1', credentials, maxAttempts: 20 });
      return client.send(new ListTablesCommand({})).then(() => 'ok');
    },
  ],
])('a denial does not end the loop of %s', async (_, call) => {
  const db = await dependency((_request, index, response) => {
    response.writeHead(index < 2 ? 503 : 200).end('{}');
    return 'hang';
  });
  expect(await brief.run(call, db.url)).toBe('ok');
  expect(await brief.metric('denied_total', { dependency: db.name })).toBeGreaterThan(0);
});

it("takes neither its own stall nor the answers behind it for the dependency's timeouts", async () => {
  const db = await dependency(200);
  const statuses = await service.run(async (url) => {
    const during = Promise.all([1, 2, 3, 4].map(() => clients['node:http'](url, {})));
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 700);
    return during;
  }, `${db.url}/hasty`);
  expect(statuses).toEqual([200, 200, 200, 200]);
});

it("spares one tenant another's open breaker, wherever the request names the tenant", async () => {
  for (const place of ['path', 'query', 'header', 'body']) {
    const db = await dependency((request) =>
      JSON.stringify([request.url, request.headers['x-tenant'], `${request.body}`]).includes('t7')
        ? 500
        : 200,
    );
    const statuses = await stuck.run(
      async ({ url, place }) => {
        const send = (tenant, id) =>
          fetch(
            `${url}/${place === 'path' ? tenant : 'all'}/orders/${id}?${place === 'query' ? `for=${tenant}` : ''}`,
            {
              method: 'POST',
              headers: place === 'header' ? { 'x-tenant': tenant } : {},
              body: JSON.stringify({ id, tenant: place === 'body' ? tenant : undefined }),
            },
          ).then(({ status, headers }) => headers.get('stormgauge-denied') ?? status);
        await Promise.all([1, 2, 3, 4].map((id) => send('t7', id)));
        return [await send('t7', 5), await send('t8', 6)];
      },
      { url: db.url, place },
    );
    expect([place, ...statuses]).toEqual([place, 'breaker-open', 200]);
  }
});
