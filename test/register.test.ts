import { gunzipSync } from 'node:zlib';
import { describe, test, vi } from 'vitest';
import { launch, PATIENCE, ROOT, startService } from './support/agent-process.js';
import { asFixture, startDependency, startSpanSink } from './support/mock-dependency.js';

const it = test.extend({
  sink: asFixture(startSpanSink),
  db: asFixture(startDependency),
  silent: asFixture(() => startDependency('hang')),
  start: async ({ task: _ }, use) => {
    const apps = [];
    await use((options) => apps[apps.push(launch(options)) - 1]);
    await Promise.all(apps.map((app) => app.stop()));
  },
});
const STAY = 'setInterval(() => {}, 1000);';

describe.concurrent('module systems', () => {
  it('every form of ES import is traced', async ({ expect, start, sink, db }) => {
    const source = `
      import http, { get, request } from 'node:http';
      import * as namespace from 'http';
      const dynamic = await import('node:http');
      for (const send of [http.request, get, request, namespace.request, dynamic.get])
        await new Promise((resolve) => send('${db.url}', (response) => response.resume().on('end', resolve)).end());
      await fetch('${db.url}');`;
    const app = start({ files: { 'app.mjs': source }, collector: sink.url });
    expect(await app.exited).toMatchObject({ code: 0 });
    await vi.waitFor(() => expect(sink.spans()).toHaveLength(6), PATIENCE);
    expect(sink.spans().map(({ attributes }) => attributes['url.full'])).toEqual(Array(6).fill(`${db.url}/`));
    expect(app.warnings().join()).not.toMatch(/fault|serve metrics/);
  });

  it('tsx, given the flag in NODE_OPTIONS, leaves the port to the application', async ({
    expect,
    start,
    db,
  }) => {
    const app = start({
      files: {
        'app.ts': `const url: string = '${db.url}'; fetch(url).then(() => console.log('done')); ${STAY}`,
      },
      flags: ['node_modules/tsx/dist/cli.mjs'],
      env: { NODE_OPTIONS: '--import stormgauge/register' },
    });
    try {
      await app.printed(/(done)/);
      expect(await app.metric('calls_total')).toBe(1);
      expect(app.output.stderr.match(/metrics at/g)).toHaveLength(1);
    } finally {
      app.child.kill('SIGTERM');
      await app.exited;
    }
  });

  it('an installed program that only starts the service leaves the port to it', async ({
    expect,
    start,
    db,
  }) => {
    const app = start({
      files: {
        'tools/node_modules/starter.cjs': `require('node:child_process').execFileSync(process.execPath, ['app.cjs'], { stdio: 'inherit' });`,
        'app.cjs': `fetch('${db.url}');`,
      },
      flags: [],
      env: { NODE_OPTIONS: '--require stormgauge/register' },
    });
    await app.exited;
    expect(app.output.stderr.match(/metrics at/g)).toHaveLength(1);
  });

  it('an installed program that is the service opens the port when it listens', async ({ expect, start }) => {
    const source = `require('node:http').createServer().listen(0, '127.0.0.1');`;
    const app = start({ files: { 'tools/node_modules/server.cjs': source } });
    expect(await app.metric('agent_info')).toBe(1);
  });

  it('two copies of the package count each call once', async ({ expect, start, db }) => {
    const source = `
      for (const path of Object.keys(require.cache)) delete require.cache[path];
      require('stormgauge/register');
      fetch('${db.url}').then(() => console.log('done')); ${STAY}`;
    const flags = ['--require', 'stormgauge/register', '--import', 'stormgauge/register'];
    const app = start({ files: { 'app.cjs': source }, flags });
    await app.printed(/(done)/);
    expect(await app.metric('attempts_total')).toBe(1);
    expect(app.output.stderr.match(/metrics at/g)).toHaveLength(1);
  });

  it.for([
    ['STORMGAUGE_MODE=off loads nothing', 'off', 'stormgauge/register', /agent\/(?!shared)|node_modules/],
    [
      'importing the library starts nothing',
      'observe',
      'stormgauge',
      /agent\/(?!shared|library|version)|node_modules/,
    ],
    ['with tracing off, no dependency is loaded', 'observe', 'stormgauge/register', /node_modules/],
  ])('%s', async ([, mode, entry, unwanted], { expect, start }) => {
    const source = `require('${entry}'); console.log(Object.keys(require.cache).join('\\n'));`;
    const app = start({ files: { 'app.cjs': source }, mode, flags: [] });
    await app.exited;
    const loaded = app.output.stdout.replaceAll(ROOT, '').split('\n');
    expect(loaded).toContain('/dist/agent/shared.js');
    // One small file suggests the name of a mistyped option. The other is the application's own, to be hooked.
    const isAllowed = (path) => mode !== 'off' && /fastest-levenshtein|postgres\/src\/query/.test(path);
    expect(loaded.filter((path) => unwanted.test(path) && !isAllowed(path))).toEqual([]);
  });
});

