// The agent's own tracer: STORMGAUGE_COLLECTOR_URL, flush(), and the headers that it finds on a request.
import { describe, test, vi } from 'vitest';
import { launch, PATIENCE, startService } from '../../support/agent-process.js';
import { asFixture, startDependency, startSpanSink } from '../../support/mock-dependency.js';

const it = test.extend({
  sink: asFixture(startSpanSink),
  other: asFixture(startSpanSink),
  db: asFixture(startDependency),
});

const TRACE_ID = 'ab'.repeat(16);
const traceparentOf = (spanId, flags = '01') => `00-${TRACE_ID}-${spanId}-${flags}`;

describe.concurrent('STORMGAUGE_COLLECTOR_URL', () => {
  it('sends the token to the collector alone, and an OTLP endpoint still gets its spans', async ({
    expect,
    sink,
    other,
    db,
  }) => {
    const app = launch({
      files: { 'app.mjs': `await fetch('${db.url}');` },
      collector: other.url,
      env: {
        STORMGAUGE_COLLECTOR_URL: `${sink.url}/`,
        STORMGAUGE_INGEST_TOKEN: 'token',
        OTEL_EXPORTER_OTLP_HEADERS: 'api-key=theirs',
        OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT: '7',
      },
    });
    await app.exited;
    expect(sink.spans()).toMatchObject([
      { attributes: { 'url.full': 'http://' }, resource: { 'service.name': 'app' } },
    ]);
    expect(other.spans()).toMatchObject([{ spanId: sink.spans()[0].spanId }]);
    const keys = ({ requests: [{ headers }] }) => [headers.authorization, headers['api-key']];
    expect([keys(sink), keys(other)]).toEqual([
      ['Bearer token', undefined],
      [undefined, 'theirs'],
    ]);
  });

  it.for([
    ['the same OTLP endpoint gets each span once', {}, 1],
    ['OTEL_TRACES_EXPORTER=none does not stop it', { OTEL_TRACES_EXPORTER: 'none' }, 1],
    ['OTEL_TRACES_SAMPLER applies', { OTEL_TRACES_SAMPLER: 'always_off' }, 0],
    ['STORMGAUGE_SAMPLE_RATIO applies', { STORMGAUGE_SAMPLE_RATIO: '0' }, 0],
    ['OTEL_SDK_DISABLED applies', { OTEL_SDK_DISABLED: 'true' }, 0],
  ])('%s', async ([, env, count], { expect, sink, db }) => {
    const files = { 'app.mjs': `await fetch('${db.url}');` };
    const app = launch({ files, collector: sink.url, env: { STORMGAUGE_COLLECTOR_URL: sink.url, ...env } });
    await app.exited;
    expect([sink.spans().length, app.warnings()]).toEqual([count, []]);
  });

  it('names itself when it is no URL', async ({ expect, db }) => {
    const files = { 'app.mjs': `await fetch('${db.url}');` };
    const app = launch({ files, env: { STORMGAUGE_COLLECTOR_URL: 'localhost:1' } });
    expect(await app.exited).toMatchObject({ code: 0 });
    expect(app.warnings()).toEqual([expect.stringContaining('STORMGAUGE_COLLECTOR_URL is not an HTTP URL')]);
  });

  it('waits for a name that is slow to resolve', async ({ expect, onTestFinished, sink, db }) => {
    const source = `
      const dns = require('node:dns'), { lookup } = dns;
      dns.lookup = (host, ...rest) => setTimeout(lookup, host === 'localhost' ? 2000 : 0, '127.0.0.1', ...rest);
      fetch('${db.url}'); process.stdin.resume();`;
    const env = {
      STORMGAUGE_COLLECTOR_URL: sink.url.replace('127.0.0.1', 'localhost'),
      OTEL_BSP_SCHEDULE_DELAY: '1',
    };
    const app = launch({ files: { 'app.cjs': source }, env });
    onTestFinished(app.stop);
    await vi.waitFor(() => expect(sink.spans()).toHaveLength(1), PATIENCE);
    expect(app.warnings()).toEqual([]);
  });
});

