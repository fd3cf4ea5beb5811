// What every database driver must show, against its real server.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { MongoClient } from 'mongodb';
import mysql from 'mysql2/promise';
import pg from 'pg';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { PATIENCE, startService } from '../../../support/agent-process.js';
import { mariadbProgram, startMariadb } from '../../../support/mariadb.js';
import { startDependency, startSpanSink } from '../../../support/mock-dependency.js';
import { mongodbProgram, startMongodb } from '../../../support/mongodb.js';
import { postgresProgram, startPostgres } from '../../../support/postgres.js';
import { redisProgram, startRedis } from '../../../support/redis.js';
import { postgresTap as startTap } from '../clients/servers.js';
import features from './features.cjs';

const SERVERS = {
  postgresql: postgresProgram && preparedPostgres,
  mysql: mariadbProgram && preparedMariadb,
  mongodb: mongodbProgram && preparedMongodb,
  redis: redisProgram && startRedis,
};
const DRIVERS = [
  { name: 'pg', system: 'postgresql', isOrdered: true, stock: 'pg' },
  { name: 'postgres.js', system: 'postgresql' },
  { name: 'mysql2 pool', system: 'mysql', stock: 'mysql2' },
  { name: 'mysql2 connection', system: 'mysql', isOrdered: true, stock: 'mysql2' },
  { name: 'mongodb', system: 'mongodb', stock: 'mongodb' },
  { name: 'ioredis', system: 'redis', isOrdered: true, stock: 'ioredis' },
  { name: 'node-redis', system: 'redis', isOrdered: true, stock: 'redis' },
  { name: 'node-redis 4', system: 'redis', isOrdered: true },
];
// It stays open, however many statements succeed inside a transaction.
const BREAKER = { successesToClose: 2, minimumAttempts: 2, failureRate: '20%', open: '60s', perRoute: false };
const POLICIES = {
  single: { retry: { limit: 1 } },
  broken: { breaker: BREAKER, hold: 'off' },
  impatient: { breaker: BREAKER, hold: { max: '60s' } },
  holding: { breaker: BREAKER, hold: { max: '60s' } },
};

const PRELUDE = `
globalThis.drivers = require('./drivers.cjs');
globalThis.told = (promise) => promise.then(() => 'ok', (error) => error.code === 'ERR_STORMGAUGE_DENIED' ? error.reason : 'error');
`;
const STOCK_SDK = `new (require('@opentelemetry/sdk-node').NodeSDK)({
  instrumentations: ['pg', 'mysql2', 'mongodb', 'ioredis', 'redis'].map((name) => {
    const exports = require('@opentelemetry/instrumentation-' + name);
    return new exports[Object.keys(exports).find((key) => key.endsWith('Instrumentation'))]();
  }),
}).start();`;

async function preparedPostgres() {
  const server = await startPostgres();
  const client = new pg.Client(server.url);
  await client.connect();
  await client.query(`create table notes (value text);
    create function fail(text) returns int language plpgsql as $$ begin raise using errcode = '53300'; end $$`);
  await client.end();
  return server;
}

async function preparedMariadb() {
  const server = await startMariadb();
  const connection = await mysql.createConnection({ host: server.host, port: server.port });
  await connection.query('create table shop.notes (value text)');
  await connection.end();
  return server;
}

async function preparedMongodb() {
  const server = await startMongodb();
  const client = new MongoClient(`mongodb://${server.host}:${server.port}`);
  const data = { failCommands: ['distinct'], errorCode: 1 };
  await client.db('admin').command({ configureFailPoint: 'failCommand', mode: 'alwaysOn', data });
  await client.db('shop').createCollection('notes');
  await client.close();
  return server;
}

const servers = {};
const taps = {};
let deadService;
let sink;
let service;
let stockService;

beforeAll(async () => {
  [sink, deadService] = await Promise.all([startSpanSink(), startDependency(503)]);
  await Promise.all(
    Object.entries(SERVERS).map(async ([system, start]) => {
      if (start) servers[system] = await start();
    }),
  );
  const dependencies = {};
  for (const [index, { name }] of DRIVERS.entries())
    dependencies[`${name} dead`] = { match: `${deadService.name}/${index}`, ...POLICIES.holding };
  for (const { name, system } of DRIVERS.filter(({ system }) => servers[system]))
    for (const [policy, settings] of Object.entries(POLICIES)) {
      const tap = await startTap(servers[system]);
      taps[`${name} ${policy}`] = tap;
      dependencies[`${name} ${policy}`] = { match: `127.0.0.1:${tap.port}`, ...settings };
    }
  const options = {
    files: Object.fromEntries(
      ['drivers.cjs', 'features.cjs'].map((name) => [name, readFileSync(join(__dirname, name), 'utf8')]),
    ),
    config: JSON.stringify({ mode: 'protect', dependencies }),
    collector: sink.url,
    env: { OTEL_BSP_SCHEDULE_DELAY: '50' },
  };
  [service, stockService] = await Promise.all(
    [PRELUDE, STOCK_SDK + PRELUDE].map((prelude) => startService({ prelude, ...options })),
  );
});

