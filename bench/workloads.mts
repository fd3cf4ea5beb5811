/**
 * The CPU that the agent adds to other kinds of work than a healthy HTTP call, beside the work's stock
 * OpenTelemetry instrumentation, with everything traced.
 *   --only WORKLOAD,…   only these rows, by their names in overhead/workloads.cjs
 *   --rounds N   how many turns each set-up takes
 */
import { parseArgs } from 'node:util';
import { mariadbProgram, startMariadb } from '../test/support/mariadb.ts';
import { mongodbProgram, startMongodb } from '../test/support/mongodb.ts';
import { postgresProgram, startPostgres } from '../test/support/postgres.ts';
import { redisProgram, startRedis } from '../test/support/redis.ts';
import { serve } from './overhead/grpc.cjs';
import { AGENT, closedBackend, measure, STOCK, startBackend, type Workload } from './overhead/measure.mts';
import { printMachine, printTable } from './report.mts';

interface Row extends Workload {
  name: string;
  /** The stock instrumentations, as in `@opentelemetry/instrumentation-NAME`. */
  stock: string;
  /** Starts a server that the workload needs, or gives nothing if it is not installed. */
  start?(): Promise<{ env: Record<string, string>; close(): unknown } | undefined>;
}

type StartServer = () => Promise<{ port: number; close(): unknown }>;

function driverRow(workload: string, start: StartServer | undefined | '', stock = `http,${workload}`): Row {
  return {
    name: `A request with 20 reads: \`${workload}\``,
    workload,
    turn: 32,
    concurrency: 8,
    stock,
    async start() {
      const server = start && (await start());
      return server ? { env: { DATABASE_PORT: String(server.port) }, close: server.close } : undefined;
    },
  };
}

function outageRow(client: string, fault: string, stock: string): Row {
  return {
    name: `Mid-outage, a request with 3 tries: \`${client}\`, ${fault}`,
    workload: `${client}-${fault}`,
    turn: 256,
    concurrency: 256,
    stock,
    start: async () => ({ env: { CLOSED_BACKEND: await closedBackend() }, close() {} }),
  };
}

const FAULTS = ['503', 'refused', 'timeout'];
const ROWS: Row[] = [
  {
    name: 'gRPC: a call served, and one made',
    workload: 'grpc',
    driven: 'by gRPC',
    turn: 200,
    stock: 'grpc',
    async start() {
      const { port, close } = await serve((_: unknown, answer: (error: null, text: string) => void) =>
        answer(null, 'item'),
      );
      return { env: { GRPC_BACKEND: `127.0.0.1:${port}` }, close };
    },
  },
  {
    name: 'A BullMQ job with one call',
    workload: 'job',
    driven: 'by itself',
    turn: 200,
    stock: 'bullmq,ioredis,http',
    async start() {
      const redis = redisProgram && (await startRedis());
      return redis ? { env: { REDIS_PORT: String(redis.port) }, close: redis.close } : undefined;
    },
  },
  { name: 'A timer', workload: 'timer', driven: 'by itself', turn: 10_000, stock: 'http' },
  {
    name: 'A 1 MB body, in and out',
    workload: 'body',
    driven: { body: Buffer.alloc(2 ** 20, 'x') },
    turn: 8,
    concurrency: 4,
    stock: 'http,undici',
  },
  { name: 'A request with 200 calls', workload: 'fanOut', turn: 4, concurrency: 2, stock: 'http' },
  ...FAULTS.map((fault) => outageRow('http', fault, 'http')),
  ...FAULTS.map((fault) => outageRow('fetch', fault, 'http,undici')),
  ...['pg', 'ioredis'].map((driver) => outageRow(driver, 'refused', `http,${driver}`)),
  driverRow('pg', postgresProgram && startPostgres),
  // OpenTelemetry has no instrumentation for postgres.js, so stock traces only the request.
  driverRow('postgres', postgresProgram && startPostgres, 'http'),
  driverRow('mysql2', mariadbProgram && startMariadb),
  driverRow('mongodb', mongodbProgram && startMongodb),
  driverRow('ioredis', redisProgram && startRedis),
  driverRow('redis', redisProgram && startRedis),
];

const { values: flags } = parseArgs({
  options: { only: { type: 'string' }, rounds: { type: 'string', default: '15' } },
});

printMachine();
const backend = await startBackend();
const table = [];
for (const row of ROWS.filter(({ workload }) => flags.only?.split(',').includes(workload) ?? true)) {
  const server = await row.start?.();
  if (row.start && !server) {
    table.push([row.name, 'not run: its server is not installed']);
    continue;
  }
  const setUps = [
    { name: 'bare' },
    { name: 'stock', preload: STOCK, env: { STOCK: row.stock } },
    ...['observe', 'protect'].map((name) => ({ name, preload: AGENT, env: { STORMGAUGE_MODE: name } })),
  ];
  const [bare, ...others] = await measure(
    { ...row, env: server?.env },
    setUps,
    backend,
    Number(flags.rounds),
  );
  await server?.close();
  const figure = (us: number) => us.toFixed(bare.cpuUs < 10 ? 2 : 0);
  const [stockUs, ...agentUs] = others.map(({ cpuUs }) => cpuUs - bare.cpuUs);
  // A ratio to a cost that is lost in the noise would mean nothing.
  const ratios = agentUs.map((us) => (stockUs > 0.1 * bare.cpuUs ? (us / stockUs).toFixed(2) : '–'));
  table.push([row.name, ...[bare.cpuUs, stockUs, ...agentUs].map(figure), ...ratios]);
}
printTable(
  [
    'CPU µs',
    'Bare',
    'Stock adds',
    '`observe` adds',
    '`protect` adds',
    '`observe` to stock',
    '`protect` to stock',
  ],
  table,
);
