// NestJS on Prisma, with a RabbitMQ consumer, beside Sentry.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { PATIENCE, ROOT } from '../support/agent-process.js';
import { postgresProgram } from '../support/postgres.js';
import { rabbitmqProgram, startRabbitmq } from '../support/rabbitmq.js';
import { recipe } from '../support/recipes.js';
import { faceOutage } from './outage.js';
import { argumentsOf, startVendor } from './vendor.js';
import { inWorkspace, runNode, startApp, workspace } from './workspace.js';

async function query(connectionString, text) {
  const client = new pg.Client({ connectionString });
  await client.connect();
  return client.query(text).finally(() => client.end());
}

describe.skipIf(!workspace || !postgresProgram || !rabbitmqProgram)('NestJS beside Sentry', () => {
  const databases = {};
  let rabbitmq;
  let sentry;
  beforeAll(async () => {
    [rabbitmq, sentry] = await Promise.all([startRabbitmq(), startVendor()]);
    // Generating a client does not use the schema engine, but Prisma downloads one unless it is given a path.
    await runNode(inWorkspace('nest'), ['../node_modules/prisma/build/index.js', 'generate'], {
      PRISMA_SCHEMA_ENGINE_BINARY: '/bin/false',
    });
    await runNode(inWorkspace('nest'), [join(ROOT, 'node_modules/typescript/bin/tsc')]);
    writeFileSync(inWorkspace('nest/server.mjs'), "import './dist/server.js';");
  });
  afterAll(() => Promise.all([rabbitmq?.close(), sentry?.close()]));

  const copies = faceOutage({
    name: 'orders',
    async start({ mode, env, postgres }) {
      const inOwnDatabase = (url) => url.replace(/postgres$/, mode);
      databases[mode] = inOwnDatabase(postgres.url);
      await query(postgres.url, `create database ${mode}`);
      await query(databases[mode], 'create table orders (id int primary key, item text not null)');
      return startApp(inWorkspace('nest'), argumentsOf(recipe('instrument.mjs'), mode), {
        ...env,
        DATABASE_URL: inOwnDatabase(env.DATABASE_URL),
        AMQP_URL: rabbitmq.url,
        QUEUE: mode,
        SENTRY_DSN: `http://key@${sentry.address}/${Object.keys(databases).length}`,
      });
    },
    request: (n) => ({ path: `/orders/${n}`, method: n % 4 === 0 ? 'POST' : 'GET' }),
    samples: [{ path: '/orders/0' }],
    drivers: ['pg', 'amqplib'],
  });

  it('stores every order that was placed, before, in and after the outage', async () => {
    for (const [mode, { users }] of Object.entries(copies)) {
      const placed = users.filter(({ asked }) => asked.method === 'POST').length;
      await vi.waitFor(
        async () =>
          expect((await query(databases[mode], 'select id from orders')).rowCount, mode).toBe(placed),
        PATIENCE,
      );
    }
  });

  it("still reports to Sentry, whose uploads are not taken for the service's calls", async () => {
    for (const project of [1, 2, 3])
      expect(
        sentry.uploads.some(
          ({ path, text }) => path.startsWith(`/api/${project}/`) && text.includes('"type":"transaction"'),
        ),
      ).toBe(true);
    expect(await copies.observe.app.metrics()).not.toContain(sentry.address);
  });
});
