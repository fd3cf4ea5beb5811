// The packed agent's plugins, each on a service that has every package of the manifest. A bundle runs in a folder of
// its own, where nothing is installed.
import { cpSync, existsSync, mkdirSync, readdirSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, it, vi } from 'vitest';
import { run } from '../interop/cache.js';
import { startServer } from '../interop/server.js';
import { PATIENCE, ROOT, sumOf } from '../support/agent-process.js';
import { unusedPort } from '../support/database-server.js';
import { recipe } from '../support/recipes.js';
import { install, makeFolder, THIS_NODE } from './project.js';

const DRIVERS = [
  'pg',
  'postgres',
  'mysql2',
  'ioredis',
  'redis',
  'mongodb',
  'amqplib',
  'undici',
  '@grpc/grpc-js',
];
const OTHERS = ['kafkajs', 'bullmq', '@aws-sdk/client-sqs', 'express'];
/** Optional peers of the drivers, which any bundle of them has to leave out. */
const ABSENT =
  /^(?:@mongodb-js\/zstd|kerberos|snappy|socks|gcp-metadata|mongodb-client-encryption|@aws-sdk\/credential-providers|@valkey\/.*|pg-native)$/;

const SERVICE = `
import net from 'node:net';
import { SQSClient } from '@aws-sdk/client-sqs';
import grpc from '@grpc/grpc-js';
import amqplib from 'amqplib';
import { Worker } from 'bullmq';
import express from 'express';
import Redis from 'ioredis';
import { Kafka } from 'kafkajs';
import { MongoClient } from 'mongodb';
import mysql from 'mysql2/promise';
import pg from 'pg';
import postgres from 'postgres';
import { createClient } from 'redis';
import { withScope } from 'stormgauge-agent';
import { Agent, request } from 'undici';

globalThis.kept = [SQSClient, Worker, Kafka, express];
const host = '127.0.0.1';
const ignore = () => {};
const clients = {
  pg: (port) => new pg.Pool({ host, port }).query('select 1'),
  postgres: (port) => postgres({ host, port })\`select 1\`,
  mysql2: (port) => mysql.createPool({ host, port }).query('select 1'),
  ioredis: (port) => new Redis({ host, port, retryStrategy: null }).on('error', ignore).get('key'),
  redis: (port) => createClient({ socket: { host, port, reconnectStrategy: false } }).on('error', ignore).connect(),
  mongodb: (port) => MongoClient.connect('mongodb://' + host + ':' + port, { serverSelectionTimeoutMS: 300 }),
  amqplib: (port) => amqplib.connect({ hostname: host, port }),
  undici: (port) => request('http://' + host + ':' + port, { dispatcher: new Agent() }),
  '@grpc/grpc-js': (port) => new Promise((resolve) =>
    new grpc.Client(host + ':' + port, grpc.credentials.createInsecure())
      .makeUnaryRequest('/a.B/Get', Buffer.from, String, '', resolve)),
  own: (port) => new Promise((resolve) => net.connect(port, host).on('error', resolve)),
};
const ports = Object.entries(JSON.parse(process.env.PORTS));
Promise.allSettled(ports.map(([name, port]) => withScope(async () => clients[name](port))))
  .then(() => console.log('tried all'));
setInterval(ignore, 1000);`;

const BUILDS = {
  esbuild: [recipe('stormgauge-agent/esbuild'), 'build.mjs', ['build.mjs']],
  // With the banner that CommonJS drivers need in any ES module bundle of esbuild's.
  'esbuild, as an ES module': [
    recipe('stormgauge-agent/esbuild').replace(
      "server.cjs',",
      `server.mjs', format: 'esm', banner: { js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url);" },`,
    ),
    'build.mjs',
    ['build.mjs'],
  ],
  webpack: [
    // Minifying this much takes webpack most of a minute.
    recipe('stormgauge-agent/webpack').replace(
      'mode:',
      `externals: [${ABSENT}], externalsType: 'commonjs', optimization: { minimize: false }, mode:`,
    ),
    'webpack.config.mjs',
    ['webpack.mjs'],
  ],
  vite: [recipe('stormgauge-agent/vite'), 'vite.config.mjs', ['node_modules/vite/bin/vite.js', 'build']],
};

const WEBPACK = `
import webpack from 'webpack';
import config from './webpack.config.mjs';
webpack(config, (error, stats) => {
  const complaints = String(error ?? stats.toString('errors-warnings'));
  if (error || stats.hasErrors() || complaints.includes('stormgauge')) throw new Error(complaints);
});`;

