/** Starts the proxy in one set-up, sends it load, and asks it what it has used. */
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { Pool } from 'undici';

const path = (name: string) => fileURLToPath(new URL(name, import.meta.url));
export const AGENT = path('../../dist/register.js');
export const FLOOR = path('floor.cjs');
export const STOCK = path('stock.cjs');

export interface SetUp {
  name: string;
  preload?: string;
  env?: Record<string, string>;
}

export async function startProxy({ preload, env }: SetUp, client: string, backend: string) {
  const child = fork(path('service.cjs'), [client, backend], {
    execArgv: ['--expose-gc', ...(preload ? ['--require', preload] : [])],
    env: {
      OTEL_SERVICE_NAME: 'proxy',
      OTEL_EXPORTER_OTLP_ENDPOINT: backend,
      OTEL_BSP_SCHEDULE_DELAY: '1000',
      OTEL_METRICS_EXPORTER: 'none',
      OTEL_LOGS_EXPORTER: 'none',
      OTEL_NODE_RESOURCE_DETECTORS: 'env',
      STORMGAUGE_METRICS_PORT: '0',
      ...env,
    },
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  const [{ port }] = await once(child, 'message');
  const pool = new Pool(`http://127.0.0.1:${port}`);

  async function usage(wanted = 'cpu'): Promise<{ cpuMs: number; rss: number; heapUsed: number }> {
    child.send(wanted);
    return (await once(child, 'message'))[0];
  }

  let sent = 0;
  /** Gives each request's latency. Every request has a URL of its own. */
  async function load(requests: number, concurrency: number): Promise<number[]> {
    const latenciesMs: number[] = [];
    const last = sent + requests;
    const user = async () => {
      while (sent < last) {
        const startedAtMs = performance.now();
        const { body, statusCode } = await pool.request({ method: 'GET', path: `/items/${sent++}` });
        await body.dump();
        if (statusCode !== 200 && statusCode !== 503) throw new Error(`The proxy answered ${statusCode}.`);
        latenciesMs.push(performance.now() - startedAtMs);
      }
    };
    await Promise.all(Array.from({ length: concurrency }, user));
    return latenciesMs;
  }

  async function stop(): Promise<void> {
    await pool.close();
    child.kill();
  }
  return { usage, load, stop };
}