afterAll(async () => {
  await Promise.all([service.stop(), stockService.stop()]);
  await Promise.all(
    [sink, deadService, ...Object.values(taps), ...Object.values(servers)].map((each) => each.close()),
  );
});

/** Runs the handler in a trace of its own, and gives its value with the trace's client spans. */
async function traced(app, handler, input) {
  const traceId = crypto.randomUUID().replaceAll('-', '');
  const value = await app.run(handler, input, {
    headers: { traceparent: `00-${traceId}-b7ad6b7169203331-01` },
  });
  const spans = () => sink.spans().filter((span) => span.traceId === traceId);
  await vi.waitUntil(() => spans().some(({ kind }) => kind === 2), PATIENCE);
  return { value, spans: spans().filter(({ kind }) => kind === 3) };
}

async function open(app, name, port) {
  await app.run(
    async ([name, port]) => {
      globalThis.db = await drivers[name](port);
      await db.read('warm');
    },
    [name, port],
  );
}

async function breakOpen(dependency, fail = () => told(db.fail('x')), input = undefined) {
  while ((await service.metric('breaker_state', { dependency })) !== 2) await service.run(fail, input);
}

const sixCalls = async () => {
  const results = [];
  for (const call of ['read a', 'wrong a', 'wrong a', 'fail a', 'fail b', 'fail a']) {
    const [method, value] = call.split(' ');
    results.push(await told(db[method](`secret-${value}`)));
  }
  return results;
};
const SIX_RESULTS = ['ok', 'error', 'error', 'error', 'error', 'retry-limit'];

describe.for(DRIVERS)('$name', ({ name, system, stock, isOrdered }) => {
  const test = it.skipIf(!SERVERS[system]);

  test("takes a repeat for a retry only after the server's own failure, with the same values", async () => {
    const tap = taps[`${name} single`];
    await open(service, name, tap.port);
    const { value, spans } = await traced(service, sixCalls);
    expect(value).toEqual(SIX_RESULTS);
    expect(
      spans.map(({ attributes, status }) => [Number(attributes['stormgauge.attempt']), status.code ?? 0]),
    ).toEqual([[1, 0], ...Array(4).fill([1, 2]), [2, 2]]);
    expect(spans[0].attributes).toMatchObject({ 'db.system.name': system, 'server.port': tap.port });
    expect(JSON.stringify(spans)).not.toContain('secret');
    expect(service.warnings()).toEqual([]);
  });

  test('with the breaker open, denies a call but lets a transaction finish', async () => {
    await open(service, name, taps[`${name} broken`].port);
    await breakOpen(`${name} broken`);
    const results = await service.run(async () => [
      await told(db.read('a')),
      await told(db.transaction(() => {})),
    ]);
    expect(results).toEqual(['breaker-open', 'ok']);
  });

  test('holds no call to another dependency while a transaction is open, and holds them again afterwards', async () => {
    await open(service, name, taps[`${name} single`].port);
    const url = `${deadService.url}/${DRIVERS.findIndex((each) => each.name === name)}`;
    await breakOpen(`${name} dead`, (url) => fetch(url).then((response) => response.text()), url);
    const results = await service.run(async (url) => {
      const call = (waitMs) =>
        fetch(url, { signal: AbortSignal.timeout(waitMs) }).then(
          (response) => response.status,
          (error) => (error.name === 'TimeoutError' ? 'held' : error.reason),
        );
      const results = [];
      await db.transaction(async () => results.push(await call(10_000)));
      return [...results, await call(30)];
    }, url);
    expect(results).toEqual([503, 'held']);
  });

  if (isOrdered)
    test('sends held commands, in order, ahead of one that must go', async () => {
      const tap = taps[`${name} holding`];
      await open(service, name, tap.port);
      await breakOpen(`${name} holding`);
      await service.run(() => {
        globalThis.writes = Promise.all(['first', 'second'].map((value) => told(db.write(value))));
        return sleep(30);
      });
      expect(tap.received.join()).not.toMatch(/first|second/);
      expect(await service.run(() => db.transaction(() => {}).then(() => writes))).toEqual(['ok', 'ok']);
      expect(tap.received.join().match(/first|second|before/g)).toEqual(['first', 'second', 'before']);
    });

  if (stock)
    test("makes no second span beside the application's own instrumentation", async () => {
      await open(stockService, name, taps[`${name} single`].port);
      const { value, spans } = await traced(stockService, sixCalls);
      expect(value).toEqual(SIX_RESULTS);
      const attempts = spans.map(({ attributes }) => Number(attributes['stormgauge.attempt']));
      expect(attempts.sort()).toEqual([1, 1, 1, 1, 1, 2]);
      expect(
        spans.filter(({ attributes }) => !attributes['stormgauge.denied']).map(({ scope }) => scope),
      ).toEqual(Array(5).fill(`@opentelemetry/instrumentation-${stock}`));
    });
});

