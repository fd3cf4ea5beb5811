import { afterAll, beforeAll, expect, it } from 'vitest';
import { launch } from '../support/agent-process.js';
import { startDependency } from '../support/mock-dependency.js';

// One failing call by each client is enough to show that its adapter is in place.
const CALLS = `
const port = Number(process.env.PORT);
const host = '127.0.0.1';
const Stock = grpc.makeGenericClientConstructor({
  get: { path: '/Stock/Get', requestSerialize: Buffer.from, responseDeserialize: String },
});
Promise.allSettled([
  undici.request('http://127.0.0.1:' + port),
  new pg.Pool({ host, port }).query('select 1'),
  new Redis(port, host, { retryStrategy: null }).on('error', () => {}).get('a'),
  mysql.createPool({ host, port, connectTimeout: 20 }).query('select 1'),
  postgres({ host, port, connect_timeout: 0.05 }).unsafe('select 1'),
  new mongodb.MongoClient('mongodb://' + host + ':' + port, { serverSelectionTimeoutMS: 20 }).connect(),
  new Promise((done) => new Stock(host + ':' + port, grpc.credentials.createInsecure()).get('a', done)),
]).then(() => console.log('done'));
setInterval(() => {}, 1000);`;

const REQUIRED = `const undici = require('undici'), pg = require('pg'), Redis = require('ioredis'), grpc = require('@grpc/grpc-js'),
  mysql = require('mysql2/promise'), mongodb = require('mongodb'), postgres = require('postgres').default;`;
const IMPORTED = `import undici from 'undici'; import * as pg from 'pg'; import Redis from 'ioredis'; import grpc from '@grpc/grpc-js';
  import mysql from 'mysql2/promise'; import * as mongodb from 'mongodb'; import postgres from 'postgres';`;
const DYNAMIC = `const [undici, pg, { Redis }, grpc, mysql, mongodb, { default: postgres }] = await Promise.all(
  ['undici', 'pg', 'ioredis', '@grpc/grpc-js', 'mysql2/promise', 'mongodb', 'postgres'].map((name) => import(name)));`;
const CLIENT = `module.exports = class { connect() {} query() {} end() {} };
  module.exports.query = module.exports.prototype.query;`;
const AGENT = ['--import', 'stormgauge/register'];

let server;
beforeAll(async () => {
  server = await startDependency('reset');
});
afterAll(() => server.close());

it.concurrent.for([
  ['imported dynamically', { 'app.mjs': DYNAMIC + CALLS }, AGENT],
  ['imported under tsx', { 'app.mts': IMPORTED + CALLS }, ['--import', 'tsx', ...AGENT]],
  [
    'loaded before the agent',
    { 'app.cjs': REQUIRED + CALLS, 'early.cjs': REQUIRED },
    ['--require', './early.cjs', ...AGENT],
  ],
])('reaches packages %s, with tracing off', async ([, files, flags], { expect, onTestFinished }) => {
  const app = launch({ files, flags, env: { PORT: new URL(server.url).port } });
  onTestFinished(app.stop);
  await app.printed(/done/);
  expect([await app.metric('calls_total'), app.warnings()]).toEqual([7, []]);
});

it('leaves alone, and reports, a version outside the range and an adapter that is switched off', async ({
  expect,
}) => {
  const app = `const untouched = (file) => require(file).prototype.query === require(file).query;
    require('./old/node_modules/pg/lib/client.js');
    require('mysql2');
    require('ioredis');
    const { adapterReports } = require('./node_modules/stormgauge/dist/agent/package-hook.js');
    console.log(JSON.stringify([untouched('./old/node_modules/pg/lib/client.js'), adapterReports()]));`;
  const { exited, output, warnings } = launch({
    files: {
      'app.cjs': app,
      'old/node_modules/pg/package.json': '{ "version": "7.18.2" }',
      'old/node_modules/pg/lib/client.js': CLIENT,
    },
    env: { STORMGAUGE_DISABLE: ' MySQL2 ,postgres,pgg' },
  });
  await exited;
  expect(JSON.parse(output.stdout)).toMatchObject([
    true,
    [
      { adapter: 'pg', version: '7.18.2', state: 'unsupported' },
      { adapter: 'mysql2', state: 'disabled' },
      { adapter: 'ioredis', state: 'patched' },
    ],
  ]);
  expect(warnings()).toEqual([
    expect.stringContaining('"pgg", for which there is no adapter'),
    expect.stringContaining('pg 7.18.2 is left alone'),
  ]);
});

it("patches a bundled file's exports once, if its version fits", async ({ expect }) => {
  const app = `const { patchBundled } = globalThis[Symbol.for('stormgauge.agent')];
    const Client = require('./client.cjs');
    const queries = ['9.0.0-beta.1', '8.11.0', '8.11.0'].map((version) => {
      patchBundled('pg/lib/client.js', version, Client);
      return Client.prototype.query;
    });
    console.log(queries[0] === Client.query, queries[1] === Client.query, queries[2] === queries[1]);`;
  const { exited, output } = launch({ files: { 'app.cjs': app, 'client.cjs': CLIENT } });
  await exited;
  expect(output.stdout).toBe('true false true\n');
});

it.for([
  [{ postgres: '^3' }, [expect.stringContaining('postgres 3.4.7 is left alone')]],
  [{ prisma: '^7' }, []],
])(
  'reports an old ES module only if the application itself depends on it: %j',
  async ([dependencies, expected], { expect }) => {
    const { exited, warnings } = launch({
      files: {
        'app/app.mjs': '',
        'app/package.json': `\ufeff${JSON.stringify({ dependencies })}`,
        'app/node_modules/postgres/package.json': '{ "version": "3.4.7" }',
      },
    });
    await exited;
    expect(warnings()).toEqual(expected);
  },
);

it('loads no ES module ahead of a dd-trace that is yet to start, and patches it at the first call', async ({
  expect,
}) => {
  const app = `const isLoaded = Object.keys(require.cache).some((file) => /node_modules.postgres/.test(file));
    const { adapterReports } = require('../node_modules/stormgauge/dist/agent/package-hook.js');
    fetch(process.env.URL).catch(() => {});
    setInterval(() => adapterReports().some(({ adapter }) => adapter === 'postgres') && process.exit(isLoaded ? 1 : 0), 10);`;
  const { exited } = launch({
    files: { 'app/app.cjs': app, 'app/node_modules/dd-trace/package.json': '{}' },
    env: { URL: server.url },
  });
  expect((await exited).code).toBe(0);
});

it("loads an adapter's code only with its package", async ({ expect }) => {
  const app = `const loaded = () => Object.keys(require.cache).filter((file) => /agent.(outbound.(grpc|pg|mysql2|mongodb|ioredis|node-redis)|queues)/.test(file) && !/(manifest|find).js$/.test(file));
    const before = loaded().length;
    require('mysql2');
    console.log(before, loaded().every((file) => file.includes('mysql2')) && loaded().length > 0);`;
  const { exited, output } = launch({ files: { 'app.cjs': app } });
  await exited;
  expect(output.stdout).toBe('0 true\n');
});