describe.concurrent('flush()', () => {
  it('delivers the spans of a process that is stopped as it answers', async ({
    expect,
    onTestFinished,
    sink,
    db,
  }) => {
    const source = `
      import { flush, withScope } from 'stormgauge';
      for await (const _ of process.stdin) {
        await withScope(async () => (await fetch('${db.url}')).text(), { name: 'invocation' });
        await flush();
        console.log('answered');
        process.kill(process.pid, 'SIGSTOP');
      }`;
    const env = { STORMGAUGE_COLLECTOR_URL: sink.url, OTEL_BSP_SCHEDULE_DELAY: '600000' };
    const app = launch({ files: { 'function.mjs': source }, env });
    onTestFinished(app.stop);
    app.child.stdin.write('1');
    await app.printed(/(answered)/);
    await vi.waitFor(
      () => expect(sink.spans().map(({ name }) => name)).toEqual(['GET', 'invocation']),
      PATIENCE,
    );

    // The kept connection dies while the function is frozen.
    sink.dropConnections();
    app.child.stdin.write('2');
    await vi.waitFor(() => {
      if (app.output.stdout === 'answered\n') app.child.kill('SIGCONT');
      expect(sink.spans()).toHaveLength(4);
    }, PATIENCE);
    expect(app.warnings()).toEqual([]);
  });

  it.for(['refuses', 'never answers', 'is not set'])(
    'returns when the collector %s',
    async (how, { expect, onTestFinished, db }) => {
      const silent = await startDependency('hang');
      if (how === 'refuses') silent.close();
      onTestFinished(silent.close);
      const source = `import { flush } from 'stormgauge'; await fetch('${db.url}'); await flush(); console.log('done');`;
      const env =
        how === 'is not set'
          ? {}
          : { STORMGAUGE_COLLECTOR_URL: silent.url, OTEL_EXPORTER_OTLP_TIMEOUT: '600000' };
      const app = launch({ files: { 'app.mjs': source }, env });
      expect([await app.exited, app.output.stdout]).toMatchObject([{ code: 0 }, 'done\n']);
    },
  );
});

it.concurrent('keeps a traceparent that the application wrote, and replaces one that it only passes on', async ({
  expect,
  onTestFinished,
  sink,
  db,
}) => {
  const service = await startService({ collector: sink.url });
  onTestFinished(service.stop);
  const [callers, theirs] = ['cd', 'ef'].map((byte) => traceparentOf(byte.repeat(8)));
  const send = async ([url, theirs], { request }) => {
    const get = (headers) =>
      new Promise((resolve) =>
        require('node:http').get(url, { headers }, (answer) => answer.resume().on('end', resolve)),
      );
    for (const traceparent of [theirs, request.headers.traceparent]) {
      await (await fetch(url, { headers: { traceparent } })).text();
      await get({ traceparent });
    }
  };
  await service.run(send, [db.url, theirs], {
    headers: { traceparent: callers, tracestate: 'a=b', baggage: 'c=d' },
  });
  await vi.waitFor(() => expect(sink.spans()).toHaveLength(5), PATIENCE);
  const ids = sink.spans().map(({ spanId }) => spanId);
  // Only one span may take the id that was sent twice.
  expect([ids[0], new Set(ids).size]).toEqual(['ef'.repeat(8), 5]);
  expect(db.requests.map(({ headers }) => headers.traceparent)).toEqual([
    theirs,
    theirs,
    ...ids.slice(2, 4).map((id) => traceparentOf(id)),
  ]);
  expect(db.requests[3].headers).toMatchObject({ tracestate: 'a=b', baggage: 'c=d' });
});

it.concurrent("does not take another tracer's uploads for calls", async ({ expect, sink, db }) => {
  const requests = [
    { path: '/agent_listener', headers: { 'user-agent': 'NewRelic-NodeAgent/13.0.0 (nodejs 24 linux-x64)' } },
    { path: '/intake/v2/events', headers: { 'user-agent': 'apm-agent-nodejs/4.0.0 (app)' } },
    { path: '/v0.4/traces', headers: { 'Datadog-Meta-Lang': 'nodejs' } },
    { path: '/api/1/envelope/?sentry_version=7&sentry_key=k&sentry_client=sentry.javascript.node' },
    { path: '/orders', headers: { 'dd-api-key': 'for the application' } },
  ];
  const source = `for (const options of ${JSON.stringify(requests)})
    require('node:http').request('${db.url}', { method: 'POST', ...options }, (answer) => answer.resume()).end();`;
  await launch({ files: { 'app.cjs': source }, collector: sink.url }).exited;
  expect(db.requests).toHaveLength(5);
  expect(sink.spans().map(({ attributes }) => attributes['url.full'])).toEqual([`${db.url}/orders`]);
});
