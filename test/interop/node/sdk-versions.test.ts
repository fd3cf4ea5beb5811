// The agent beside the oldest and the newest OpenTelemetry SDK and instrumentations that we claim.
import { afterAll, beforeAll, describe, it, vi } from 'vitest';
import { launch, PATIENCE } from '../../support/agent-process.js';
import { startDependency, startSpanSink } from '../../support/mock-dependency.js';
import { postgresProgram, startPostgres } from '../../support/postgres.js';
import { redisProgram, startRedis } from '../../support/redis.js';
import { findNode26, installed } from './project.js';

const INSTRUMENTATIONS = { http: 'Http', undici: 'Undici', pg: 'Pg', ioredis: 'IORedis', grpc: 'Grpc' };

function sdkSource(syntax, ours) {
  const load = (name, from) =>
    syntax === 'mjs' ? `import { ${name} } from '${from}';` : `const { ${name} } = require('${from}');`;
  const names = Object.values(INSTRUMENTATIONS).map((name) => `${name}Instrumentation`);
  return [
    load('NodeSDK', '@opentelemetry/sdk-node'),
    load('StormgaugeInstrumentation', 'stormgauge'),
    ...Object.keys(INSTRUMENTATIONS).map((each, at) =>
      load(names[at], `@opentelemetry/instrumentation-${each}`),
    ),
    `new NodeSDK({ instrumentations: [${[...names, ...ours].map((name) => `new ${name}()`)}] }).start();`,
  ].join('\n');
}

const APP = `
const http = require('node:http');
const grpc = require('@grpc/grpc-js');
const { DB, POSTGRES, REDIS } = process.env;
const STOCK = { get: { path: '/Stock/Get', requestSerialize: Buffer.from, requestDeserialize: String, responseSerialize: Buffer.from, responseDeserialize: String } };
const stock = new grpc.Server();
stock.addService(STOCK, { get: (call, answer) => answer(null, 'ok') });
stock.bindAsync('127.0.0.1:0', grpc.ServerCredentials.createInsecure(), async (_, port) => {
  const client = new (grpc.makeGenericClientConstructor(STOCK))('127.0.0.1:' + port, grpc.credentials.createInsecure());
  const pg = new (require('pg').Client)(POSTGRES);
  const redis = new (require('ioredis'))(REDIS);
  await Promise.all([pg.connect(), redis.ping()]);
  const server = http.createServer(async (request, response) => {
    await (await fetch(DB + '/fetch')).text();
    await new Promise((done) => http.get(DB + '/http', (answer) => answer.resume().on('end', done)));
    await pg.query('select 1');
    await redis.get('a');
    await new Promise((done) => client.get('a', done));
    response.end();
  });
  server.listen(0, '127.0.0.1', () => console.log('listening', server.address().port));
});`;

const AGENT = ['--import', 'stormgauge/register'];
const SET_UPS = [
  ['required before the agent', 'cjs', (sdk) => [...sdk, ...AGENT], []],
  ['imported after the agent', 'mjs', (sdk) => [...AGENT, ...sdk], []],
  ['with the agent in its list', 'mjs', (sdk) => sdk, ['StormgaugeInstrumentation']],
];
const SERVER = 2;
const CLIENT = 3;

for (const [version, node] of [
  ['oldest', process.execPath],
  ['newest', findNode26()],
])
  describe.skipIf(!node || !postgresProgram || !redisProgram).concurrent(`the ${version} SDK`, () => {
    let project, db, postgres, redis;
    beforeAll(async () => {
      project = await installed(`sdk-${version}`);
      [db, postgres, redis] = await Promise.all([startDependency(200), startPostgres(), startRedis()]);
    });
    afterAll(() => Promise.all([db, postgres, redis].map((server) => server?.close())));

    it.for(SET_UPS)('%s: each call has one span, with our attributes', async (setUp, test) => {
      const [, syntax, flagsWith, ours] = setUp;
      const sink = await startSpanSink();
      const app = launch({
        project,
        node,
        files: { 'app.cjs': APP, [`sdk.${syntax}`]: sdkSource(syntax, ours) },
        flags: flagsWith(['--import', `./sdk.${syntax}`]),
        collector: sink.url,
        env: {
          DB: db.url,
          POSTGRES: postgres.url,
          REDIS: redis.url,
          OTEL_TRACES_EXPORTER: 'otlp',
          OTEL_METRICS_EXPORTER: 'none',
          OTEL_LOGS_EXPORTER: 'none',
          OTEL_BSP_SCHEDULE_DELAY: '50',
        },
      });
      test.onTestFinished(() => app.stop().then(sink.close));
      const traceId = 'ab'.repeat(16);
      const headers = { traceparent: `00-${traceId}-${'cd'.repeat(8)}-01` };
      await fetch(`http://127.0.0.1:${await app.printed(/listening (\d+)/)}`, { headers });

      const spansOf = (kind) => sink.spans().filter((span) => span.traceId === traceId && span.kind === kind);
      const libraryOf = ({ scope }) => scope.replace('@opentelemetry/instrumentation-', '');
      // The request's own span ends last.
      await vi.waitFor(() => test.expect(spansOf(SERVER).map(libraryOf)).toContain('http'), PATIENCE);
      test.expect(spansOf(SERVER).map(libraryOf).sort()).toEqual(['grpc', 'http']);
      test
        .expect(
          spansOf(CLIENT)
            .map((span) => [libraryOf(span), Number(span.attributes['stormgauge.attempt'])])
            .sort(),
        )
        .toEqual(
          Object.keys(INSTRUMENTATIONS)
            .sort()
            .map((name) => [name, 1]),
        );
      test.expect(app.warnings()).toEqual([]);
    });
  });
