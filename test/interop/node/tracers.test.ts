// The agent, with STORMGAUGE_COLLECTOR_URL, beside the real Datadog, Sentry and OpenTelemetry tracers.
// Each sends to a mock on loopback, and has its own telemetry and remote configuration switched off.
import { gunzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, it, vi } from 'vitest';
import { launch, PATIENCE } from '../../support/agent-process.js';
import { startDependency, startSpanSink } from '../../support/mock-dependency.js';
import { redisProgram, startRedis } from '../../support/redis.js';
import { findNode26, installed } from './project.js';

// The Redis command ends before any request shows the other tracer's ids.
const APP = `
const http = require('node:http');
const { request } = require('undici');
const redis = new (require('ioredis'))(process.env.REDIS);
const { DB } = process.env;
const server = http.createServer(async (_, response) => {
  await redis.get('a');
  for (let attempt = 0; attempt < 2; attempt++) {
    await (await fetch(DB + '/fetch')).text();
    await new Promise((done) => http.get(DB + '/http', (answer) => answer.resume().on('end', done)));
    await (await request(DB + '/undici')).body.text();
  }
  globalThis.tellSentry?.();
  response.writeHead(500).end();
});
server.listen(0, '127.0.0.1', () => redis.once('ready', () => console.log('listening', server.address().port)));`;

const fromTraceparent = ({ traceparent }) => traceparent.split('-').slice(1, 3);
const hex = (decimal) => BigInt(decimal).toString(16).padStart(16, '0');

const sentry = (project, options) => ({
  project,
  source: `const Sentry = require('@sentry/node');
    Sentry.init({ dsn: process.env.DSN, sendClientReports: false, ...${JSON.stringify(options)} });
    globalThis.tellSentry = () => Sentry.captureException(new Error('down'));`,
  env: (url) => ({ DSN: `${url.replace('//', '//key@')}/1` }),
  idsIn: (headers) => headers['sentry-trace'].split('-').slice(0, 2),
  writesTraceparent: options.propagateTraceparent,
});
const openTelemetry = (sampler) => ({
  project: 'tracers',
  source: `require('@opentelemetry/auto-instrumentations-node/register');`,
  env: (url) => ({
    OTEL_TRACES_EXPORTER: 'otlp',
    OTEL_EXPORTER_OTLP_ENDPOINT: url,
    OTEL_TRACES_SAMPLER: sampler,
    OTEL_METRICS_EXPORTER: 'none',
    OTEL_LOGS_EXPORTER: 'none',
  }),
  idsIn: fromTraceparent,
  writesTraceparent: true,
  uploads: sampler !== 'always_off',
});
const TRACING = { tracesSampleRate: 1, propagateTraceparent: true };
const TRACERS = {
  'dd-trace': {
    project: 'tracers',
    source: `require('dd-trace').init({ flushInterval: 50 });`,
    env: (url) => ({
      // dd-trace reads this too, and `none` would switch it off.
      OTEL_TRACES_EXPORTER: undefined,
      DD_TRACE_AGENT_URL: url,
      DD_DOGSTATSD_HOST: '127.0.0.1',
      DD_DOGSTATSD_PORT: new URL(url).port,
      DD_INSTRUMENTATION_TELEMETRY_ENABLED: 'false',
      DD_REMOTE_CONFIGURATION_ENABLED: 'false',
      DD_CRASHTRACKING_ENABLED: 'false',
      DD_FEATURE_FLAGS_ENABLED: 'false',
    }),
    // Its own header holds the lower half of the trace id.
    idsIn: (headers) => [
      headers.traceparent.slice(3, 19) + hex(headers['x-datadog-trace-id']),
      hex(headers['x-datadog-parent-id']),
    ],
    writesTraceparent: true,
  },
  'Sentry 10': sentry('sentry-10', {}),
  'Sentry 10, tracing': sentry('sentry-10', TRACING),
  'Sentry 11': sentry('tracers', {}),
  'Sentry 11, tracing': sentry('tracers', TRACING),
  'auto-instrumentations-node': openTelemetry('always_on'),
  'auto-instrumentations-node, sampling nothing': openTelemetry('always_off'),
};

const [AGENT, THEIRS] = [
  ['--require', 'stormgauge/register'],
  ['--require', './tracer.cjs'],
];
const ORDERS = { before: [...THEIRS, ...AGENT], after: [...AGENT, ...THEIRS] };
const node = findNode26();

