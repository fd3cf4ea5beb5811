/**
 * What the agent costs a small proxy, beside the bare proxy and stock OpenTelemetry.
 *   --client fetch|http   one client only
 *   --rounds N, --requests N   rounds, and requests in each
 *   --soak [--requests N]   the heap over a million requests, one in a hundred of which fails
 */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { parseArgs } from 'node:util';
import { AGENT, FLOOR, type SetUp, STOCK, startProxy } from './overhead/proxy.mts';
import { measureStartUp } from './overhead/start-up.mts';
import { median, printMachine, printTable, target } from './report.mts';

const { values: flags } = parseArgs({
  options: {
    client: { type: 'string' },
    rounds: { type: 'string', default: '40' },
    requests: { type: 'string' },
    soak: { type: 'boolean', default: false },
  },
});
const CONCURRENCY = 16;
const MB = 2 ** 20;

const SAMPLED = { OTEL_TRACES_SAMPLER: 'parentbased_traceidratio', OTEL_TRACES_SAMPLER_ARG: '0.01' };
const UNTRACED = { OTEL_TRACES_EXPORTER: 'none' };
const ours = (tracing: string, env = {}): SetUp[] =>
  ['observe', 'protect'].map((mode) => ({
    name: `${mode}, ${tracing}`,
    preload: AGENT,
    env: { STORMGAUGE_MODE: mode, ...env },
  }));
const SET_UPS: SetUp[] = [
  { name: 'bare' },
  { name: 'floor: AsyncLocalStorage alone', preload: FLOOR },
  ...ours('tracing off', UNTRACED),
  { name: 'stock OpenTelemetry, 1% sampled', preload: STOCK, env: SAMPLED },
  ...ours('1% sampled', SAMPLED),
  { name: 'stock OpenTelemetry, all traced', preload: STOCK },
  ...ours('all traced'),
];

// The backend also takes the exports, and drops them.
const server = createServer((request, response) => {
  response.statusCode = flags.soak && request.url?.endsWith('00') ? 503 : 200;
  request.resume().on('end', () => response.end(request.method === 'GET' ? '{"id":17,"name":"item"}' : ''));
});
server.keepAliveTimeout = 0;
await once(server.listen(0, '127.0.0.1'), 'listening');
const backend = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

async function compare(client: string): Promise<void> {
  const requests = Number(flags.requests ?? 400);
  const rounds = Number(flags.rounds);
  const runs = [];
  for (const setUp of SET_UPS) {
    const proxy = await startProxy(setUp, client, backend);
    runs.push({ name: setUp.name, proxy, cpuMs: 0, latenciesMs: [] as number[] });
  }
  // Set-ups take short turns, so that a slow spell of the machine falls on them all. The clock runs between
  // turns too, since that is when much of the exporting and collecting happens.
  const takeTurns = async (count: number) => {
    for (let round = 0; round < count; round++)
      for (const { proxy } of runs) await proxy.load(requests, CONCURRENCY);
  };
  // They warm up in turns as well: one that had sat idle would have to compile its code again.
  await takeTurns(rounds / 2);
  for (const run of runs) run.cpuMs -= (await run.proxy.usage()).cpuMs;
  await takeTurns(rounds);
  for (const run of runs) run.cpuMs += (await run.proxy.usage()).cpuMs;
  for (let round = 0; round < rounds; round++)
    for (const { proxy, latenciesMs } of runs) latenciesMs.push(...(await proxy.load(20, 1)));

  const cpuUs = new Map(runs.map(({ name, cpuMs }) => [name, (cpuMs * 1000) / (rounds * requests)]));
  const cpuOf = (name: string) => cpuUs.get(name) ?? Number.NaN;
  const bareLatencyMs = median(runs[0].latenciesMs);
  const rows = [];
  for (const { name, proxy, latenciesMs } of runs) {
    const { rss, heapUsed } = await proxy.usage('heap');
    await proxy.stop();
    rows.push([
      name,
      cpuOf(name).toFixed(0),
      (cpuOf(name) / cpuOf('bare')).toFixed(2),
      ((median(latenciesMs) - bareLatencyMs) * 1000).toFixed(0),
      (rss / MB).toFixed(0),
      (heapUsed / MB).toFixed(1),
    ]);
  }
  const header = ['CPU µs a request', '× bare', 'Added median latency µs', 'RSS MB', 'Heap MB'];
  printTable([`Proxy with ${client}`, ...header], rows);

  for (const mode of ['observe', 'protect']) {
    const untraced = cpuOf(`${mode}, tracing off`) / cpuOf('bare');
    target(`${client}, ${mode}, tracing off: ${untraced.toFixed(2)}× bare, at most 1.15`, untraced <= 1.15);
    for (const tracing of ['1% sampled', 'all traced']) {
      const ratio = cpuOf(`${mode}, ${tracing}`) / cpuOf(`stock OpenTelemetry, ${tracing}`);
      target(`${client}, ${mode}, ${tracing}: ${ratio.toFixed(2)}× stock, at most 0.85`, ratio <= 0.85);
    }
  }
  console.log();
}

async function soak(client: string): Promise<void> {
  const step = Number(flags.requests ?? 1_000_000) / 10;
  const proxy = await startProxy(ours('all traced')[1], client, backend);
  const heapsMb = [];
  while (heapsMb.length < 10) {
    await proxy.load(step, CONCURRENCY);
    heapsMb.push((await proxy.usage('heap')).heapUsed / MB);
  }
  await proxy.stop();
  printTable(
    [`Requests with ${client}`, 'Heap MB after collection'],
    heapsMb.map((heapMb, index) => [(index + 1) * step, heapMb.toFixed(1)]),
  );
  const growthMb = median(heapsMb.slice(-3)) - median(heapsMb.slice(0, 3));
  target(`${client}: the heap grew ${growthMb.toFixed(1)} MB, at most 2`, growthMb <= 2);
}

printMachine();
for (const client of flags.client ? [flags.client] : ['fetch', 'http'])
  await (flags.soak ? soak : compare)(client);
if (!flags.soak) measureStartUp();
server.closeAllConnections();
server.close();
