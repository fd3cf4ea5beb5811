// A service that runs queue workers, and the behaviour that every queue must show in it.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';
import { PATIENCE, startService } from '../../support/agent-process.js';
import { startDependency, startSpanSink } from '../../support/mock-dependency.js';

const PRELUDE = `
globalThis.workers = require('./workers.cjs');
globalThis.done = {};
globalThis.publish = {};
globalThis.getWithRetries = async (url, attempts) => {
  for (let attempt = 1; ; attempt++) {
    const response = await fetch(url);
    await response.text();
    if (response.ok) return;
    if (attempt === attempts) throw Object.assign(new Error('The service failed'), { code: 'EMAIL' });
    await sleep(10);
  }
};
`;
const DEFAULTS = { deliveries: 5, attempts: 3, backoffMs: 10, concurrency: 1 };

/** `startWorker` runs a worker whose jobs get `url/BODY` with retries. */
export async function startWorkerService({ prelude = '', ...options }) {
  const service = await startService({
    prelude: prelude + PRELUDE,
    files: { 'workers.cjs': readFileSync(join(__dirname, 'workers.cjs'), 'utf8') },
    ...options,
    env: { OTEL_BSP_SCHEDULE_DELAY: '50', ...options.env },
  });
  async function startWorker(settings) {
    const { queue } = settings;
    await service.run(
      async (settings) => {
        const { system, queue, url, attempts } = settings;
        done[queue] = [];
        publish[queue] = await workers[system](settings, async (body) => {
          await getWithRetries(`${url}/${body}`, attempts);
          done[queue].push(body);
        });
      },
      { ...DEFAULTS, ...settings },
    );
    return {
      publish: (bodies, traceparent = undefined) =>
        service.run(
          async ({ queue, bodies, traceparent }) => {
            for (const body of bodies) await publish[queue](body, traceparent);
          },
          { queue, bodies, traceparent },
        ),
      done: () => service.run((queue) => done[queue], queue),
    };
  }
  return { ...service, startWorker };
}

/** A queue's consumer spans in the order in which they began, once there are `count`. */
export async function deliveriesOf(sink, queue, count) {
  const find = () =>
    sink
      .spans()
      .filter(({ kind, attributes }) => kind === 5 && attributes['messaging.destination.name'] === queue);
  await vi.waitFor(() => expect(find()).toHaveLength(count), PATIENCE);
  return find().sort((a, b) => Number(BigInt(a.startTimeUnixNano) - BigInt(b.startTimeUnixNano)));
}

/** `2 failed` for a second delivery that failed. */
export const told = (spans) =>
  spans.map(
    ({ attributes, status }) =>
      `${attributes['stormgauge.delivery']} ${status?.code === 2 ? 'failed' : 'ok'}`,
  );

/** One job succeeds on its fourth delivery. Then come two like messages, which are no redeliveries. */
export async function expectRedeliveriesCounted(service, sink, settings) {
  const dependency = await startDependency((_, index) => (index < 9 ? 503 : 200));
  const worker = await service.startWorker({ ...settings, url: dependency.url });
  const traceId = '0af7651916cd43dd8448eb211c80319c';
  await worker.publish(['mail'], `00-${traceId}-b7ad6b7169203331-01`);
  await deliveriesOf(sink, settings.queue, 4);
  await worker.publish(['mail', 'mail']);
  const spans = await deliveriesOf(sink, settings.queue, 6);
  dependency.close();

  expect(told(spans)).toEqual(['1 failed', '2 failed', '3 failed', '4 ok', '1 ok', '1 ok']);
  expect(spans[3]).toMatchObject({
    name: `process ${settings.queue}`,
    traceId,
    attributes: { 'messaging.system': settings.system },
  });
  const port = new URL(dependency.url).port;
  const calls = sink.spans().filter(({ attributes }) => String(attributes['server.port']) === port);
  const callsIn = ({ spanId }) => calls.filter(({ parentSpanId }) => parentSpanId === spanId).length;
  expect(spans.map(callsIn)).toEqual([3, 3, 3, 1, 1, 1]);
  expect(await worker.done()).toEqual(['mail', 'mail', 'mail']);
  expect(await service.metric('retries_total', { dependency: dependency.name })).toBe(9);
  expect(service.warnings()).toEqual([]);
  return spans;
}

/** With a breaker that stays open and a hold of a minute, a job's retry stops waiting before the job's lock ends. */
export async function expectHoldWithin(lockMs, settings) {
  const [sink, dependency] = await Promise.all([
    startSpanSink(),
    startDependency((_, index) => (index < 2 ? 503 : 200)),
  ]);
  const policy = { breaker: { minimumAttempts: 2, open: '60s' }, hold: { max: '60s' } };
  const config = JSON.stringify({
    mode: 'protect',
    dependencies: { slow: { match: dependency.name, ...policy } },
  });
  const service = await startWorkerService({ collector: sink.url, config });
  onTestFinished(() => Promise.all([service.stop(), dependency.close(), sink.close()]));
  await (await service.startWorker({ ...settings, url: dependency.url })).publish(['a']);

  const holds = () => sink.spans().flatMap(({ attributes }) => attributes['stormgauge.held_ms'] ?? []);
  await vi.waitFor(() => expect(holds()).not.toEqual([]), PATIENCE);
  expect(Number(holds()[0])).toBeLessThan(lockMs);
}

export async function expectStockSpansCounted(sink, settings, client, className) {
  const scope = `@opentelemetry/instrumentation-${client}`;
  const prelude = `new (require('@opentelemetry/sdk-node').NodeSDK)({
    instrumentations: [new (require('${scope}').${className})()],
  }).start();`;
  const service = await startWorkerService({ collector: sink.url, prelude });
  const dependency = await startDependency((_, index) => (index < 6 ? 503 : 200));
  onTestFinished(() => Promise.all([service.stop(), dependency.close()]));
  await (await service.startWorker({ ...settings, url: dependency.url })).publish(['a']);
  const spans = await deliveriesOf(sink, settings.queue, 3);
  expect(told(spans)).toEqual(['1 failed', '2 failed', '3 ok']);
  expect(spans.map((span) => span.scope)).toEqual([scope, scope, scope]);
}
