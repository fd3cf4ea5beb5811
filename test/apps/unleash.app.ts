// Unleash, the feature flag server, as it is published: Express and Knex on PostgreSQL. It runs beside Datadog.
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { unusedPort } from '../support/database-server.js';
import { postgresProgram } from '../support/postgres.js';
import { recipe } from '../support/recipes.js';
import { faceOutage } from './outage.js';
import { argumentsOf, startVendor } from './vendor.js';
import { inWorkspace, startApp, workspace } from './workspace.js';

describe.skipIf(!workspace || !postgresProgram)('Unleash beside Datadog', () => {
  const datadogs = {};
  afterAll(() => {
    for (const { close } of Object.values(datadogs)) close();
  });

  const copies = faceOutage({
    name: 'unleash',
    async start({ mode, env }) {
      datadogs[mode] = await startVendor();
      return startApp(inWorkspace('unleash'), argumentsOf(recipe('dd-trace/init'), mode), {
        ...env,
        HTTP_HOST: '127.0.0.1',
        DATABASE_SSL: 'false',
        AUTH_TYPE: 'none',
        DD_TRACE_AGENT_URL: `http://${datadogs[mode].address}`,
        DD_DOGSTATSD_PORT: await unusedPort(),
      });
    },
    request: (n) => ({ path: n % 2 === 0 ? '/api/admin/tag-types' : '/api/admin/context' }),
    samples: [{ path: '/api/admin/tag-types' }, { path: '/api/admin/strategies' }, { path: '/health' }],
    drivers: ['pg'],
  });

  // Unleash first runs each of its jobs at a random moment within 30 s of starting. If the database stops during such
  // a run, the rejection is unhandled and Unleash exits, with or without the agent. So the outage comes after that.
  beforeAll(() => sleep(30_000));

  it("still reports to Datadog, whose uploads are not taken for the service's calls", async () => {
    for (const [mode, { uploads }] of Object.entries(datadogs))
      for (const span of ['express.request', 'pg.query'])
        expect(
          uploads.some(({ text }) => text.includes(span)),
          `${span} under ${mode}`,
        ).toBe(true);
    expect(await copies.observe.app.metrics()).not.toContain(datadogs.observe.address);
  });
});
