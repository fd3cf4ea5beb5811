// stormgauge-agent, from the tarball that `npm run pack:agent` writes. Every feature is tried, since each loads a
// different part of the bundle.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { afterAll, beforeAll, describe, it, vi } from 'vitest';
import { run } from '../interop/cache.js';
import { startServer } from '../interop/server.js';
import { PATIENCE, ROOT } from '../support/agent-process.js';
import { launchCollector } from '../support/collector.js';
import { startDependency } from '../support/mock-dependency.js';
import { shown } from '../support/shown.js';
import {
  expectCountedRetries,
  expectSoundTarball,
  expectWorkingLibrary,
  findNode,
  install,
  makeFolder,
  THIS_NODE,
} from './project.js';

const NAME = 'stormgauge-agent';
const MOST_BYTES = 3e6;
/** Edges are counted once their traces have been quiet for this long. */
const settings = { limits: { holdTime: '3s' } };

const packed = makeFolder();
const tarball = () => join(packed.path, readdirSync(packed.path)[0]);
beforeAll(() => run(process.execPath, ['src/packaging/agent.mjs', packed.path], { cwd: ROOT }));
afterAll(packed.remove);

it('has a sound manifest, and the right types for every way of importing it', ({ expect }) =>
  expectSoundTarball(tarball(), expect));

const SERVICE = `
const server = require('node:http').createServer(async (request, response) => {
  const outcomes = [];
  for (let attempt = 0; attempt < 3; attempt++)
    outcomes.push(await fetch(process.env.DB).then(({ status, headers }) => headers.get('stormgauge-denied') ?? status));
  response.end(outcomes.join());
});
server.listen(0, '127.0.0.1', () => console.log('listening', server.address().port));`;

const CONFIG = `
mode: protect
defaults: { retry: { limit: 2 } }
inbound: { shedding: adaptive }`;

for (const [name, node] of [
  ['this Node', THIS_NODE],
  ['Node 26', findNode(26)],
])
  describe.skipIf(!node)(`installed on ${name}`, () => {
    let project;
    beforeAll(async () => {
      project = await install(node, tarball());
    });
    afterAll(() => project?.remove());

    it('is one small package, with no native code and nothing of the collector', async ({ expect }) => {
      expect(await project.packages()).toEqual([NAME]);
      const files = project.filesOf(NAME);
      expect(files.filter((file) => /\.node$|collector|analysis|drill|\bui\b/.test(file))).toEqual([]);
      const sizeOf = (file) => statSync(join(project.cwd, 'node_modules', NAME, file)).size;
      expect(files.reduce((sum, file) => sum + sizeOf(file), 0)).toBeLessThan(MOST_BYTES);
    });

    it('has every import that the manual, the examples, the page and the command line show', async ({
      expect,
    }) => {
      const imports = new Set(shown(/\b(stormgauge-agent\/[\w-]+)/g).map(({ text }) => text));
      expect(imports).toContain(`${NAME}/register`);
      const env = { OTEL_TRACES_EXPORTER: 'none', STORMGAUGE_METRICS_PORT: 'off' };
      for (const name of [...imports].filter((each) => !each.endsWith('/schema')))
        expect(await project.run('node', ['--import', name, '--print', '"started"'], env), name).toBe(
          'started\n',
        );
    });

    it('reports retries to a collector', async ({ expect, onTestFinished }) => {
      const collector = await launchCollector({ settings });
      onTestFinished(async () => void (await collector.stop()));
      await expectCountedRetries(project, NAME, collector.url, expect);
    });

    it.for([
      ['loaded by the flag', ['--import', `${NAME}/register`, 'service.cjs']],
      ["in the service's own bundle", ['bundle.cjs']],
    ])(
      '%s, it protects, serves metrics, joins the fleet and exports in every way',
      async ([, args], test) => {
        const [db, sink, collector] = await Promise.all([
          startDependency(503),
          startDependency(200),
          launchCollector({ settings, env: { STORMGAUGE_CONTROL_TOKEN: 'a-token-for-this-test' } }),
        ]);
        project.write('stormgauge.yaml', CONFIG);
        project.write('service.cjs', SERVICE);
        buildSync({
          stdin: {
            contents: `require('${NAME}/register'); require('./service.cjs');`,
            resolveDir: project.cwd,
          },
          outfile: join(project.cwd, 'bundle.cjs'),
          bundle: true,
          platform: 'node',
          logLevel: 'error',
        });
        const env = {
          DB: db.url,
          OTEL_SERVICE_NAME: 'app',
          OTEL_NODE_RESOURCE_DETECTORS: 'env',
          OTEL_PROPAGATORS: 'b3,jaeger',
          OTEL_TRACES_EXPORTER: 'otlp,zipkin',
          OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: 'grpc',
          OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `http://127.0.0.1:${collector.grpcPort}`,
          OTEL_EXPORTER_ZIPKIN_ENDPOINT: `${sink.url}/zipkin`,
          OTEL_METRICS_EXPORTER: 'otlp',
          OTEL_METRIC_EXPORT_INTERVAL: '500',
          OTEL_EXPORTER_OTLP_ENDPOINT: sink.url,
          STORMGAUGE_CONFIG: 'stormgauge.yaml',
          STORMGAUGE_METRICS_PORT: '0',
          STORMGAUGE_CONTROL_URL: collector.url,
        };
        const service = startServer(join(node, 'node'), args, { cwd: project.cwd, env });
        test.onTestFinished(() =>
          service
            .stop()
            .then(db.close)
            .then(sink.close)
            .then(() => void collector.stop()),
        );

        const { expect } = test;
        const read = async (url) => (await fetch(url)).text();
        expect(await read(`http://127.0.0.1:${await service.printed(/listening (\d+)/)}`)).toBe(
          '503,503,retry-limit',
        );
        expect(Object.keys(db.requests[0].headers)).toEqual(expect.arrayContaining(['b3', 'uber-trace-id']));
        expect(await read(await service.printed(/metrics at (\S+)/))).toMatch(
          /^stormgauge_attempts_total.* 2$/m,
        );
        await vi.waitFor(async () => {
          expect(new Set(sink.requests.map(({ url }) => url))).toEqual(new Set(['/zipkin', '/v1/metrics']));
          expect((await collector.get('/api/v1/agents')).agents).toMatchObject([
            { service: 'app', mode: 'protect' },
          ]);
          expect((await collector.get('/api/v1/edges')).edges).toMatchObject([
            { caller: 'app', attempts: 2 },
          ]);
        }, PATIENCE);
      },
    );

    it("offers the library and its types, beside the service's own Fastify", async ({ expect }) => {
      await project.add('fastify@5.12', 'light-my-request@6.6.0');
      await expectWorkingLibrary(project, NAME, expect);
    });
  });
