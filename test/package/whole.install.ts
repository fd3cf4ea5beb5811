// Installs the package into an empty project, as a user would, and uses each part of it. It needs the npm
// registry, so `npm test` leaves it out. NODE_24 names a second Node's folder; INSTALL_FROM=git installs HEAD.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, it, vi } from 'vitest';
import { corpusFile } from '../support/corpus.js';

const ROOT = resolve(__dirname, '../..');
const scratch = mkdtempSync(join(tmpdir(), 'stormgauge-install-'));
const tool = (name) => join(ROOT, 'node_modules/.bin', name);

async function run(file, args, options) {
  const { stdout } = await promisify(execFile)(file, args, options).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

let tarball;
beforeAll(async () => {
  await run('npm', ['pack', '--pack-destination', scratch], { cwd: ROOT });
  tarball = join(scratch, readdirSync(scratch)[0]);
});
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

it('passes publint', async ({ expect }) => {
  expect(await run(tool('publint'), ['run', tarball, '--strict'])).not.toMatch(/Errors:|Warnings:/);
});

it('has the right types for every way of importing it', async ({ expect }) => {
  expect(await run(tool('attw'), [tarball])).toContain('No problems found');
});

const APP = `
const server = createServer((request, response) => {
  if (request.url === '/down') return response.writeHead(503).end();
  const call = () => fetch(base + '/down').then((answer) => answer.text());
  call().then(call).then(call).then(() => response.end());
});
let base;
server.listen(0, '127.0.0.1', () => {
  base = 'http://127.0.0.1:' + server.address().port;
  fetch(base).then(() => server.close().closeAllConnections());
});`;

const LIBRARY = `
import Fastify from 'fastify';
import { createPolicy, DeniedError, StormgaugeInstrumentation } from 'stormgauge';
import plugin from 'stormgauge/fastify';

async function main() {
  let tries = 0;
  const answer: number = await createPolicy({ retry: { attempts: 3 } }).execute(async () => {
    if (++tries < 3) throw new Error('not yet');
    return tries;
  });
  const app = Fastify();
  await app.register(plugin, { shedding: 'adaptive' });
  app.get('/', { config: { stormgauge: { priority: 'low' } } }, async (request) => request.callerSignal.aborted);
  const { body } = await app.inject('/');
  console.log(answer, body, typeof DeniedError, new StormgaugeInstrumentation({ enabled: false }).instrumentationName);
}
// @ts-expect-error The types are more than \`any\`.
export const wrong = () => createPolicy({ timeoutMs: 'soon' });
main();`;

const NODES = [
  { name: `Node ${Number.parseInt(process.versions.node, 10)}`, folder: dirname(process.execPath) },
  { name: 'the Node in NODE_24', folder: process.env.NODE_24 },
];

for (const [index, { name, folder }] of NODES.entries()) {
  if (!folder && process.env.CI === 'true') throw new Error('NODE_24 is not set, and CI=true needs it.');

  describe.skipIf(!folder).concurrent(`installed on ${name}`, () => {
    const cwd = join(scratch, `project-${index}`);
    const PATH = [join(cwd, 'node_modules/.bin'), folder, process.env.PATH].join(delimiter);
    const inProject = (file, args, env = {}) =>
      run(file, args, { cwd, env: { ...process.env, PATH, ...env } });
    const write = (file, text) => writeFileSync(join(cwd, file), text);

    beforeAll(async () => {
      mkdirSync(cwd);
      write('package.json', '{ "private": true }');
      const source = process.env.INSTALL_FROM === 'git' ? `git+${pathToFileURL(ROOT)}` : tarball;
      await inProject('npm', ['install', '--no-audit', '--no-fund', source]);
    });

    it.sequential('carries the dashboards, alerts and schema, and no tests', ({ expect }) => {
      const installed = join(cwd, 'node_modules/stormgauge');
      const wanted = ['dashboards/fleet.json', 'alerts/agent.rules.yml', 'schema/stormgauge.schema.json'];
      expect(wanted.filter((file) => !existsSync(join(installed, file)))).toEqual([]);
      const files = readdirSync(installed, { recursive: true }).filter((file) => !/^node_modules/.test(file));
      expect(files.filter((file) => /^(src|test|bench)\b|\.test\.|corpus/.test(file))).toEqual([]);
    });

    it.sequential('analyses a trace file', async ({ expect }) => {
      const printed = await inProject('stormgauge', [
        'analyze',
        corpusFile('three-tier-dead-leaf'),
        '--json',
      ]);
      expect(JSON.parse(printed).chains[0]).toMatchObject({ amplification: 64, worstCase: 64 });
    });

    it.sequential('offers the library and its types to ES modules and CommonJS', async ({ expect }) => {
      write('library.mts', LIBRARY);
      write('library.cts', LIBRARY);
      const types = ['--types', 'node', '--typeRoots', join(ROOT, 'node_modules/@types')];
      await inProject(tool('tsc'), [
        '--strict',
        '--module',
        'nodenext',
        ...types,
        'library.mts',
        'library.cts',
      ]);
      for (const file of ['library.mjs', 'library.cjs'])
        expect(await inProject('node', [file])).toBe('3 false function stormgauge\n');
    });

    it.sequential('serves the page, and counts the retries that the agent reports', async ({
      expect,
      onTestFinished,
    }) => {
      const collector = spawn('stormgauge', ['collect', '--port', '0', '--data', 'data'], {
        cwd,
        env: { PATH },
      });
      onTestFinished(async () => void (collector.kill('SIGKILL') && (await once(collector, 'close'))));
      const url = await new Promise((found) =>
        createInterface(collector.stdout).on('line', (line) => {
          if (JSON.parse(line).msg === 'listening') found(JSON.parse(line).url);
        }),
      );
      const [, script] = /<script[^>]* src="(.+?)"/.exec(await (await fetch(url)).text());
      expect((await fetch(new URL(script, url))).status).toBe(200);

      write('app.mjs', `import { createServer } from 'node:http';${APP}`);
      write('app.cjs', `const { createServer } = require('node:http');${APP}`);
      for (const file of ['app.mjs', 'app.cjs'])
        await inProject('node', ['--import', 'stormgauge/register', file], {
          OTEL_SERVICE_NAME: 'app',
          OTEL_EXPORTER_OTLP_ENDPOINT: url,
          OTEL_NODE_RESOURCE_DETECTORS: 'env',
          STORMGAUGE_METRICS_PORT: 'off',
        });
      await vi.waitFor(
        async () => {
          const { edges } = await (await fetch(`${url}/api/v1/edges`)).json();
          expect(edges).toMatchObject([{ caller: 'app', calls: 4, attempts: 8 }]);
        },
        { timeout: 60_000, interval: 250 },
      );
    });

    it.sequential('runs the demo', async ({ expect }) => {
      expect(await inProject('stormgauge', ['demo'])).toMatch(
        /ALERT.*root cause db.*RESOLVED.*Before and after/s,
      );
    });
  });
}