it.for([
  [
    'mongodb',
    'mongodb',
    () =>
      db.client
        .db('shop')
        .collection('notes')
        .findOne({ value: 'late' }, { signal: AbortSignal.timeout(20) }),
  ],
  ['node-redis', 'redis', () => db.client.withAbortSignal(AbortSignal.timeout(20)).set('note', 'late')],
  ['postgres.js', 'postgresql', () => db.write('late').signal(AbortSignal.timeout(20))],
  ['mysql2 pool', 'mysql', () => db.run({ sql: "select 'late'", timeout: 20 })],
])(
  "ends a hold at the application's own signal or timeout, and sends nothing, with %s",
  async ([name, system, call], { skip }) => {
    skip(!SERVERS[system]);
    const dependency = `${name} impatient`;
    await open(service, name, taps[dependency].port);
    await breakOpen(dependency);
    expect(await service.run(`() => told((${call})())`)).toBe('error');
    expect(await service.metric('held_total', { dependency, outcome: 'abandoned' })).toBe(1);
    expect(taps[dependency].received.join()).not.toMatch(/\blate\b/);
  },
);

it.for(Object.keys(features))(
  'changes nothing that the less usual uses of a %s driver show',
  async (system, { skip }) => {
    skip(!SERVERS[system]);
    const { port } = servers[system];
    const bare = JSON.parse(JSON.stringify(await features[system](port)));
    const use = ([system, port]) => require('./features.cjs')[system](port);
    expect(await service.run(use, [system, port])).toEqual(bare);
    expect(service.warnings()).toEqual([]);
  },
);

describe.skipIf(!mongodbProgram)("MongoDB's own retry", () => {
  const failOnce = async ([port, command]) => {
    const { client, read, write } = await drivers.mongodb(port);
    const data = { failCommands: [command], errorCode: 262, errorLabels: ['RetryableWriteError'] };
    await client.db('admin').command({ configureFailPoint: 'failCommand', mode: { times: 1 }, data });
    return told(command === 'find' ? read('a') : write('a'));
  };

  it.for([
    ['find', 'retry-limit'],
    ['insert', 'ok'],
  ])('of %s is a second attempt, which a limit of one ends with %s', async ([command, result]) => {
    const { value, spans } = await traced(service, failOnce, [taps['mongodb single'].port, command]);
    const attempts = spans
      .filter(({ name }) => name === `${command} notes`)
      .map(({ attributes }) => attributes);
    expect(value).toBe(result);
    expect(attempts).toMatchObject([
      { 'stormgauge.attempt': 1, 'error.type': '262' },
      { 'stormgauge.attempt': 2 },
    ]);
  });
});

it.for([
  ['mysql2 connection', (port) => drivers['mysql2 connection'](port)],
  ['mysql2 pool', (port) => drivers['mysql2 pool'](port)],
  ['postgres.js', async (port) => (await drivers['postgres.js'](port)).read('a')],
  ['a postgres.js transaction', async (port) => (await drivers['postgres.js'](port)).transaction(() => {})],
  [
    'mongodb',
    (port) =>
      require('mongodb').MongoClient.connect(`mongodb://127.0.0.1:${port}?serverSelectionTimeoutMS=50`),
  ],
])('sees a server that is down, and the retry, with %s', async ([, connect]) => {
  const twice = `async (port) => [await told((${connect})(port)), await told((${connect})(port))]`;
  const stopped = await startDependency();
  stopped.close();
  const { value, spans } = await traced(service, twice, Number(new URL(stopped.url).port));
  expect(value).toEqual(['error', 'error']);
  expect(spans.map(({ attributes, status }) => [attributes['stormgauge.attempt'], status.code])).toEqual([
    [1, 2],
    [2, 2],
  ]);
});
