import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, it } from 'vitest';
import { ROOT, startService } from '../support/agent-process.js';
import { launchCollector } from '../support/collector.js';
import { startDependency } from '../support/mock-dependency.js';

const folder = mkdtempSync(join(tmpdir(), 'stormgauge-'));
const TOKEN = 'a-token-for-this-test';
let collector;
let service;
let flaky;
let agentUrl;

/** Gives the output with its lines joined, since prose is wrapped. */
const doctor = (args, env = {}) =>
  new Promise((resolve) => {
    const cli = [join(ROOT, 'dist/cli.js'), 'doctor', ...args];
    execFile(process.execPath, cli, { cwd: folder, env }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr, words: stdout.replace(/\s+/g, ' ') }),
    );
  });

function file(name, text) {
  writeFileSync(join(folder, name), text);
  return name;
}

beforeAll(async () => {
  // Each path fails three times; then /heals answers, and /down goes on failing.
  flaky = await startDependency(({ url }, index) => (url === '/heals' && index === 3 ? 200 : 503));
  const config = `dependencies:\n  stock: {match: "${flaky.name}", retry: {limit: 2}}\n  typo: {match: nowhere.test}`;
  [collector, service] = await Promise.all([
    launchCollector({ env: { STORMGAUGE_INGEST_TOKEN: TOKEN } }),
    startService({ config }),
  ]);
  await service.run(async (url) => {
    for (const path of ['/heals', '/down'])
      for (let n = 0; n < 4; n++) await (await fetch(url + path)).text();
  }, flaky.url);
  agentUrl = await service.printed(/metrics at (\S+)/, 'stderr');
});

afterAll(async () => {
  await Promise.all([collector.stop(), service.stop(), flaky.close()]);
  rmSync(folder, { recursive: true });
});

it.concurrent("prints each dependency's policy from a file as people save it, and doubts a dead setting", async ({
  expect,
}) => {
  const text = `\ufeffmode: protect\r\n\r\ndefaults: {timeout: 1s, retry: {attempts: 3}}\r\ndependencies:\r\n  "pay\\e[31m":\r\n    match: pay.internal:8080/charge\r\n    mode: observe\r\n    retry: {limit: 1}\r\n`;
  const { code, words } = await doctor([file('good.yaml', text)]);
  expect(code).toBe(0);
  expect(words).toMatch(/\(observe\) match pay.internal:8080\/charge retry at most 1 attempt .* timeout 1s/);
  expect(words).toContain(
    "Every other dependency (protect) retry no limit on a call's attempts; the agent makes up to 3",
  );
  expect(words).toContain('hold up to 1,000 reads wait, each no longer than its failure would take');
  expect(words).toContain('retry.limit (1) cuts retry.attempts (3) short');
  expect(words).not.toContain('\u001b');
});

it.concurrent('fails a file with mistakes, naming each line and its fix', async ({ expect }) => {
  const { code, words } = await doctor([
    '--config',
    file('bad.yaml', 'mode: protect\ndefaults:\n  timeuot: 1s\n'),
  ]);
  expect(code).toBe(1);
  expect(words).toMatch(/^fail configuration bad.yaml:3: .*timeuot.*timeout/);
});

it.concurrent.for([[['absent.yaml']], [['--agent', 'ftp://x']], [['--app', 'absent']]])(
  'exits 2 with one line for %j',
  async ([args], { expect }) => {
    const { code, stderr } = await doctor(args);
    expect([code, stderr]).toEqual([2, expect.stringMatching(/^error: .*\n$/)]);
  },
);

it.concurrent('reports what protect would have denied, and how much of that succeeded', async ({
  expect,
}) => {
  const { code, words } = await doctor(['--agent', agentUrl]);
  expect(code).toBe(0);
  expect(words).toContain('In force for stock (observe) retry at most 2 attempts');
  expect(words).toContain('stock 2 8 6 0 0 closed');
  expect(words).toContain(
    'stock retry-limit 4 1 Protect would have denied 4 of 8 attempts. 1 of them succeeded',
  );
  expect(words).toContain('No call has matched typo');
  expect(words).toContain('Its tracing is off');
});

