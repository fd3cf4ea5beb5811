/** Four real processes on loopback: gateway → orders → inventory → db. */
import { once } from 'node:events';
import { get } from 'node:http';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { DIST } from '../dist-folder.js';
import { ServiceProcess, type ServiceSetUp } from './service-process.js';

/** How long a user of the chain waits for the gateway's answer. */
export const USER_TIMEOUT_MS = 3000;

export const SERVICES = ['gateway', 'orders', 'inventory', 'db'] as const;
export type ChainService = (typeof SERVICES)[number];

export interface RunningChain {
  services: Record<ChainService, ServiceProcess>;
  /** Brings every service's `arrivalsMs` up to date. */
  refresh(): Promise<void>;
  stop(): Promise<void>;
}

/** `warmUp` sends one request through first. On a busy machine, cold processes can time out and start a storm. */
export async function startChain(
  setUp: (name: ChainService) => ServiceSetUp,
  warmUp = true,
): Promise<RunningChain> {
  const all = SERVICES.map((name) => new ServiceProcess(name, setUp(name)));
  const stop = async () => void (await Promise.all(all.map((service) => service.stop())));
  try {
    await Promise.all(all.map((service) => service.ready));
    await Promise.all(all.slice(1).map(({ url }, caller) => all[caller]?.order({ kind: 'call', url })));
    if (warmUp) await visit(`${all[0]?.url}/stock`);
  } catch (error) {
    await stop();
    throw error;
  }
  return {
    services: Object.fromEntries(SERVICES.map((name, i) => [name, all[i]])) as RunningChain['services'],
    refresh: async () => void (await Promise.all(all.map((service) => service.order({ kind: 'report' })))),
    stop,
  };
}

function visit(url: string): Promise<unknown> {
  return once(
    get(url, { agent: false }, (response) => response.resume()),
    'close',
  );
}

/** Runs a service under the agent, which sends traces to `collectorUrl` and nothing else anywhere. */
export function withAgent(name: ChainService, mode: string, collectorUrl: string | undefined) {
  return {
    execArgv: ['--import', pathToFileURL(join(DIST, 'register.js')).href],
    env: {
      STORMGAUGE_MODE: mode,
      STORMGAUGE_METRICS_PORT: 'off',
      OTEL_SERVICE_NAME: name,
      OTEL_NODE_RESOURCE_DETECTORS: 'env',
      OTEL_METRICS_EXPORTER: 'none',
      OTEL_LOGS_EXPORTER: 'none',
      ...(collectorUrl ? { OTEL_EXPORTER_OTLP_ENDPOINT: collectorUrl } : { OTEL_TRACES_EXPORTER: 'none' }),
    },
  };
}