let project;
beforeAll(async () => {
  const packed = makeFolder();
  await run(process.execPath, ['src/packaging/agent.mjs', packed.path], { cwd: ROOT });
  project = await install(THIS_NODE, join(packed.path, readdirSync(packed.path)[0]));
  packed.remove();
  for (const name of [...DRIVERS, ...OTHERS, 'esbuild', 'webpack', 'vite']) {
    const link = join(project.cwd, 'node_modules', name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(realpathSync(join(ROOT, 'node_modules', name)), link);
  }
  project.write('webpack.mjs', WEBPACK);
});
afterAll(() => project?.remove());

async function buildAndStart([config, file, command], service, env, { onTestFinished }) {
  rmSync(join(project.cwd, 'dist'), { recursive: true, force: true });
  project.write('server.mjs', service);
  project.write(file, config);
  await project.run('node', command, { NODE_ENV: 'production' });
  const deployed = makeFolder();
  cpSync(join(project.cwd, 'dist'), deployed.path, { recursive: true });
  const entry = ['server.cjs', 'server.mjs'].find((name) => existsSync(join(deployed.path, name)));
  const started = startServer(process.execPath, [entry], {
    cwd: deployed.path,
    env: { OTEL_TRACES_EXPORTER: 'none', STORMGAUGE_METRICS_PORT: '0', ...env },
  });
  onTestFinished(() => started.stop().then(deployed.remove));
  return started;
}

it.for(Object.keys(BUILDS))(
  '%s: the bundle starts the agent, which sees every driver in it',
  async (name, test) => {
    const { expect } = test;
    const ports = {};
    for (const client of [...DRIVERS, 'own']) ports[client] = await unusedPort();
    const service = await buildAndStart(BUILDS[name], SERVICE, { PORTS: JSON.stringify(ports) }, test);
    await service.printed(/(tried all)/);
    const agent = await service.printed(/metrics at (\S+)\/metrics/);

    const { adapters, unseenClients, faults } = await (await fetch(`${agent}/status`)).json();
    const patched = adapters.filter(({ state }) => state === 'patched').map(({ adapter }) => adapter);
    expect(patched).toEqual(expect.arrayContaining([...DRIVERS, ...OTHERS]));
    expect(unseenClients).toMatchObject([{ address: `127.0.0.1:${ports.own}` }]);
    expect(faults).toEqual({});
    const metrics = await (await fetch(`${agent}/metrics`)).text();
    const attemptsOf = (client) =>
      sumOf(metrics, 'stormgauge_attempts_total', { dependency: `127.0.0.1:${ports[client]}` });
    // amqplib's adapter reads deliveries, and there are none.
    expect(DRIVERS.filter((client) => attemptsOf(client) === 0)).toEqual(['amqplib']);
  },
);

it('leaves a bundle as it would be without the agent under STORMGAUGE_MODE=off', async (test) => {
  const ports = { pg: await unusedPort(), postgres: await unusedPort() };
  const service = `${SERVICE}\nconsole.log('agent:', Symbol.for('stormgauge.agent') in globalThis);`;
  const env = { STORMGAUGE_MODE: 'off', PORTS: JSON.stringify(ports) };
  const started = await buildAndStart(BUILDS.esbuild, service, env, test);
  await started.printed(/(tried all)/);
  test.expect(await started.printed(/agent: (\w+)/)).toBe('false');
});

it('needs no `require` in an ES module bundle that has no CommonJS package', async (test) => {
  const [config, ...rest] = BUILDS.esbuild;
  const service =
    "import { withScope } from 'stormgauge-agent';\nawait withScope(() => fetch(process.env.URL)).catch(() => {});\nsetInterval(() => {}, 1000);";
  const build = [config.replace("server.cjs',", "server.mjs', format: 'esm',"), ...rest];
  const started = await buildAndStart(
    build,
    service,
    { URL: `http://127.0.0.1:${await unusedPort()}` },
    test,
  );
  const metrics = await started.printed(/metrics at (\S+)/);
  await vi.waitFor(
    async () => test.expect(sumOf(await (await fetch(metrics)).text(), 'stormgauge_calls_total')).toBe(1),
    PATIENCE,
  );
});

it.for(['esbuild', 'webpack'])(
  '%s: refuses a build for a browser, and says what to set',
  async (name, test) => {
    const [config, ...rest] = BUILDS[name];
    await test
      .expect(buildAndStart([config.replace(/(platform|target): 'node',/, ''), ...rest], '', {}, test))
      .rejects.toThrow(/is for a bundle that Node runs\. Set (platform|target): 'node'/);
  },
);

it('withStormgauge keeps what the configuration has, in each form that it may take', async ({ expect }) => {
  project.write(
    'next.mjs',
    `import { withStormgauge } from 'stormgauge-agent/next';
    const own = { basePath: '/shop', serverExternalPackages: ['sharp'], transpilePackages: ['postgres'] };
    const forms = [withStormgauge(own), withStormgauge(Promise.resolve(own)), withStormgauge(async (basePath) => ({ ...own, basePath }))('/shop')];
    console.log(JSON.stringify(await Promise.all(forms)));`,
  );
  const [config, ...others] = JSON.parse(await project.run('node', ['next.mjs']));
  expect(others).toEqual([config, config]);
  expect(config).toMatchObject({
    basePath: '/shop',
    serverExternalPackages: expect.arrayContaining(['sharp', 'ioredis']),
  });
  expect(config.serverExternalPackages).not.toContain('postgres');
});