it.concurrent('with nothing named, checks all that the environment names', async ({ expect }) => {
  const { code, stdout } = await doctor(['--json'], {
    STORMGAUGE_CONFIG: file('empty.json', '{}'),
    STORMGAUGE_METRICS_PORT: new URL(agentUrl).port,
    OTEL_EXPORTER_OTLP_ENDPOINT: collector.url,
    OTEL_EXPORTER_OTLP_HEADERS: `authorization=Bearer ${TOKEN}`,
    OTEL_TRACES_SAMPLER: 'parentbased_traceidratio',
    OTEL_TRACES_SAMPLER_ARG: '0.01',
  });
  const { checks, agent } = JSON.parse(stdout);
  expect([code, agent.service]).toEqual([0, 'app']);
  expect(checks.slice(0, 4)).toMatchObject([
    { subject: 'environment', result: 'warn', message: expect.stringContaining('1% of traces') },
    { subject: 'configuration', result: 'ok' },
    { subject: 'collector', result: 'ok' },
    { subject: 'agent', result: 'ok' },
  ]);
});

it.concurrent('says so when the collector wants a token, and when another program has the port', async ({
  expect,
}) => {
  const withSecret = collector.url.replace('//', '//user:secret@');
  const { code, words } = await doctor(['--collector', withSecret, '--agent', collector.url]);
  expect(code).toBe(1);
  expect(words).toContain('answered 401. Give its token in OTEL_EXPORTER_OTLP_HEADERS');
  expect(words).toContain('answers, but not as an agent does');
  expect(words).not.toContain('secret');
});

it.concurrent('fails when neither answers', async ({ expect, onTestFinished }) => {
  const broken = await startDependency('reset');
  onTestFinished(broken.close);
  const { code, words } = await doctor(['--collector', broken.name, '--agent', broken.name]);
  expect(code).toBe(1);
  expect(words).toMatch(
    /fail collector .* does not answer.*stormgauge collect.* fail agent .* does not answer.*--import/,
  );
});

it('counts a missing STORMGAUGE_CONFIG as a failed check, and goes on', async ({ expect }) => {
  const env = {
    STORMGAUGE_CONFIG: 'absent.yaml',
    STORMGAUGE_METRICS_PORT: 'off',
    OTEL_TRACES_EXPORTER: 'none',
  };
  const { code, words } = await doctor([], env);
  expect(words).toMatch(
    /warn environment .* fail configuration STORMGAUGE_CONFIG names absent\.yaml: no such file/,
  );
  expect(code).toBe(1);
});

it.concurrent('lists each network client of an application as protected, seen or neither', async ({
  expect,
}) => {
  const installed = {
    'own-driver': [{}, "const net = require('node:net'); exports.open = (to) => net.connect(to);"],
    'own-sdk': [{}, 'export const get = async (url) => await fetch(url);'],
    'left-pad': [{}, 'module.exports = (text) => text;'],
    orm: [{ dependencies: { mysql2: '3', 'left-pad': '1' } }],
    mysql2: [{ version: '3.9.0' }],
    mysql: [{ version: '2.18.1' }],
    '@opentelemetry/instrumentation-mysql': [{}],
    mongodb: [{ version: '4.17.0' }],
    cache: [{ name: 'ioredis', version: '5.4.0' }],
    bull: [{}],
    axios: [{}],
    nats: [{}],
  };
  for (const [name, [manifest, source = '']] of Object.entries(installed)) {
    mkdirSync(join(folder, 'app/node_modules', name), { recursive: true });
    file(`app/node_modules/${name}/package.json`, JSON.stringify({ name, version: '1.0.0', ...manifest }));
    file(`app/node_modules/${name}/index.js`, source);
  }
  const direct = [...Object.keys(installed), 'absent'].filter((name) => !['mysql2', 'nats'].includes(name));
  const dependencies = Object.fromEntries(direct.map((name) => [name, '*']));
  file('app/package.json', `\ufeff${JSON.stringify({ dependencies, devDependencies: { nats: '*' } })}\r\n`);

  const [json, text] = await Promise.all([
    doctor(['--app', 'app', '--json']),
    doctor(['--app', 'app/package.json']),
  ]);
  expect(JSON.parse(json.stdout).clients.map(({ name, coverage }) => `${name} ${coverage}`)).toEqual([
    'axios protected',
    'bull neither',
    'cache neither',
    'mongodb neither',
    'mysql seen',
    'mysql2 protected',
    'own-driver neither',
    'own-sdk protected',
  ]);
  expect(text.code).toBe(0);
  expect(text.words).toMatch(/warn clients Not installed, and so not looked at: absent\./);
  expect(text.words).toContain('mysql2 3.9.0 protected (used by orm)');
  expect(text.words).toContain('mongodb 4.17.0 neither (the agent supports 6');
});

