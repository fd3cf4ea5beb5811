/** Four real processes on loopback: gateway → orders → inventory → db. */
import { once } from 'node:events';
import { get } from 'node:http';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { DIST } from '../dist-folder.js';
import type { ClientName } from './clients.js';
import type { ServiceRole } from './messages.js';
import { ServiceProcess } from './service-process.js';

/** How long a user of the chain waits for the gateway's answer. */
export const USER_TIMEOUT_MS = 3000;

export const SERVICES = ['gateway', 'orders', 'inventory', 'db'] as const;
export type ChainService = (typeof SERVICES)[number];
export type ChainAgentMode = 'none' | 'off' | 'observe' | 'protect';

/** One value for all services, or one for each. */
type PerService<T extends string> = T | Partial<Record<ChainService, T>>;

export interface ChainOptions {
  /** The default is `loop`. */
  client?: PerService<ClientName>;
  /** The default is `none`: no agent is loaded. */
  agent?: PerService<ChainAgentMode>;
  /** Where agents send spans. Without it they export nothing. */
  collectorUrl?: string;
  /** Chooses the requests that the db fails. */
  seed?: number;
  /** Sends one request through first. Cold processes on a busy machine can time out and storm unprovoked. */
  warmUp?: boolean;
  /** More variables for a service. Nothing is inherited, so the user's own settings cannot reach it. */
  env?: (service: ChainService) => NodeJS.ProcessEnv;
}

export interface RunningChain {
  services: Record<ChainService, ServiceProcess>;
  /** Brings every service's `arrivalsMs` up to date. */
  refresh(): Promise<void>;
  stop(): Promise<void>;
}

export async function startChain(options: ChainOptions = {}): Promise<RunningChain> {
  const all = SERVICES.map((name) => startService(name, options));
  const stop = async () => void (await Promise.all(all.map((service) => service.stop())));
  try {
    await Promise.all(all.map((service) => service.ready));
    await Promise.all(all.slice(1).map(({ url }, caller) => all[caller]?.order({ kind: 'call', url })));
    if (options.warmUp) await visit(`${all[0]?.url}/stock`);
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

function startService(name: ChainService, options: ChainOptions): ServiceProcess {
  const choose = <T extends string>(choice: PerService<T> | undefined) =>
    typeof choice === 'string' ? choice : choice?.[name];
  const role: ServiceRole =
    name === 'db'
      ? { kind: 'db', seed: options.seed ?? 1 }
      : { kind: 'caller', client: choose(options.client) ?? 'loop' };
  const mode = choose(options.agent) ?? 'none';
  if (mode === 'none') return new ServiceProcess(name, role, [], { ...options.env?.(name) });
  return new ServiceProcess(name, role, ['--import', pathToFileURL(join(DIST, 'register.js')).href], {
    STORMGAUGE_MODE: mode,
    STORMGAUGE_METRICS_PORT: 'off',
    OTEL_SERVICE_NAME: name,
    OTEL_NODE_RESOURCE_DETECTORS: 'env',
    OTEL_METRICS_EXPORTER: 'none',
    OTEL_LOGS_EXPORTER: 'none',
    ...(options.collectorUrl
      ? { OTEL_EXPORTER_OTLP_ENDPOINT: options.collectorUrl }
      : { OTEL_TRACES_EXPORTER: 'none' }),
    ...options.env?.(name),
  });
}