describe.concurrent('workers and children', () => {
  it('a cluster has one endpoint, whose totals outlive a worker', async ({ expect, start, db }) => {
    const source = `
      const cluster = require('node:cluster');
      if (cluster.isPrimary) {
        cluster.on('message', (_, message) => console.log('message', JSON.stringify(message)));
        cluster.fork({ LEAVE: '1' }).on('exit', () => cluster.fork());
      } else fetch('${db.url}').then(() => (process.env.LEAVE ? process.exit() : process.send('done')));`;
    const app = start({ files: { 'app.cjs': source } });
    await app.printed(/(done)/);
    await vi.waitFor(async () => expect(await app.metric('calls_total')).toBe(2), PATIENCE);
    expect(await app.metric('retry_budget_tokens')).toBe(25);
    expect(app.output.stdout).toBe('message "done"\n');
    expect(app.output.stderr.match(/stormgauge:/g)).toHaveLength(1);
  });

  it('worker threads report through the main thread, and still end', async ({ expect, start, db, sink }) => {
    const source = `
      import { isMainThread, Worker } from 'node:worker_threads';
      await fetch('${db.url}');
      if (isMainThread) new Worker(new URL(import.meta.url)).on('exit', () => { console.log('done'); ${STAY} });`;
    const app = start({ files: { 'app.mjs': source }, collector: sink.url });
    await app.printed(/(done)/);
    await vi.waitFor(
      async () => expect([await app.metric('calls_total'), sink.spans().length]).toEqual([2, 2]),
      PATIENCE,
    );
    expect(app.warnings().join()).not.toMatch(/fault|serve metrics/);
  });

  it('a taken port costs one warning, and none in a child that makes no calls', async ({
    expect,
    start,
    db,
  }) => {
    const source = `
      const child = require('node:child_process').spawnSync(process.execPath, ['-e', 'setTimeout(() => {}, 50)']);
      fetch('${db.url}').then(() => fetch('${db.url}')).then(() => console.log(child.status, child.stderr.length));`;
    const env = {
      NODE_OPTIONS: '--require stormgauge/register',
      STORMGAUGE_METRICS_PORT: new URL(db.url).port,
    };
    const app = start({ files: { 'app.cjs': source }, flags: [], env });
    expect(await app.exited).toMatchObject({ code: 0 });
    expect(app.output.stdout).toBe('0 0\n');
    expect(app.warnings()).toEqual([expect.stringMatching(/cannot serve metrics.*EADDRINUSE/)]);
  });
});

