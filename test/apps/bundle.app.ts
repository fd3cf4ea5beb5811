// Express and pg in one minified esbuild bundle, run where nothing is installed.
import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { makeFolder } from '../package/project.js';
import { PATIENCE } from '../support/agent-process.js';
import { unusedPort } from '../support/database-server.js';
import { postgresProgram } from '../support/postgres.js';
import { recipe } from '../support/recipes.js';
import { faceOutage } from './outage.js';
import { inWorkspace, runNode, startApp, workspace } from './workspace.js';

describe.skipIf(!workspace || !postgresProgram)('an esbuild bundle', () => {
  const deployed = makeFolder();
  afterAll(deployed.remove);
  beforeAll(async () => {
    const script = recipe('stormgauge-agent/esbuild');
    for (const [name, text] of Object.entries({ agent: script, bare: script.replace('stormgauge()', '') })) {
      writeFileSync(inWorkspace('bundle/build.mjs'), text);
      await runNode(inWorkspace('bundle'), ['build.mjs']);
      cpSync(inWorkspace('bundle/dist/server.cjs'), join(deployed.path, `${name}.cjs`));
    }
  });

  faceOutage({
    name: 'catalogue',
    start: ({ mode, env }) => startApp(deployed.path, [mode === 'bare' ? 'bare.cjs' : 'agent.cjs'], env),
    request: (n) => ({ path: `/products/${n}` }),
    samples: [{ path: '/products/7' }],
    drivers: ['pg'],
  });

  it('built without the plugin, is named as a client that the agent cannot read', async ({
    onTestFinished,
  }) => {
    const address = `127.0.0.1:${await unusedPort()}`;
    const args = ['--import', 'stormgauge-agent/register', join(deployed.path, 'bare.cjs')];
    const env = { DATABASE_URL: `postgres://postgres@${address}/postgres`, OTEL_TRACES_EXPORTER: 'none' };
    const app = await startApp(inWorkspace(), args, env);
    onTestFinished(app.stop);
    expect((await fetch(`${app.url}/products/7`)).status).toBe(500);
    expect((await app.status()).dependencies).toMatchObject([{ name: address, calls: 1, attempts: 4 }]);
    await vi.waitFor(
      async () => expect(app.output()).toMatch(/cannot read, in \S+bare\.cjs.*bundler plugin/),
      PATIENCE,
    );
  });
});