describe.skipIf(!node || !redisProgram)('beside another tracer', () => {
  let projects, redis;
  beforeAll(async () => {
    projects = { tracers: await installed('tracers'), 'sentry-10': await installed('sentry-10') };
    redis = await startRedis();
  });
  afterAll(() => redis.close());

  const setUps = Object.keys(TRACERS).flatMap((name) => Object.keys(ORDERS).map((order) => [name, order]));
  it("leaves Sentry's scope as it was when Sentry cannot keep a context", async ({
    expect,
    onTestFinished,
  }) => {
    const [collector, db, backEnd] = await Promise.all([
      startSpanSink(),
      startDependency(200),
      startDependency(200),
    ]);
    const { source, env } = TRACERS['Sentry 10'];
    // Two versions of OpenTelemetry's API in one project have the same effect.
    const script = `${source}
      require('@opentelemetry/api').context.disable();
      (async () => {
        for (let call = 0; call < 2; call++) {
          await fetch('${db.url}');
          await require('stormgauge').flush();
        }
        tellSentry();
        await Sentry.flush();
      })();`;
    const app = launch({
      project: projects['sentry-10'],
      node,
      files: { 'app.cjs': script },
      env: { STORMGAUGE_COLLECTOR_URL: collector.url, ...env(backEnd.url) },
    });
    onTestFinished(() => [collector, db, backEnd].forEach((server) => void server.close()));
    await app.exited;
    expect(backEnd.requests).not.toEqual([]);
    expect(collector.spans().map(({ attributes }) => attributes['url.full'])).toEqual([
      `${db.url}/`,
      `${db.url}/`,
    ]);
  });

  it.for(setUps)('%s, loaded %s the agent', async ([name, order], { expect, onTestFinished }) => {
    const { project, source, env, idsIn, writesTraceparent, uploads = true } = TRACERS[name];
    const [collector, db] = await Promise.all([startSpanSink(), startDependency(503)]);
    const backEnd = await startDependency((_request, _index, response) => response.end('{}') && 'hang');
    const app = launch({
      project: projects[project],
      node,
      files: { 'app.cjs': APP, 'tracer.cjs': source },
      flags: ORDERS[order],
      env: {
        DB: db.url,
        REDIS: redis.url,
        STORMGAUGE_COLLECTOR_URL: collector.url,
        OTEL_BSP_SCHEDULE_DELAY: '50',
        ...env(backEnd.url),
      },
    });
    onTestFinished(() => app.stop().then(collector.close).then(db.close).then(backEnd.close));
    const url = `http://127.0.0.1:${await app.printed(/listening (\d+)/)}`;
    // The second request comes after the agent's first upload, on the same connection as the first.
    for (const count of [1, 2]) {
      await (await fetch(url)).text();
      await vi.waitFor(
        () => expect(collector.spans().filter(({ kind }) => kind === 2)).toHaveLength(count),
        PATIENCE,
      );
    }

    const servers = collector.spans().filter(({ kind }) => kind === 2);
    expect(servers[0].traceId).not.toBe(servers[1].traceId);
    for (const [at, server] of servers.entries()) {
      const calls = collector.spans().filter(({ parentSpanId }) => parentSpanId === server.spanId);
      expect(calls.map(({ attributes }) => Number(attributes['stormgauge.attempt']))).toEqual([
        1, 1, 1, 1, 2, 2, 2,
      ]);
      expect(new Set(calls.map(({ traceId }) => traceId))).toEqual(new Set([server.traceId]));
      for (const [index, { spanId }] of calls.slice(1).entries()) {
        const { headers } = db.requests[6 * at + index];
        expect(headers.traceparent).toMatch(new RegExp(`^00-${server.traceId}-${spanId}-0\\d$`));
        expect(idsIn(headers)).toEqual([server.traceId, writesTraceparent ? spanId : expect.any(String)]);
      }
    }

    const uploaded = () =>
      backEnd.requests
        .map(({ body, headers }) => (headers['content-encoding'] === 'gzip' ? gunzipSync(body) : body))
        .join();
    const mentions = (server) => uploaded().split(new URL(server.url).port).length - 1;
    if (uploads) await vi.waitFor(() => expect(mentions(db)).toBeGreaterThanOrEqual(6), PATIENCE);
    // Neither traces the other's uploads, and the other's back end gets no span from the agent.
    expect(uploaded()).not.toMatch(new RegExp(`${collector.name}|/v1/traces|stormgauge(?![-./\\\\])`));
    expect(Object.keys(collector.requests.at(-1).headers).join()).not.toMatch(/trace/);
    const called = (await app.status()).dependencies.map((dependency) => dependency.name);
    expect(called.sort()).toEqual([db.name, new URL(redis.url).host].sort());
    expect(app.warnings()).toEqual([]);
  });
});
