import { describe, it, vi } from 'vitest';
import { launch, PATIENCE, startService } from '../../support/agent-process.js';
import { startDependency, startSpanSink } from '../../support/mock-dependency.js';

const STOCK = 'new HttpInstrumentation(), new UndiciInstrumentation()';
const OURS = 'new StormgaugeInstrumentation()';

const sdkWith = (instrumentations) => `
const { NodeSDK } = require('@opentelemetry/sdk-node');
const { HttpInstrumentation } = require('@opentelemetry/instrumentation-http');
const { UndiciInstrumentation } = require('@opentelemetry/instrumentation-undici');
const { StormgaugeInstrumentation } = require('stormgauge');
new NodeSDK({ serviceName: 'their-sdk', instrumentations: [${instrumentations}] }).start();
require('node:http');`;

const AGENT = ['--require', 'stormgauge/register'];
const THEIRS = ['--require', './sdk.cjs'];
const QUICK_EXPORTS = {
  OTEL_BSP_SCHEDULE_DELAY: '50',
  OTEL_METRIC_EXPORT_INTERVAL: '200',
  OTEL_LOGS_EXPORTER: 'none',
};

const handler = (url) => {
  const tracer = require('@opentelemetry/api').trace.getTracer('manual');
  return tracer.startActiveSpan('work', async (span) => {
    for (let attempt = 0; attempt < 3; attempt++) {
      await fetch(`${url}/fetch`).then(
        (response) => response.text(),
        () => {},
      );
      await new Promise((resolve) => {
        const request = require('node:http').get(`${url}/http`, (response) =>
          response.resume().on('end', resolve),
        );
        request.on('error', resolve);
      });
    }
    span.end();
  });
};

const metricsIn = (sink) =>
  sink.requests
    .filter(({ url }) => url === '/v1/metrics')
    .slice(-1)
    .flatMap(({ body }) => JSON.parse(body).resourceMetrics[0].scopeMetrics)
    .flatMap(({ metrics }) => metrics);

describe.concurrent("beside the application's own SDK", () => {
  it.for([
    ['started after the agent', [...AGENT, ...THEIRS], STOCK],
    ['started before the agent', [...THEIRS, ...AGENT], STOCK],
    ['with the instrumentation first in its list', THEIRS, `${OURS}, ${STOCK}`],
    ['with only the instrumentation, and the flag as well', [...THEIRS, ...AGENT], OURS],
  ])(
    '%s, every span arrives once, with our attributes',
    async ([, flags, list], { expect, onTestFinished }) => {
      const [sink, db] = await Promise.all([startSpanSink(), startDependency(503)]);
      const service = await startService({
        flags,
        files: { 'sdk.cjs': sdkWith(list) },
        collector: sink.url,
        config: 'mode: protect\ndefaults: {retry: {limit: 2}}',
        env: QUICK_EXPORTS,
      });
      onTestFinished(() => service.stop().then(sink.close).then(db.close));
      await service.run(handler, db.url);

      await vi.waitFor(() => {
        const attempts = metricsIn(sink).find(({ name }) => name === 'stormgauge_attempts_total');
        expect(attempts.sum.dataPoints.map(({ asDouble }) => asDouble)).toEqual([4]);
        const perCall = metricsIn(sink).find(({ name }) => name === 'stormgauge_attempts_per_call');
        expect(perCall.histogram.dataPoints[0]).toMatchObject({ count: 2, sum: 4 });
        expect(sink.spans()).toHaveLength(8);
      }, PATIENCE);
      const spans = sink.spans();
      const [server] = spans.filter(({ kind }) => kind === 2);
      const work = spans.find(({ name }) => name === 'work');
      expect(work.parentSpanId).toBe(server.spanId);
      expect(server.scope).toBe(list === OURS ? 'stormgauge' : '@opentelemetry/instrumentation-http');
      expect(new Set(spans.map(({ resource }) => resource['service.name']))).toEqual(new Set(['their-sdk']));
      for (const path of ['/fetch', '/http']) {
        const tries = spans.filter(({ attributes }) => attributes['url.full'] === db.url + path);
        expect(tries.map(({ parentSpanId }) => parentSpanId)).toEqual(Array(3).fill(work.spanId));
        expect(tries.map(({ attributes }) => attributes['stormgauge.attempt'])).toEqual([1, 2, 3]);
        expect(tries[1].attributes['http.request.resend_count']).toBe(1);
        expect(tries[2].attributes['stormgauge.denied']).toBe('retry-limit');
      }
      for (const { headers } of db.requests) expect(headers.traceparent).toMatch(/^00-\w{32}-\w{16}-01$/);
      expect(service.warnings()).toEqual([]);
      expect(service.output.stderr.match(/Set STORMGAUGE_COLLECTOR_URL/g)).toHaveLength(1);
    },
  );

  it('an SDK that starts after the agent has exported spans still gets all of its own', async (test) => {
    const [sink, db] = await Promise.all([startSpanSink(), startDependency(200)]);
    const service = await startService({
      files: { 'sdk.cjs': sdkWith(STOCK) },
      collector: sink.url,
      env: QUICK_EXPORTS,
    });
    test.onTestFinished(() => service.stop().then(sink.close).then(db.close));
    await service.run(() => void require('./sdk.cjs'));
    await service.run(handler, db.url);
    await vi.waitFor(() => {
      const services = sink.spans().map(({ resource }) => resource['service.name']);
      test.expect(services.toSorted()).toEqual(['app', ...Array(8).fill('their-sdk')]);
    }, PATIENCE);
  });
});

