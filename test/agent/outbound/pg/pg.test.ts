import { once } from 'node:events';
import { createServer } from 'node:net';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { PATIENCE, startService } from '../../../support/agent-process.js';
import { startSpanSink } from '../../../support/mock-dependency.js';
import { postgresProgram, startPostgres } from '../../../support/postgres.js';
import { postgresTap } from '../clients/servers.js';

const PRELUDE = `
globalThis.pg = require('pg');
globalThis.open = (port, options) =>
  new pg.Pool({ connectionString: 'postgres://postgres:hunter2@127.0.0.1:' + port, ...options }).on('error', () => {});
globalThis.told = (promise) => promise.then(() => 'ok', (error) => error.stormgauge?.reason ?? error.code ?? error.message);
globalThis.raise = (code) => 'call raise($$' + code + '$$)';
`;
const POLICIES = {
  plain: {},
  single: { retry: { limit: 1 } },
  broken: {
    breaker: { minimumAttempts: 2, failureRate: '50%', open: '60s', successesToClose: 2, perRoute: false },
    hold: 'off',
  },
  hasty: { timeout: '300ms' },
};

describe.skipIf(!postgresProgram)('pg under protect', () => {
  const taps = {};
  let postgres;
  let service;
  let sink;

  beforeAll(async () => {
    [postgres, sink] = await Promise.all([startPostgres(), startSpanSink()]);
    const dependencies = {};
    for (const [name, policy] of Object.entries(POLICIES)) {
      taps[name] = await postgresTap(postgres);
      dependencies[name] = { match: `127.0.0.1:${taps[name].port}`, ...policy };
    }
    const config = JSON.stringify({ mode: 'protect', defaults: { retry: { attempts: 3 } }, dependencies });
    service = await startService({
      prelude: PRELUDE,
      config,
      collector: sink.url,
      env: { OTEL_BSP_SCHEDULE_DELAY: '50' },
    });
    await service.run(async (port) => {
      await open(port).query(`create table items (id int primary key);
        create procedure raise(code text) language plpgsql as $$ begin raise using errcode = code; end $$`);
    }, postgres.port);
  });
  afterAll(() =>
    Promise.all([service, postgres, sink, ...Object.values(taps)].map((each) => (each.close ?? each.stop)())),
  );

  const sent = (name) => taps[name].received.splice(0).join('');

  it('never repeats a statement, whatever retry.attempts says', async () => {
    expect(await service.run((port) => told(open(port).query(raise('53300'))), taps.plain.port)).toBe(
      '53300',
    );
    expect(sent('plain').match(/call raise/g)).toHaveLength(1);
  });

  it("does not take a statement's own error, or other values, for a retry", async () => {
    const results = await service.run(async (port) => {
      const pool = open(port);
      const results = [];
      for (const text of [
        'insert into items values (1), (1)',
        'selec',
        'select 1/0',
        raise('40001'),
        raise('40P01'),
      ])
        for (let n = 0; n < 2; n++) results.push(await told(pool.query(text)));
      for (const code of ['53300', '25006', '25006'])
        results.push(await told(pool.query('call raise($1)', [code])));
      return results;
    }, taps.single.port);
    const twice = ['23505', '42601', '22012', '40001', '40P01'].flatMap((code) => [code, code]);
    expect(results).toEqual([...twice, '53300', '25006', 'retry-limit']);
  });

  it('follows retries made from callbacks, on a pool and on a client', async () => {
    const results = await service.run(async (port) => {
      const pool = open(port);
      const twice = (send) =>
        new Promise((done) =>
          send((first) => send((second) => done([first.code, second.stormgauge.reason]))),
        );
      const client = await pool.connect();
      return [
        await twice((callback) => pool.query(raise('53300'), callback)),
        await twice((callback) => client.query({ text: raise('53200'), callback })),
      ];
    }, taps.single.port);
    expect(results).toEqual([
      ['53300', 'retry-limit'],
      ['53200', 'retry-limit'],
    ]);
  });

  it('with the breaker open, refuses new work but lets every transaction run to its end', async () => {
    const results = await service.run(async (port) => {
      const [pool, poolOfOne] = [open(port), open(port, { max: 1 })];
      const [inside, outside, spare] = [await pool.connect(), await pool.connect(), await pool.connect()];
      spare.release();
      await poolOfOne.query('begin');
      await inside.query('begin');
      // Failures inside a transaction count against the breaker too.
      for (let n = 0; n < 12; n++) {
        await inside.query('savepoint a');
        await told(inside.query(raise('53200')));
        await inside.query('rollback to a');
      }
      const unconnected = new pg.Client({ host: '127.0.0.1', port });
      return {
        refused: [
          await told(pool.query('select 1')),
          await told(pool.connect()),
          await told(outside.query('select 1')),
          ...(await Promise.all([told(unconnected.connect()), told(unconnected.query('select 1'))])),
          await new Promise((done) =>
            pool.connect((error, _, release) => done(release() ?? error.stormgauge.reason)),
          ),
        ],
        passed: [
          await told(inside.query('insert into items values (2)')),
          await told(inside.query('commit')),
          await told(poolOfOne.query('insert into items values (3)')),
          await told(poolOfOne.query('rollback')),
          ...(await Promise.all(['begin', 'select 1', 'rollback'].map((text) => told(outside.query(text))))),
          await told(outside.query('select pg_advisory_unlock(1)')),
        ],
        afterCommit: await told(inside.query('select 1')),
      };
    }, taps.broken.port);
    expect(results).toEqual({
      // What is queued behind a denied connect fails as it does behind a refused one.
      refused: Array(6).fill('breaker-open').with(4, 'Connection terminated unexpectedly'),
      passed: Array(8).fill('ok'),
      afterCommit: 'breaker-open',
    });
  });

  it('times out a wait for a connection, never sends its statement, and loses no connection', async () => {
    const results = await service.run(async (port) => {
      const pool = open(port, { max: 1 });
      let held;
      while (!held) held = await pool.connect().catch(() => {});
      const waited = await Promise.all([told(pool.query("select 'unwanted'")), told(pool.connect())]);
      held.release();
      while (pool.idleCount === 0 || pool.waitingCount > 0) await sleep(5);
      return [...waited, await told(pool.query('select pg_sleep(5)'))];
    }, taps.hasty.port);
    expect(results).toEqual(Array(3).fill('ETIMEDOUT'));
    expect(sent('hasty')).not.toContain('unwanted');
  });

  it("keeps the application's frames in a stack, and a mistaken call's exception", async () => {
    const [stack, thrown] = await service.run(async function findItems(port) {
      const client = await open(port).connect();
      try {
        await client.query('selec');
      } catch ({ stack }) {
        return [stack, await (async () => client.query(null))().catch(String)];
      }
    }, taps.plain.port);
    expect(stack).toContain('findItems');
    expect(thrown).toContain('null or undefined query');
  });

  it("ends a connect whose denial is delayed with pg's own timeout, and what is queued behind it too", async () => {
    const sockets = [];
    const silent = createServer((socket) => sockets.push(socket.on('error', () => {})));
    await once(silent.listen(0, '127.0.0.1'), 'listening');
    const messages = await service.run(async (port) => {
      const messages = [];
      const connect = async () => {
        const client = new pg.Client({ host: '127.0.0.1', port, connectionTimeoutMillis: 150 });
        const outcomes = await Promise.allSettled([client.connect(), client.query('select 1')]);
        messages.push(outcomes.map(({ reason }) => reason.message).join());
        await client.end();
      };
      await Promise.all(Array.from({ length: 30 }, () => connect().then(connect).then(connect)));
      return [...new Set(messages)];
    }, silent.address().port);
    for (const socket of sockets) socket.destroy();
    silent.close();
    expect(messages).toHaveLength(1);
    expect(messages[0]).toMatch(/^timeout expired,/);
    expect(sockets.length).toBeLessThan(90);
  });

  it('passes through a call on an object that only inherits from Pool, as dd-trace makes', async () => {
    const asksAtOnce = () => {
      let asked = false;
      const connect = () => {
        asked = true;
      };
      Object.assign(Object.create(pg.Pool.prototype), { Promise, connect }).query('SELECT 1', () => {});
      return asked;
    };
    expect([await service.run(asksAtOnce), service.warnings()]).toEqual([true, []]);
  });

  it('exports no literal, value or password', async () => {
    await service.run(
      (port) => told(open(port).query("select 'card-4242'::int as exported, $1::text", ['pin-9753'])),
      taps.plain.port,
    );
    const isIt = ({ attributes }) => attributes['db.query.text']?.includes('exported');
    expect(await vi.waitUntil(() => sink.spans().find(isIt), PATIENCE)).toMatchObject({
      name: 'SELECT postgres',
      attributes: { 'db.query.text': 'select ?::int as exported, $1::text', 'error.type': '22P02' },
    });
    expect(JSON.stringify(sink.spans()) + (await service.metricsText())).not.toMatch(/card-|pin-|hunter2/);
    expect(service.warnings()).toEqual([]);
  });
});
