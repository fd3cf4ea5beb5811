import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { startService } from '../../../support/agent-process.js';
import { FORMS } from './arguments.cjs';
import features from './features.cjs';
import { SERVERS, startServers } from './servers.js';
import { DRIVERS, describeDrivers, open, PRELUDE, SIX_RESULTS, sixCalls, traced } from './suite.js';

const STOCK_SDK = `new (require('@opentelemetry/sdk-node').NodeSDK)({
  instrumentations: ['pg', 'mysql2', 'mongodb', 'ioredis', 'redis'].map((name) => {
    const exports = require('@opentelemetry/instrumentation-' + name);
    return new exports[Object.keys(exports).find((key) => key.endsWith('Instrumentation'))]();
  }),
}).start();`;

let servers;
beforeAll(async () => {
  servers = await startServers();
});
afterAll(() => Promise.all(Object.values(servers).map((server) => server.close())));

const redis4 = { ...DRIVERS.at(-1), name: 'node-redis 4' };
const run = describeDrivers([...DRIVERS, redis4], () => ({ servers }));

describe("beside the application's own instrumentation", () => {
  let service;
  beforeAll(async () => {
    service = await startService({ ...run.options, prelude: STOCK_SDK + PRELUDE });
    return service.stop;
  });

  // That of a pg pool adds a span for each checkout, which test/agent/outbound/clients.test.ts covers.
  it.for(DRIVERS.filter(({ name }) => !/postgres.js|pg pool/.test(name)))(
    '$name makes no second span',
    async (driver, { skip }) => {
      skip(!SERVERS[driver.system]);
      await open(service, driver.name, run.gates[`${driver.name} single`]);
      const { value, spans } = await traced({ ...run, service }, sixCalls);
      expect(value).toEqual(SIX_RESULTS);
      const attempts = spans.map(({ attributes }) => Number(attributes['stormgauge.attempt']));
      expect(attempts.sort()).toEqual([1, 1, 1, 1, 1, 2]);
      expect(
        spans.filter(({ attributes }) => !attributes['stormgauge.denied']).map(({ scope }) => scope),
      ).toEqual(Array(5).fill(`@opentelemetry/instrumentation-${driver.package}`));
    },
  );
});

// The suite has left these breakers open.
it.for([
  [
    'mongodb',
    'mongodb',
    (port) =>
      new (require('mongodb').MongoClient)(`mongodb://127.0.0.1:${port}`)
        .db('shop')
        .collection('notes')
        .findOne({ value: 'late' }, { signal: AbortSignal.timeout(20) }),
  ],
  [
    'mysql2 pool',
    'mysql',
    (port) =>
      require('mysql2/promise')
        .createPool({ host: '127.0.0.1', port })
        .query({ sql: "select 'late'", timeout: 20 }),
  ],
  [
    'pg pool',
    'postgresql',
    (port) => new (require('pg').Pool)({ host: '127.0.0.1', port, query_timeout: 20 }).query("select 'late'"),
  ],
])(
  "ends a hold at the application's own signal or timeout, and sends nothing, with %s",
  async ([name, system, call], { skip }) => {
    skip(!SERVERS[system]);
    const dependency = `${name} holding`;
    const gate = run.gates[dependency];
    expect(await run.service.run(`(port) => told((${call})(port))`, gate.port)).not.toBe('ok');
    expect(await run.service.metric('held_total', { dependency, outcome: 'abandoned' })).toBe(1);
    expect(gate.received).not.toMatch(/\blate\b/);
  },
);

it.skipIf(!SERVERS.mongodb)(
  'never holds a MongoDB pipeline that writes, or a command that it cannot read',
  async () => {
    const results = await run.service.run(async (port) => {
      const shop = new (require('mongodb').MongoClient)(
        `mongodb://127.0.0.1:${port}?directConnection=true`,
      ).db('shop');
      const notes = shop.collection('notes');
      return [
        await told(notes.aggregate([{ $out: 'copy' }]).toArray()),
        await told(notes.aggregate([{ $merge: 'copy' }]).toArray()),
        await told(shop.command({ aggregate: 'notes', pipeline: [{ $out: 'copy' }], cursor: {} })),
      ];
    }, run.gates['mongodb holding'].port);
    for (const result of results) expect(result).toMatch(/^(ok|breaker-open)$/);
  },
);

it.for(Object.keys(features))(
  'changes nothing that the less usual uses of a %s driver show',
  async (system, { skip }) => {
    skip(!SERVERS[system]);
    const { port } = servers[system];
    const bare = JSON.parse(JSON.stringify(await features[system](port)));
    const use = ([system, port]) => require('./features.cjs')[system](port);
    expect(await run.service.run(use, [system, port])).toEqual(bare);
    expect(run.service.warnings()).toEqual([]);
  },
);

it.for(DRIVERS.filter(({ name }) => /^(pg|mysql2) /.test(name)))(
  '$name takes and refuses generated arguments as it does with no agent',
  async ({ name, system }, { skip }) => {
    skip(!SERVERS[system]);
    const calls = fc.record({
      form: fc.constantFrom(...FORMS),
      isValid: fc.boolean(),
      values: fc.constantFrom('none', 'inside', 'second', 'undefined', 'text'),
      callback: fc.constantFrom('none', 'inside', 'last'),
    });
    // mysql2 itself throws outside the call when it has no text.
    const cases = fc
      .sample(calls, { seed: 1, numRuns: 150 })
      .filter(({ form }) => system !== 'mysql' || /text|object|frozen/.test(form));
    const call = (input) => require('./arguments.cjs').call(...input);
    const input = [name, servers[system].port, cases];
    expect(await run.service.run(call, input)).toEqual(await run.bare.run(call, input));
    expect(run.service.warnings()).toEqual([]);
  },
);
