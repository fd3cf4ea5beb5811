// The recipe for a function, in a host that freezes the process at the moment that its handler has answered.
import { mkdirSync, writeFileSync } from 'node:fs';
import { expect, it, vi } from 'vitest';
import { PATIENCE } from '../support/agent-process.js';
import { launchCollector } from '../support/collector.js';
import { startDependency } from '../support/mock-dependency.js';
import { recipe } from '../support/recipes.js';
import { inWorkspace, startApp, workspace } from './workspace.js';

const FILES = {
  'handle.mjs': `export async function handle() {
    for (let attempt = 0; attempt < 3; attempt++) await (await fetch(process.env.STOCK_URL)).text();
  }`,
  'host.mjs': `import { createServer } from 'node:http';
    import { handler } from './function.mjs';
    createServer((_, response) => response.end()).listen(Number(process.env.PORT), '127.0.0.1');
    process.on('SIGUSR2', async () => {
      await handler({});
      process.kill(process.pid, 'SIGSTOP');
    });
    console.log('pid', process.pid);`,
};

it.skipIf(!workspace)(
  'a function that is frozen as it answers has delivered its retries',
  async ({ onTestFinished }) => {
    const [stock, collector] = await Promise.all([
      startDependency(503),
      launchCollector({ settings: { limits: { holdTime: '2s' } } }),
    ]);
    onTestFinished(() => Promise.all([stock.close(), collector.stop()]));
    mkdirSync(inWorkspace('serverless'), { recursive: true });
    for (const [name, text] of Object.entries({ ...FILES, 'function.mjs': recipe('flush()') }))
      writeFileSync(inWorkspace('serverless', name), text);
    const host = await startApp(inWorkspace('serverless'), ['host.mjs'], {
      OTEL_SERVICE_NAME: 'checkout',
      STORMGAUGE_COLLECTOR_URL: collector.url,
      STORMGAUGE_METRICS_PORT: 'off',
      STOCK_URL: stock.url,
    });
    onTestFinished(host.stop);

    process.kill(
      Number(await vi.waitFor(async () => /pid (\d+)/.exec(host.output())[1], PATIENCE)),
      'SIGUSR2',
    );
    await vi.waitFor(async () => {
      expect((await collector.get('/api/v1/edges')).edges).toMatchObject([
        { caller: 'checkout', calls: 1, attempts: 3 },
      ]);
    }, PATIENCE);
  },
);
