// A Next.js standalone build on postgres.js and ioredis, copied to where nothing else is installed.
import { cpSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { makeFolder } from '../package/project.js';
import { postgresProgram } from '../support/postgres.js';
import { recipe } from '../support/recipes.js';
import { redisProgram, startRedis } from '../support/redis.js';
import { faceOutage } from './outage.js';
import { inWorkspace, runNode, startApp, workspace } from './workspace.js';

/** A build otherwise asks the registry whether there is a newer Next.js. */
const SETTINGS = `experimental: { agentUpgrade: false }, generateBuildId: () => 'same', output:`;

describe.skipIf(!workspace || !postgresProgram || !redisProgram)('Next.js', () => {
  const deployed = makeFolder();
  const serverOf = (build) => join(deployed.path, build, 'next/server.js');
  let redis;
  beforeAll(async () => {
    redis = await startRedis();
    const config = recipe('withStormgauge').replace('output:', SETTINGS);
    for (const [name, text] of Object.entries({
      bare: config.replace('withStormgauge(', '('),
      agent: config,
    })) {
      writeFileSync(inWorkspace('next/next.config.mjs'), text);
      rmSync(inWorkspace('next/.next'), { recursive: true, force: true });
      const printed = await runNode(inWorkspace('next'), ['../node_modules/next/dist/bin/next', 'build']);
      expect(printed).not.toContain('stormgauge-agent');
      cpSync(inWorkspace('next/.next/standalone'), join(deployed.path, name), {
        recursive: true,
        verbatimSymlinks: true,
      });
    }
  });
  afterAll(() => redis?.close().then(deployed.remove));
  const start = (cwd, args, env) =>
    startApp(cwd, args, { HOSTNAME: '127.0.0.1', REDIS_URL: redis.url, ...env });

  const copies = faceOutage({
    name: 'shop',
    start: ({ mode, env }) => start(deployed.path, [serverOf(mode === 'bare' ? 'bare' : 'agent')], env),
    request: (n) => ({ path: n % 5 === 0 ? '/featured' : `/products/${n}` }),
    samples: [{ path: '/products/7' }, { path: '/featured' }, { path: '/edge' }],
    drivers: ['postgres', 'ioredis'],
  });

  it.for([
    [
      '`next start`',
      () => [inWorkspace('next'), ['../node_modules/next/dist/bin/next', 'start', '-H', '127.0.0.1']],
    ],
    [
      'the flag as well',
      () => [join(deployed.path, 'agent/next'), ['--import', 'stormgauge-agent/register', 'server.js']],
    ],
  ])('counts each call once with %s', async ([, command], { onTestFinished }) => {
    const { address } = copies.bare.proxy;
    const app = await start(...command(), {
      DATABASE_URL: `postgres://postgres@${address}/postgres`,
      OTEL_TRACES_EXPORTER: 'none',
    });
    onTestFinished(app.stop);
    for (const id of [1, 2, 3]) expect((await fetch(`${app.url}/products/${id}`)).status).toBe(200);
    const { dependencies } = await app.status();
    expect(dependencies.find(({ name }) => name === address)).toMatchObject({ calls: 3, attempts: 3 });
  });
});
