// HTTP → gRPC → PostgreSQL, with four attempts on each hop, and the real database stopped and started again.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { launch, PATIENCE } from '../support/agent-process.js';
import { launchCollector } from '../support/collector.js';
import { postgresProgram, startPostgres } from '../support/postgres.js';
import { startReceiver } from '../support/receiver.js';

const GRPC = `
const grpc = require('@grpc/grpc-js');
const { STOCK, BUILT_IN_RETRIES } = require(${JSON.stringify(join(__dirname, 'outbound/clients/stock-service.cjs'))});`;

const GATEWAY = `${GRPC}
const Stock = grpc.makeGenericClientConstructor(STOCK);
const stock = new Stock(process.env.STOCK, grpc.credentials.createInsecure(), BUILT_IN_RETRIES);
const server = require('node:http')
  .createServer((_, response) => stock.get({ id: 1 }, (error) => response.writeHead(error ? 503 : 200).end()))
  .listen(0, '127.0.0.1', () => console.log('port', server.address().port));`;

// It prints a mark for each connection that it opens, which measures the load without asking the agent.
const STOCK = `${GRPC}
const stream = () => (process.stdout.write('+'), new (require('node:net').Socket)());
const pool = new (require('pg').Pool)({ connectionString: process.env.DATABASE, stream }).on('error', () => {});
const server = new grpc.Server();
server.addService(STOCK, {
  async get({ request }, answer) {
    for (let attempt = 0; attempt < 4; attempt++) {
      const result = await pool.query('select $1::int as id', [request.id]).catch(() => {});
      if (result) return answer(null, result.rows[0]);
    }
    answer({ code: grpc.status.UNAVAILABLE });
  },
});
server.bindAsync('127.0.0.1:0', grpc.ServerCredentials.createInsecure(), (_, port) => console.log('port', port));`;

const USERS = 40;
const USER_EVERY_MS = 50;

describe.skipIf(!postgresProgram)('a chain of HTTP, gRPC and PostgreSQL', () => {
  const running = [];
  let postgres;
  let observed;
  let protectedChain;

  async function startChain(mode) {
    const receiver = await startReceiver();
    const collector = await launchCollector({
      args: ['--webhook', receiver.url],
      settings: { incidents: { resolveAfter: '3s' } },
    });
    const start = async (name, source, env) => {
      const service = launch({
        files: { 'app.cjs': source },
        mode,
        collector: collector.url,
        env: { OTEL_SERVICE_NAME: name, ...env },
      });
      running.push(service);
      return { ...service, address: `127.0.0.1:${await service.printed(/port (\d+)/)}` };
    };
    running.push(receiver, collector);
    const stock = await start('stock', STOCK, { DATABASE: postgres.url });
    const gateway = await start('gateway', GATEWAY, { STOCK: stock.address });
    const user = async () => (await fetch(`http://${gateway.address}`)).status;
    const connections = () => stock.output.stdout.split('+').length - 1;
    return {
      alerts: () => receiver.requests.flatMap(({ body }) => body.alerts),
      incidents: async () => (await collector.get('/api/v1/incidents')).incidents,
      /** Sends users at a steady pace, and gives their statuses and the connections tried for each. */
      async load(users) {
        const before = connections();
        const statuses = new Set();
        for (let n = 0; n < users; n++) statuses.add((await Promise.all([user(), sleep(USER_EVERY_MS)]))[0]);
        await stock.status();
        return { statuses: [...statuses], connectionsPerUser: (connections() - before) / users };
      },
    };
  }

  beforeAll(async () => {
    postgres = await startPostgres();
    [observed, protectedChain] = await Promise.all([startChain('observe'), startChain('protect')]);
  });
  afterAll(() => Promise.all([postgres.close(), ...running.map((each) => each.stop())]));

  it('raises one incident that names the stopped database; protect contains the storm, and both recover', async () => {
    const both = (act) => Promise.all([observed, protectedChain].map(act));
    const database = `127.0.0.1:${postgres.port}`;
    expect(await both((chain) => chain.load(10))).toMatchObject([{ statuses: [200] }, { statuses: [200] }]);

    await postgres.stop();
    const [storm, contained] = await both((chain) => chain.load(USERS));
    expect(storm).toEqual({ statuses: [503], connectionsPerUser: expect.closeTo(16, 0) });
    expect(contained.connectionsPerUser).toBeLessThan(2);
    const statusOfNext = async () =>
      (await both((chain) => chain.load(1))).flatMap(({ statuses }) => statuses);
    await vi.waitUntil(async () => (await statusOfNext()) && observed.alerts().length > 0, PATIENCE);

    await postgres.start();
    await vi.waitFor(async () => expect(await statusOfNext()).toEqual([200, 200]), PATIENCE);
    expect(await both((chain) => chain.load(10))).toMatchObject([{ statuses: [200] }, { statuses: [200] }]);
    await vi.waitUntil(() => observed.alerts().at(-1).status === 'resolved', PATIENCE);

    const path = ['gateway', 'stock', database];
    expect(await observed.incidents()).toMatchObject([
      { kind: 'storm', rootCause: database, path, status: 'resolved' },
    ]);
    expect(new Set(observed.alerts().map(({ labels }) => labels.root_cause))).toEqual(new Set([database]));
    expect(await protectedChain.incidents()).toMatchObject([{ kind: 'contained', rootCause: database }]);
  });
});
