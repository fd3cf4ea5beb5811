/** Runs one workload under several set-ups side by side, and reads the CPU time that each has used. */
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { fileURLToPath } from 'node:url';
import { Pool } from 'undici';
import { connect } from './grpc.cjs';

const path = (name: string) => fileURLToPath(new URL(name, import.meta.url));
export const AGENT = path('../../dist/register.js');
export const FLOOR = path('floor.cjs');
export const STOCK = path('stock.cjs');

export interface SetUp {
  name: string;
  preload?: string;
  env?: Record<string, string>;
}

export interface Workload {
  /** Its name in workloads.cjs. */
  workload: string;
  /** How its work arrives. By default, as GET requests. */
  driven?: 'by itself' | 'by gRPC' | { body: Buffer };
  /** Units of work in each turn. */
  turn: number;
  concurrency?: number;
  env?: Record<string, string>;
}

/** The dependency. It also takes the exports, and drops them. `fails` says which requests get a 503. */
export async function startBackend(fails = (url: string) => url.startsWith('/down')) {
  const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    const { url = '' } = request;
    if (url === '/echo') return void request.pipe(response);
    if (url.startsWith('/hang')) return;
    response.statusCode = fails(url) ? 503 : 200;
    request.resume().on('end', () => response.end(request.method === 'GET' ? '{"id":17,"name":"item"}' : ''));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  server.unref();
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** An address at which connections are refused. */
export async function closedBackend(): Promise<string> {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  server.close();
  return `http://127.0.0.1:${port}`;
}

export async function startService(work: Workload, { preload, env }: SetUp, backend: string) {
  const { driven, concurrency = 16 } = work;
  const child = fork(path('service.cjs'), [work.workload], {
    execArgv: ['--expose-gc', ...(preload ? ['--require', preload] : [])],
    env: {
      BACKEND: backend,
      OTEL_SERVICE_NAME: 'service',
      OTEL_EXPORTER_OTLP_ENDPOINT: backend,
      OTEL_BSP_SCHEDULE_DELAY: '1000',
      OTEL_METRICS_EXPORTER: 'none',
      OTEL_LOGS_EXPORTER: 'none',
      OTEL_NODE_RESOURCE_DETECTORS: 'env',
      STORMGAUGE_COLLECTOR_URL: backend,
      STORMGAUGE_METRICS_PORT: 'off',
      ...work.env,
      ...env,
    },
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  const [{ port }] = await once(child, 'message');
  const pool = new Pool(`http://127.0.0.1:${port ?? 1}`, { keepAliveTimeout: 600_000 });
  const grpc = driven === 'by gRPC' ? connect(`127.0.0.1:${port}`) : undefined;

  async function ask(
    wanted: 'cpu' | 'heap' | number,
  ): Promise<{ cpuMs: number; rss: number; heapUsed: number }> {
    child.send(wanted);
    return (await once(child, 'message'))[0];
  }

  /** Every request has a URL of its own. */
  async function send(id: number): Promise<unknown> {
    if (grpc)
      return new Promise((resolve, reject) =>
        grpc.get(`${id}`, (error: unknown) => (error ? reject(error) : resolve(id))),
      );
    const form = typeof driven === 'object' ? { method: 'POST', ...driven } : { method: 'GET' };
    const { body, statusCode } = await pool.request({ ...form, path: `/items/${id}` });
    if (statusCode !== 200 && statusCode !== 503) throw new Error(`The service answered ${statusCode}.`);
    return body.arrayBuffer();
  }

  let sent = 0;
  async function load(count: number): Promise<unknown> {
    if (driven === 'by itself') return ask(count);
    const last = sent + count;
    const user = async () => {
      while (sent < last) await send(sent++);
    };
    return Promise.all(Array.from({ length: concurrency }, user));
  }

  async function stop(): Promise<void> {
    grpc?.close();
    await pool.close();
    child.kill();
  }
  return { ask, load, stop };
}

/** For each set-up: microseconds of CPU for a unit of work, and its memory afterwards. */
export async function measure(work: Workload, setUps: SetUp[], backend: string, rounds: number) {
  const services = await Promise.all(setUps.map((setUp) => startService(work, setUp, backend)));
  // Set-ups take short turns, so that a slow spell of the machine falls on them all. The clock runs between
  // turns too, since that is when much of the exporting and collecting happens.
  const takeTurns = async (count: number) => {
    for (let round = 0; round < count; round++) for (const service of services) await service.load(work.turn);
    return Promise.all(services.map(async (service) => (await service.ask('cpu')).cpuMs));
  };
  // They warm up in turns as well: one that had sat idle would have to compile its code again.
  const beforeMs = await takeTurns(rounds);
  const afterMs = await takeTurns(rounds);
  const memories = await Promise.all(services.map((service) => service.ask('heap')));
  await Promise.all(services.map((service) => service.stop()));
  return memories.map(({ rss, heapUsed }, at) => ({
    name: setUps[at].name,
    cpuUs: ((afterMs[at] - beforeMs[at]) * 1000) / (rounds * work.turn),
    rssMb: rss / 2 ** 20,
    heapMb: heapUsed / 2 ** 20,
  }));
}
