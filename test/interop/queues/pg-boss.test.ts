import { afterAll, beforeAll, describe, it } from 'vitest';
import { deliveriesOf, told } from '../../agent/queues/worker-service.js';
import { launch } from '../../support/agent-process.js';
import { startDependency, startSpanSink } from '../../support/mock-dependency.js';
import { postgresProgram, startPostgres } from '../../support/postgres.js';
import { findNode26, installed } from '../node/project.js';

const node = findNode26();
const IMPORTS = { mjs: "import { PgBoss } from 'pg-boss';", cjs: "const { PgBoss } = require('pg-boss');" };
const WORKER = `
const { POSTGRES, SCHEMA, MAIL } = process.env;
const boss = new PgBoss({ connectionString: POSTGRES, schema: SCHEMA });
boss.start().then(async () => {
  await boss.createQueue('mail', { retryLimit: 4, retryDelay: 0 });
  await boss.work('mail', { pollingIntervalSeconds: 0.5 }, async ([job]) => {
    for (let attempt = 0; attempt < 2; attempt++) if ((await fetch(MAIL + job.data.to)).ok) return;
    throw new Error('down');
  });
  await boss.send('mail', { to: '/ann' });
});`;

describe.skipIf(!node || !postgresProgram).concurrent('pg-boss', () => {
  let postgres, projects;
  beforeAll(async () => {
    postgres = await startPostgres();
    projects = { oldest: await installed('pg-boss-oldest'), newest: await installed('pg-boss-newest') };
  });
  afterAll(() => postgres.close());

  it.for([
    ['oldest', 'mjs'],
    ['newest', 'mjs'],
    ['newest', 'cjs'],
  ])('the %s version, from .%s, counts redeliveries as retries', async ([version, syntax], test) => {
    const [sink, mail] = await Promise.all([
      startSpanSink(),
      startDependency((_, at) => (at < 4 ? 503 : 200)),
    ]);
    const app = launch({
      project: projects[version],
      node,
      mode: 'protect',
      files: { [`app.${syntax}`]: IMPORTS[syntax] + WORKER },
      collector: sink.url,
      env: { POSTGRES: postgres.url, SCHEMA: `${version}_${syntax}`, MAIL: mail.url },
    });
    test.onTestFinished(() => app.stop().then(sink.close).then(mail.close));
    test.expect(told(await deliveriesOf(sink, 'mail', 3))).toEqual(['1 failed', '2 failed', '3 ok']);
    test.expect(await app.metric('retries_total', { dependency: mail.name })).toBe(4);
    test.expect(app.warnings()).toEqual([]);
  });
});
