import { afterAll, beforeAll, it } from 'vitest';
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
  new Promise((done) => new Stock(host + ':' + port, grpc.credentials.createInsecure()).get('a', done)),
]).then(() => console.log('done'));
setInterval(() => {}, 1000);`;

const REQUIRED = `const undici = require('undici'), pg = require('pg'), Redis = require('ioredis'), grpc = require('@grpc/grpc-js');`;
const IMPORTED = `import undici from 'undici'; import * as pg from 'pg'; import Redis from 'ioredis'; import grpc from '@grpc/grpc-js';`;
const DYNAMIC = `const [undici, pg, { Redis }, grpc] = await Promise.all(
  ['undici', 'pg', 'ioredis', '@grpc/grpc-js'].map((name) => import(name)));`;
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
  expect([await app.metric('calls_total'), app.warnings()]).toEqual([4, []]);
});