describe.concurrent('ending', () => {
  it.for([
    ['process.exitCode = 3', 3],
    ['process.exit(4)', 4],
    ['throw new Error("theirs")', 1],
  ])('%s delivers the spans and keeps its code', async ([ending, code], { expect, start, sink, db }) => {
    const source = `process.on('beforeExit', () => console.log('once')); await fetch('${db.url}'); ${ending};`;
    const app = start({ files: { 'app.mjs': source }, collector: sink.url });
    expect(await app.exited).toMatchObject({ code });
    await vi.waitFor(() => expect(sink.spans()).toHaveLength(1), PATIENCE);
    expect(app.output.stdout).toBe(code === 3 ? 'once\n' : '');
  });

  it.for(['refuses', 'never answers'])(
    'a collector that %s costs one warning',
    async (how, { expect, start, db, silent }) => {
      if (how === 'refuses') silent.close();
      const source = `
      for (let call = 0; call < 2; call++) {
        await fetch('${db.url}');
        await new Promise((resolve) => setTimeout(resolve, 30));
      }`;
      const env = { OTEL_BSP_SCHEDULE_DELAY: '20', OTEL_EXPORTER_OTLP_TIMEOUT: '600000' };
      const app = start({
        files: { 'app.mjs': `${source} await fetch('${db.url}'); ` },
        collector: silent.url,
        env,
      });
      expect(await app.exited).toMatchObject({ code: 0 });
      expect(app.warnings()).toEqual([
        expect.stringContaining(`cannot send spans to ${silent.url}/v1/traces`),
      ]);
    },
  );

  it('a collector that never accepts a connection does not hold the exit', async ({ expect, start, db }) => {
    // A process that never takes its connections, so that they fill the queue and the kernel drops the rest.
    const stuck = `
      const server = require('node:net').createServer().listen({ port: 0, host: '127.0.0.1', backlog: 1 }, () => {
        const { port } = server.address();
        for (let count = 0; count < 4; count++) require('node:net').connect(port, '127.0.0.1');
        process.nextTick(() => {
          require('node:fs').writeSync(1, 'port ' + port);
          Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
        });
      });`;
    const port = await start({ files: { 'stuck.cjs': stuck }, flags: [] }).printed(/port (\d+)/);
    const app = start({
      files: { 'app.mjs': `await fetch('${db.url}'); setTimeout(() => {}, 200);` },
      collector: `http://127.0.0.1:${port}`,
      env: { OTEL_BSP_SCHEDULE_DELAY: '20', OTEL_EXPORTER_OTLP_TIMEOUT: '600000' },
    });
    expect(await app.exited).toMatchObject({ code: 0 });
    expect(app.warnings()).toEqual([expect.stringContaining('cannot send spans')]);
  });

  it.for([
    ['OTEL_EXPORTER_OTLP_ENDPOINT', 'localhost:1'],
    ['OTEL_TRACES_EXPORTER', 'oltp'],
    ['OTEL_PROPAGATORS', 'tracecontext,xray'],
    ['OTEL_EXPORTER_OTLP_CERTIFICATE', 'missing.pem'],
  ])(
    'a mistake in %s costs one warning that names it',
    async ([name, value], { expect, start, sink, db }) => {
      const files = { 'app.mjs': `await fetch('${db.url}');` };
      const app = start({ files, collector: sink.url, env: { [name]: value } });
      expect(await app.exited).toMatchObject({ code: 0 });
      expect(app.warnings()).toEqual([expect.stringContaining(`${name} is`)]);
    },
  );

  it.for(['SIGTERM', 'SIGINT'])(
    '%s ends the process as it does without the agent',
    async (signal, { expect, sink }) => {
      const service = await startService({ collector: sink.url });
      await service.run(() => {});
      service.child.kill(signal);
      expect(await service.exited).toEqual({ code: null, signal });
    },
  );
});

it.concurrent('obeys the OTEL_* variables, and never traces or counts its exports', async ({
  expect,
  sink,
  db,
}) => {
  const service = await startService({
    collector: sink.url,
    env: {
      OTEL_SERVICE_NAME: '',
      OTEL_RESOURCE_ATTRIBUTES: 'team=core,service.name=my%20shop',
      OTEL_EXPORTER_OTLP_PROTOCOL: 'http/protobuf',
      OTEL_EXPORTER_OTLP_HEADERS: 'x-team=core',
      OTEL_EXPORTER_OTLP_COMPRESSION: 'gzip',
    },
  });
  try {
    await service.run(async (url) => void (await fetch(`${url}/?X-Amz-Signature=secret`)), db.url);
    await vi.waitFor(() => expect(sink.requests).not.toEqual([]), PATIENCE);
    const [{ headers, body }] = sink.requests;
    expect(headers).toMatchObject({ 'x-team': 'core', 'content-type': 'application/x-protobuf' });
    expect(headers).not.toHaveProperty('traceparent');
    expect(`${gunzipSync(body)}`).toMatch(/my shop.*X-Amz-Signature=REDACTED/s);
    expect(await service.metric('calls_total')).toBe(1);
    expect(await service.metric('calls_total', { service: 'my shop' })).toBe(1);
  } finally {
    await service.stop();
  }
});