function makeApp(name, installed, packageJson, files = {}) {
  for (const [each, version] of Object.entries(installed)) {
    mkdirSync(join(folder, name, 'node_modules', each), { recursive: true });
    file(`${name}/node_modules/${each}/package.json`, JSON.stringify({ name: each, version }));
  }
  file(`${name}/package.json`, JSON.stringify({ dependencies: installed, ...packageJson }));
  for (const [path, text] of Object.entries(files)) file(`${name}/${path}`, text);
  return name;
}

async function coverageOf(args, env = {}) {
  const { clients } = JSON.parse((await doctor([...args, '--json'], env)).stdout);
  return clients.map(({ name, coverage }) => `${name} ${coverage}`).join(', ');
}

it.concurrent.for([
  ['no bundler', {}, {}, 'protected'],
  ['esbuild', { devDependencies: { esbuild: '*' } }, {}, 'unsure'],
  [
    'plugin',
    { devDependencies: { esbuild: '*' } },
    { 'build.mjs': "import 'stormgauge-agent/esbuild';" },
    'protected',
  ],
  ['next', { devDependencies: { next: '*' } }, { 'next.config.ts': 'export default {};' }, 'unsure'],
  [
    'wrapped',
    { devDependencies: { next: '*', vite: '*' } },
    { 'next.config.ts': "from 'stormgauge-agent/next'" },
    'protected',
  ],
])(
  'calls a driver protected only if no bundler can hide it: %s',
  async ([name, packageJson, files, coverage], { expect }) => {
    const app = makeApp(name, { ioredis: '5.4.0', axios: '1.0.0' }, packageJson, files);
    expect(await coverageOf(['--app', app])).toBe(`axios protected, ioredis ${coverage}`);
  },
);

it.concurrent('names an installed package whose package.json is damaged', async ({ expect }) => {
  const app = makeApp('damaged', { pg: '8.20.0' }, {}, { 'node_modules/pg/package.json': '{ "name": ' });
  const { code, stderr } = await doctor(['--app', app]);
  expect([code, stderr]).toEqual([2, expect.stringMatching(/^error: .*pg.package\.json: it is not JSON/)]);
});

it.concurrent('does not call protected what is too new, or switched off', async ({ expect }) => {
  const app = makeApp('ranges', { pg: '99.0.0', ioredis: '5.4.0', mysql2: '3.9.0' }, {});
  expect(await coverageOf(['--app', app], { STORMGAUGE_DISABLE: 'IORedis' })).toBe(
    'ioredis neither, mysql2 protected, pg neither',
  );
});

it.concurrent('believes a running agent about its drivers, and names the clients that it cannot read', async (test) => {
  const { expect } = test;
  const prelude = `require('pg'); require('ioredis'); require('node:net').connect(${flaky.name.split(':')[1]}, '127.0.0.1');`;
  const running = await startService({ prelude, env: { STORMGAUGE_DISABLE: 'ioredis' } });
  test.onTestFinished(running.stop);
  const versions = Object.fromEntries(
    (await running.status()).adapters.map((each) => [each.package, each.version]),
  );
  const app = makeApp(
    'running',
    { pg: versions.pg, ioredis: versions.ioredis, mysql2: '3.9.0', postgres: versions.postgres },
    {},
  );
  const args = ['--app', app, '--agent', await running.printed(/metrics at (\S+)/, 'stderr')];
  expect(await coverageOf(args)).toBe('ioredis neither, mysql2 unsure, pg protected, postgres unsure');
  expect(
    (await doctor(args)).words.match(/talks to \S+ through a client that the agent cannot read/g),
  ).toEqual([expect.stringContaining(flaky.name)]);
});

it.concurrent.for(['utf16le', 'utf16be'])(
  'reads a file in %s, as the agent does',
  async (encoding, { expect }) => {
    const bytes = Buffer.from('\ufeffmode: protect\r\n', 'utf16le');
    const { words } = await doctor([
      file(`${encoding}.yaml`, encoding === 'utf16be' ? bytes.swap16() : bytes),
    ]);
    expect(words).toContain('is valid. Its mode is protect.');
  },
);

it.concurrent("follows the agent's own way to the collector, whatever OpenTelemetry's variables say", async ({
  expect,
}) => {
  const env = {
    STORMGAUGE_COLLECTOR_URL: collector.url,
    OTEL_TRACES_EXPORTER: 'none',
    STORMGAUGE_METRICS_PORT: 'off',
  };
  expect((await doctor([], env)).words).toContain('answered 401. Give its token in STORMGAUGE_INGEST_TOKEN.');
  const { words } = await doctor([], { ...env, STORMGAUGE_INGEST_TOKEN: TOKEN });
  expect(words).toContain('accepts spans');
  expect(words).not.toContain('turns tracing off');
});
