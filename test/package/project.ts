// An empty project outside the checkout, into which a package is installed as a user would install it.
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { vi } from 'vitest';
import { run } from '../interop/cache.js';
import { ROOT } from '../support/agent-process.js';
import { missing } from '../support/programs.js';

export const tool = (name) => join(ROOT, 'node_modules/.bin', name);

export const THIS_NODE = dirname(process.execPath);

/** The folder that NODE_24 or NODE_26 names. */
export function findNode(major) {
  return process.env[`NODE_${major}`] ?? missing(`Node ${major} (in NODE_${major})`);
}

export function makeFolder() {
  const path = mkdtempSync(join(tmpdir(), 'stormgauge-install-'));
  return { path, remove: () => rmSync(path, { recursive: true, force: true }) };
}

export async function install(nodeFolder, ...sources) {
  const { path: cwd, remove } = makeFolder();
  const PATH = [join(cwd, 'node_modules/.bin'), nodeFolder, process.env.PATH].join(delimiter);
  const project = {
    cwd,
    PATH,
    remove,
    run: (file, args, env = {}) => run(file, args, { cwd, env: { ...process.env, PATH, ...env } }),
    write: (file, text) => writeFileSync(join(cwd, file), text),
    add: (...more) => project.run('npm', ['install', '--no-audit', '--no-fund', ...more]),
    /** Every package that is installed, at any depth. */
    packages: async () =>
      JSON.parse(await project.run('npm', ['query', '*']))
        .slice(1)
        .map(({ name }) => name),
    filesOf: (name) => readdirSync(join(cwd, 'node_modules', name), { recursive: true }),
  };
  project.write('package.json', '{ "private": true }');
  await project.add(...sources);
  return project;
}

export async function expectSoundTarball(tarball, expect) {
  expect(await run(tool('publint'), ['run', tarball, '--strict'])).not.toMatch(/Errors:|Warnings:/);
  expect(await run(tool('attw'), [tarball])).toContain('No problems found');
}

const library = (name) => `
import Fastify from 'fastify';
import { createPolicy, DeniedError, StormgaugeInstrumentation } from '${name}';
import plugin from '${name}/fastify';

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

/** Compiles a program against the package's types and runs it, as an ES module and as CommonJS. */
export async function expectWorkingLibrary(project, name, expect) {
  const files = ['library.mts', 'library.cts'];
  for (const file of files) project.write(file, library(name));
  const types = ['--types', 'node', '--typeRoots', join(ROOT, 'node_modules/@types')];
  await project.run(tool('tsc'), ['--strict', '--module', 'nodenext', ...types, ...files]);
  for (const file of ['library.mjs', 'library.cjs'])
    expect(await project.run('node', [file])).toBe('3 false function stormgauge\n');
}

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

/** Runs a service that retries under the package's agent, and waits for the collector at `url` to count it. */
export async function expectCountedRetries(project, name, url, expect) {
  project.write('app.mjs', `import { createServer } from 'node:http';${APP}`);
  project.write('app.cjs', `const { createServer } = require('node:http');${APP}`);
  for (const file of ['app.mjs', 'app.cjs'])
    await project.run('node', ['--import', `${name}/register`, file], {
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
}
