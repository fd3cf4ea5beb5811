// OpenTelemetry's own exporters retry their backlog, each in its own time, against a collector that has restarted.
import { setTimeout as sleep } from 'node:timers/promises';
import { ROOT_CONTEXT, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { BasicTracerProvider, BatchSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { expect, it, vi } from 'vitest';
import { temporaryFolder } from '../../collector/notify/fixtures.js';
import { launchCollector } from '../../support/collector.js';
import { startReceiver } from '../../support/receiver.js';

const CHAIN = ['gateway', 'orders', 'db'];
const ATTEMPTS = 4;
const until = (condition) => vi.waitUntil(condition, { timeout: 60_000, interval: 200 });

/** Five requests a second. A dead db refuses connections, so after a restart only its address is known. */
function startTraffic(url) {
  const providers = CHAIN.map((name) => {
    const exporter = new OTLPTraceExporter({ url: `${url}/v1/traces`, timeoutMillis: 30_000 });
    return new BasicTracerProvider({
      resource: resourceFromAttributes({ 'service.name': name }),
      spanProcessors: [new BatchSpanProcessor(exporter, { scheduledDelayMillis: 500 })],
    });
  });
  const traffic = { isDown: false, stop };

  async function within(depth, kind, context, attributes, work) {
    const options = { kind, attributes: { 'http.request.method': 'GET', ...attributes } };
    const span = providers[depth].getTracer('test').startSpan('GET', options, context);
    const status = await work(trace.setSpan(context, span));
    span.setAttributes(status ? { 'http.response.status_code': status } : { 'error.type': 'ECONNREFUSED' });
    if (status !== 200) span.setStatus({ code: SpanStatusCode.ERROR });
    span.end();
    return status;
  }

  async function serve(depth, parent) {
    const isDb = depth === CHAIN.length - 1;
    if (isDb && traffic.isDown) return null;
    return within(depth, SpanKind.SERVER, parent, { 'http.route': '/' }, async (context) => {
      if (isDb) return 200;
      const target = { 'url.full': `http://10.0.0.${depth + 1}:8080/` };
      for (let attempt = 0; attempt < ATTEMPTS; attempt++, await sleep(30))
        if ((await within(depth, SpanKind.CLIENT, context, target, (call) => serve(depth + 1, call))) === 200)
          return 200;
      return 503;
    });
  }

  const users = setInterval(() => serve(0, ROOT_CONTEXT), 200);
  async function stop() {
    clearInterval(users);
    await Promise.allSettled(providers.map((provider) => provider.shutdown()));
  }
  return traffic;
}

it('carries on with the same incident after kill -9 in mid-storm', { timeout: 180_000 }, async ({
  onTestFinished,
}) => {
  const receiver = await startReceiver();
  onTestFinished(() => receiver.stop());
  const options = { data: temporaryFolder(onTestFinished), settings: { incidents: { resolveAfter: '5s' } } };
  let collector = await launchCollector({ ...options, args: ['--webhook', receiver.url] });
  onTestFinished(() => collector.stop('SIGKILL'));
  const traffic = startTraffic(collector.url);
  onTestFinished(traffic.stop);
  const alerts = () => receiver.accepted.flatMap(({ body }) => body.alerts);
  const hasReceived = async (spans) =>
    (await collector.metric('stormgauge_collector_spans_received_total')) >= spans;

  await until(() => hasReceived(100));
  traffic.isDown = true;
  await until(() => alerts().length > 0);
  await collector.stop('SIGKILL');
  await sleep(2000);
  collector = await launchCollector({
    ...options,
    args: ['--webhook', receiver.url, '--port', String(collector.port)],
  });
  await until(() => hasReceived(1200));
  expect(alerts().filter(({ status }) => status === 'resolved')).toEqual([]);
  traffic.isDown = false;
  await until(() => alerts().at(-1).status === 'resolved');

  const { incidents } = await collector.get('/api/v1/incidents');
  expect(incidents).toMatchObject([{ rootCause: 'db', severity: 'critical' }]);
  // A busy machine can stall the collector, which is a further gap.
  expect(incidents[0].gaps[0]).toMatchObject({ reason: 'collector-down' });
  expect(incidents[0].amplification).toBeLessThanOrEqual(ATTEMPTS ** 2);
  expect(new Set(alerts().map(({ fingerprint }) => fingerprint)).size).toBe(1);
});
