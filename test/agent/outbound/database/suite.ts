// What every database driver must show against its real server. The main suite runs it on the versions in
// package.json, and test/interop/drivers on both ends of each range.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { PATIENCE, startService } from '../../../support/agent-process.js';
import { startDependency, startSpanSink } from '../../../support/mock-dependency.js';
import { FAIL_DISTINCT, SERVERS, startGate } from './servers.js';

/** `holdsReads`: its reads may wait. `reconnects`: it outlives its connection. */
export const DRIVERS = [
  { name: 'pg client', package: 'pg', system: 'postgresql' },
  { name: 'pg pool', package: 'pg', system: 'postgresql', holdsReads: true, reconnects: true },
  { name: 'postgres.js', package: 'postgres', system: 'postgresql', reconnects: true },
  { name: 'mysql2 connection', package: 'mysql2', system: 'mysql' },
  { name: 'mysql2 pool', package: 'mysql2', system: 'mysql', holdsReads: true, reconnects: true },
  { name: 'mongodb', package: 'mongodb', system: 'mongodb', holdsReads: true, reconnects: true },
  { name: 'ioredis', package: 'ioredis', system: 'redis', reconnects: true },
  { name: 'node-redis', package: 'redis', system: 'redis', reconnects: true },
];

// It stays open, however many statements succeed inside a transaction.
const BREAKER = {
  successesToClose: 2,
  minimumAttempts: 2,
  failureRate: '20%',
  open: '600s',
  perRoute: false,
};
const POLICIES = {
  default: {},
  single: { retry: { limit: 1 } },
  broken: { breaker: BREAKER, hold: 'off' },
  holding: { breaker: BREAKER, hold: { max: '600s' } },
  outage: { retry: { limit: 2 }, hold: { max: '100ms' } },
};

export const PRELUDE = `
globalThis.drivers = require('./drivers.cjs');
globalThis.told = (promise) => promise.then(() => 'ok', (error) => error.stormgauge?.reason ?? 'error');
// Each read differs, so that none is a retry.
globalThis.untilUp = async () => { while ((await told(db.read('warm' + Math.random()))) !== 'ok') await sleep(20); };
// All that an application may act on, but for the message.
const kindOf = (error) => error && [
  error.constructor.name, error.name, error.code, error.errno, error.syscall, error.severity, error.sqlState, error.fatal,
  error.codeName, error.errorLabels, /^[A-Z]{4,}\\b/.exec(error.code ? '' : error.message)?.[0], kindOf(error.cause),
].join();
globalThis.seen = (promise) => promise.then(() => ({ kind: 'ok' }), (error) => ({
  kind: kindOf(error), message: error.message, mark: error.stormgauge,
  whole: require('node:util').inspect(error, { showHidden: true, depth: 4 }),
}));
`;

export const FILES = Object.fromEntries(
  ['drivers.cjs', 'features.cjs', 'arguments.cjs'].map((name) => [
    name,
    readFileSync(join(__dirname, name), 'utf8'),
  ]),
);

export const sixCalls = async () => {
  const results = [];
  for (const call of ['read a', 'wrong a', 'wrong a', 'fail a', 'fail b', 'fail a']) {
    const [method, value] = call.split(' ');
    results.push(await told(db[method](`secret-${value}`)));
  }
  return results;
};
export const SIX_RESULTS = ['ok', 'error', 'error', 'error', 'error', 'retry-limit'];

/** Runs the handler in a trace of its own, and gives its value with the trace's client spans. */
export async function traced({ service, sink }, handler, input = undefined) {
  const traceId = crypto.randomUUID().replaceAll('-', '');
  const value = await service.run(handler, input, {
    headers: { traceparent: `00-${traceId}-b7ad6b7169203331-01` },
  });
  const spans = () => sink.spans().filter((span) => span.traceId === traceId);
  await vi.waitUntil(() => spans().some(({ kind }) => kind === 2), PATIENCE);
  return { value, spans: spans().filter(({ kind }) => kind === 3) };
}

/** Connects, as the global `db`. */
export function open(service, name, { port }, isHasty = false) {
  return service.run(
    async ([name, port, isHasty]) => {
      globalThis.db = await drivers[name](port, isHasty);
      await untilUp();
    },
    [name, port, isHasty],
  );
}