describe.concurrent("with STORMGAUGE_COLLECTOR_URL, beside the application's own SDK", () => {
  const ORDERS = { after: [...AGENT, ...THEIRS], before: [...THEIRS, ...AGENT] };
  async function serveOne({ onTestFinished }, order, env, init = {}) {
    const [theirs, ours, db] = await Promise.all([startSpanSink(), startSpanSink(), startDependency(503)]);
    const service = await startService({
      flags: ORDERS[order],
      files: { 'sdk.cjs': sdkWith(STOCK) },
      collector: theirs.url,
      env: { ...QUICK_EXPORTS, STORMGAUGE_COLLECTOR_URL: ours.url, ...env },
    });
    onTestFinished(() => service.stop().then(theirs.close).then(ours.close).then(db.close));
    await service.run(handler, db.url, init);
    return { theirs, ours, db, service };
  }

  it.for([
    ['after', 'tracecontext'],
    ['before', 'tracecontext'],
    ['after', 'b3'],
  ])(
    'started %s the agent, with %s headers, both see each call under one id',
    async ([order, propagator], test) => {
      const { theirs, ours, db, service } = await serveOne(test, order, { OTEL_PROPAGATORS: propagator });
      await vi.waitFor(
        () => test.expect([theirs.spans().length, ours.spans().length]).toEqual([8, 7]),
        PATIENCE,
      );
      const summary = (spans) =>
        spans
          .map(({ traceId, spanId, kind, attributes }) => [
            traceId,
            spanId,
            kind,
            Number(attributes['stormgauge.attempt']),
          ])
          .sort();
      test
        .expect(summary(ours.spans()))
        .toEqual(summary(theirs.spans().filter(({ name }) => name !== 'work')));
      test.expect(theirs.spans().map(({ scope }) => scope)).not.toContain('stormgauge');
      const sentIds = db.requests.map(
        ({ headers }) => /-(\w{16})-/.exec(headers.traceparent ?? headers.b3)[1],
      );
      const clients = ours.spans().filter(({ kind }) => kind === 3);
      test.expect(sentIds.sort()).toEqual(clients.map(({ spanId }) => spanId).sort());
      test.expect(service.output.stderr).not.toContain('STORMGAUGE_COLLECTOR_URL');
    },
  );

  it("gets what that SDK and the caller do not sample, and none of that back end's headers", async (test) => {
    const traceparent = `00-${'ab'.repeat(16)}-${'cd'.repeat(8)}-00`;
    const { theirs, ours, db } = await serveOne(
      test,
      'after',
      { OTEL_TRACES_SAMPLER: 'always_off', OTEL_EXPORTER_OTLP_HEADERS: 'api-key=secret' },
      { headers: { traceparent } },
    );
    await vi.waitFor(() => test.expect(ours.spans()).toHaveLength(7), PATIENCE);
    test.expect(theirs.spans()).toEqual([]);
    test.expect(ours.requests[0].headers).not.toHaveProperty('api-key');
    for (const { headers } of db.requests)
      test.expect(headers.traceparent).toMatch(/^00-(ab){16}-\w{16}-00$/);
  });
});

describe.concurrent('metrics', () => {
  it('join a registry of the application', async ({ expect, onTestFinished }) => {
    const db = await startDependency(200);
    onTestFinished(db.close);
    const source = `
      import client from 'prom-client';
      import { registerMetrics } from 'stormgauge';
      new client.Counter({ name: 'theirs_total', help: 'Theirs.' }).inc();
      registerMetrics(client.register);
      registerMetrics(client.register);
      await fetch('${db.url}');
      console.log(await client.register.metrics());`;
    const app = launch({ files: { 'app.mjs': source }, env: { STORMGAUGE_METRICS_PORT: 'off' } });
    await app.exited;
    expect(app.output).toMatchObject({ stdout: expect.stringContaining('theirs_total 1'), stderr: '' });
    expect(app.output.stdout).toContain(`stormgauge_calls_total{service="app",dependency="${db.name}"} 1`);
  });

  it('stay exact at 1% sampling, and go out by OTLP when asked', async ({ expect, onTestFinished }) => {
    const [sink, db] = await Promise.all([startSpanSink(), startDependency(200)]);
    onTestFinished(() => [sink, db].forEach((server) => void server.close()));
    const app = launch({
      files: { 'app.mjs': `for (let call = 0; call < 100; call++) await (await fetch('${db.url}')).text();` },
      collector: sink.url,
      env: {
        OTEL_METRICS_EXPORTER: 'otlp',
        OTEL_TRACES_SAMPLER: 'parentbased_traceidratio',
        OTEL_TRACES_SAMPLER_ARG: '0.01',
        OTEL_PROPAGATORS: 'b3',
      },
    });
    await app.exited;
    const calls = metricsIn(sink).find(({ name }) => name === 'stormgauge_calls_total');
    expect(calls.sum.dataPoints.map(({ asDouble }) => asDouble)).toEqual([100]);
    expect(sink.spans().length).toBeLessThan(15);
    expect(db.requests[0].headers).toHaveProperty('b3');
  });
});