/**
 * `prepare` gives the running `servers` and `launch` options. Returns what the suite has started, filled in by the
 * time its tests run: `service` under protect, `bare` with no agent, `sink`, `gates` and `config`.
 */
export function describeDrivers(drivers, prepare) {
  const run = { gates: {} };
  const { gates } = run;
  let deadService;

  beforeAll(async () => {
    const { servers, ...options } = await prepare();
    [run.sink, deadService] = await Promise.all([startSpanSink(), startDependency(503)]);
    run.servers = servers;
    const dependencies = {};
    for (const [index, { name }] of drivers.entries())
      dependencies[`${name} dead`] = { match: `${deadService.name}/${index}`, ...POLICIES.holding };
    for (const { name, system } of drivers.filter(({ system }) => servers[system]))
      for (const [policy, settings] of Object.entries(POLICIES)) {
        gates[`${name} ${policy}`] = await startGate(servers[system]);
        dependencies[`${name} ${policy}`] = {
          match: `127.0.0.1:${gates[`${name} ${policy}`].port}`,
          ...settings,
        };
      }
    run.options = {
      files: FILES,
      prelude: PRELUDE,
      config: JSON.stringify({ mode: 'protect', dependencies }),
      collector: run.sink.url,
      env: { OTEL_BSP_SCHEDULE_DELAY: '50' },
      ...options,
    };
    [run.service, run.bare] = await Promise.all([
      startService(run.options),
      startService({ ...run.options, flags: [] }),
    ]);
  });

  afterAll(async () => {
    await Promise.all([run.service?.stop(), run.bare?.stop()]);
    await Promise.all([run.sink, deadService, ...Object.values(gates)].map((each) => each?.close()));
  });

  async function breakOpen(dependency, fail = () => told(db.fail('secret')), input = undefined) {
    while ((await run.service.metric('breaker_state', { dependency })) !== 2)
      await run.service.run(fail, input);
  }

  describe.for(drivers)('$name', ({ name, system, holdsReads, reconnects }) => {
    const test = it.skipIf(!SERVERS[system]);

    test("takes a repeat for a retry only after the server's own failure, with the same values", async () => {
      const gate = gates[`${name} single`];
      await open(run.service, name, gate);
      const { value, spans } = await traced(run, sixCalls);
      expect(value).toEqual(SIX_RESULTS);
      expect(
        spans.map(({ attributes, status }) => [Number(attributes['stormgauge.attempt']), status.code ?? 0]),
      ).toEqual([[1, 0], ...Array(4).fill([1, 2]), [2, 2]]);
      expect(spans[0].attributes).toMatchObject({ 'db.system.name': system, 'server.port': gate.port });
      expect(JSON.stringify(spans)).not.toContain('secret');
    });

    test('gives a denied retry the error that its last attempt got, as with no agent', async () => {
      const twice = async () => [await seen(db.fail('mine')), await seen(db.fail('mine'))];
      await open(run.bare, name, gates[`${name} single`]);
      await open(run.service, name, gates[`${name} single`]);
      const [{ kind, message }] = await run.bare.run(twice);
      const [first, second] = await run.service.run(twice);
      expect([first, second]).toMatchObject(Array(2).fill({ kind, message }));
      const mark = { dependency: `${name} single`, reason: 'retry-limit', setting: 'retry.limit' };
      expect([first.mark, second.mark]).toEqual([undefined, mark]);
    });

    test("with the breaker open, gives another caller the failure's kind and none of its values, and lets a transaction finish", async () => {
      await open(run.service, name, gates[`${name} broken`]);
      const real = await run.service.run(() => seen(db.fail('secret')));
      await breakOpen(`${name} broken`);
      const denied = await run.service.run(() => seen(db.read('a')));
      expect(denied).toMatchObject({ kind: real.kind, mark: { reason: 'breaker-open' } });
      expect(denied.whole).not.toContain('secret');
      expect(await run.service.run(() => told(db.transaction(() => {})))).toBe('ok');
    });

    test('by default, cuts a storm of retries with errors of the same kind, and leaves other statements alone', async () => {
      await open(run.service, name, gates[`${name} default`]);
      const { failures, reads } = await run.service.run(async () => {
        const [failures, reads] = [[], []];
        const loop = async (value) => {
          // Nothing is denied until the failures have outlasted the last success, which is slow on a busy machine.
          while (reads.length < 5 && failures.length < 20_000) {
            const failure = await seen(db.fail(value));
            failures.push(failure);
            if (failure.mark) reads.push(await told(db.read('a')));
          }
        };
        await Promise.all([...'abcdefgh'].map(loop));
        return { failures: failures.map(({ kind }) => kind), reads };
      });
      expect([new Set(failures).size, [...new Set(reads)]]).toEqual([1, ['ok']]);
    });

    test('holds no call to another dependency while it has a transaction or a pooled connection', async () => {
      await open(run.service, name, gates[`${name} single`]);
      const url = `${deadService.url}/${drivers.findIndex((each) => each.name === name)}`;
      await breakOpen(`${name} dead`, (url) => fetch(url).then((response) => response.text()), url);
      const results = await run.service.run(
        async ([url, isPool]) => {
          const call = (waitMs) =>
            fetch(url, { signal: AbortSignal.timeout(waitMs) }).then(
              ({ status }) => status,
              ({ name }) => name,
            );
          const results = [];
          await db.transaction(async () => results.push(await call(10_000)));
          const connection = isPool ? await db.checkOut() : undefined;
          results.push(isPool ? await call(10_000) : 503);
          connection?.release();
          return [...results, await call(30)];
        },
        [url, name.endsWith('pool')],
      );
      expect(results).toEqual([503, 503, 'TimeoutError']);
    });

    test('under a long hold, settles a write at once, and loses no read when it closes', async () => {
      const gate = gates[`${name} holding`];
      await open(run.service, name, gate);
      await breakOpen(`${name} holding`, () => Promise.race([told(db.fail('secret')), sleep(1000)]));
      const write = await run.service.run(() => told(db.write('unheld')));
      const waiting = await run.service.run(async () => {
        globalThis.reads = Promise.all(['held-1', 'held-2', 'held-3'].map((value) => told(db.read(value))));
        return Promise.race([reads.then(() => false), sleep(100).then(() => true)]);
      });
      if (holdsReads) expect([waiting, gate.received.includes('held-1')]).toEqual([true, false]);
      const reads = await run.service.run(async (holdsReads) => {
        if (!holdsReads) await reads;
        await db.close();
        return reads;
      }, holdsReads);
      for (const result of reads) expect(result).toMatch(holdsReads ? /^ok$/ : /^(ok|breaker-open)$/);
      expect(gate.received.includes('unheld')).toBe(write === 'ok');
    });

    if (reconnects)
      test('through an outage, writes nothing late and fails only in the ways that it does with no agent', async (context) => {
        const calls = fc.record({
          method: fc.constantFrom('read', 'write'),
          tries: fc.integer({ min: 1, max: 4 }),
        });
        const steps = fc.sample(calls, { seed: name.length, numRuns: 10 });
        const [bare, protect] = [
          await outage(run.bare, await startGate(run.servers[system]), steps, context),
          await outage(run.service, gates[`${name} outage`], steps, context),
        ];
        const kindsIn = ({ results }) => [...new Set(results.map(({ kind }) => kind))].sort();
        expect(kindsIn(protect)).toEqual(kindsIn(bare));
        expect(protect.results.some(({ mark }) => mark)).toBe(true);
        expect(protect.written).toEqual(bare.written);
        expect(bare.written).toEqual(['note-before', 'note-after']);
      });

    /** All the steps start together, and each gives a try up by a timer that the agent cannot see. */
    async function outage(service, gate, steps, { skip, onTestFinished }) {
      onTestFinished(gate.close);
      await open(service, name, gate, true);
      await service.run(() => db.write('note-before'));
      await gate.close();
      const results = await service.run(async (steps) => {
        // The first errors after the cut may still be of the connections that it broke.
        for (let n = 0; n < 10; n++) {
          await sleep(15);
          const { whole } = await Promise.race([seen(db.read(`cut-${n}`)), sleep(200).then(() => ({}))]);
          if (/ECONNREFUSED/.test(whole)) break;
        }
        const calls = steps.map(async ({ method, tries }, index) => {
          const all = [];
          for (let n = 0; n < tries; n++) {
            all.push(seen(db[method](`${method === 'write' ? 'note' : 'key'}-${index}`)));
            await Promise.race([all.at(-1), sleep(500)]);
          }
          return Promise.race([Promise.all(all), sleep(2000).then(() => [{ kind: 'waiting' }])]);
        });
        return (await Promise.all(calls)).flat();
      }, steps);
      skip(
        service === run.bare && results.every(({ kind }) => kind === 'waiting'),
        'it cannot be made to fail fast',
      );
      await gate.open();
      await service.run(async () => {
        await untilUp();
        await db.write('note-after');
        await sleep(150);
        await db.close();
      });
      return { results, written: gate.received.match(/note-(?:\d|before|after)/g) };
    }

    if (system === 'mongodb')
      it.skipIf(!SERVERS.mongodb).for([
        ['find', () => db.read('a'), 'retry-limit'],
        ['aggregate', () => db.notes.countDocuments(), 'retry-limit'],
        ['insert', () => db.write('a'), 'ok'],
        ['insert', () => db.notes.insertMany([{}, {}]), 'ok'],
        ['findAndModify', () => db.notes.findOneAndDelete({ value: 'none' }), 'ok'],
      ])(
        "counts the driver's own retry of %s as a second attempt, and stops it only for a read",
        async ([command, call, result]) => {
          await open(run.service, name, gates[`${name} single`]);
          const setFailPoint = (point) =>
            run.service.run(
              (point) =>
                db.client
                  .db('admin')
                  .command(point)
                  .then(() => {}),
              point,
            );
          const data = { failCommands: [command], errorCode: 89, errorLabels: ['RetryableWriteError'] };
          await setFailPoint({ ...FAIL_DISTINCT, mode: { times: 1 }, data });
          const { value, spans } = await traced(run, `() => told((${call})())`);
          await setFailPoint(FAIL_DISTINCT);
          expect(value).toBe(result);
          expect(spans).toMatchObject([
            { name: `${command} notes`, attributes: { 'stormgauge.attempt': 1, 'error.type': '89' } },
            { name: `${command} notes`, attributes: { 'stormgauge.attempt': 2 } },
          ]);
        },
      );

    if (name !== 'ioredis')
      it('sees a connect to a server that is down, and its retry', async () => {
        const stopped = await startDependency();
        await stopped.close();
        const twice = async ([name, port]) => {
          const connect =
            {
              mongodb: () =>
                require('mongodb').MongoClient.connect(
                  `mongodb://127.0.0.1:${port}?serverSelectionTimeoutMS=50`,
                ),
              redis: () => {
                const socket = { host: '127.0.0.1', port, reconnectStrategy: () => new Error('down') };
                return require(name.endsWith('4') ? 'redis4' : 'redis')
                  .createClient({ socket })
                  .on('error', () => {})
                  .connect();
              },
            }[/mongodb|redis/.exec(name)] ?? (async () => (await drivers[name](port)).transaction(() => {}));
          return [await told(connect()), await told(connect())];
        };
        const { value, spans } = await traced(run, twice, [name, Number(new URL(stopped.url).port)]);
        expect(value).toEqual(['error', 'error']);
        expect(
          spans.map(({ attributes, status }) => [attributes['stormgauge.attempt'], status.code]),
        ).toEqual([
          [1, 2],
          [2, 2],
        ]);
      });
  });

  it("keeps the name and length of every function in the drivers' files, and has no fault", async () => {
    const signatures = () =>
      Object.values(require.cache)
        .filter(({ id }) =>
          /node_modules.(pg|pg-pool|mysql2|mongodb|ioredis|@(node-)?redis).(?!node_modules)/.test(id),
        )
        .flatMap(({ id, exports }) => {
          const dataOf = (object) =>
            Object.values(Object.getOwnPropertyDescriptors(Object(object))).map(({ value }) => value);
          return [exports, ...dataOf(exports)]
            .filter((value) => !require('node:util').types.isProxy(value))
            .flatMap((value) => [value, ...dataOf(value?.prototype)])
            .filter((value) => typeof value === 'function')
            .map((value) => `${id} ${value.name} ${value.length}`);
        });
    const [bare, protect] = await Promise.all([run.bare.run(signatures), run.service.run(signatures)]);
    const known = new Set(protect);
    expect(bare.filter((each) => !known.has(each))).toEqual([]);
    expect(run.service.warnings()).toEqual([]);
  });

  return run;
}
