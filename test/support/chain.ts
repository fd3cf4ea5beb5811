/** The demo's chain of four processes, with any client and any mode of the agent in each. */
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type ChainService, startChain as startServices, withAgent } from '../../dist/drill/chain/chain.js';
import type { ClientName } from '../../dist/drill/chain/clients.js';

/** One value for all services, or one for each. */
type PerService<T extends string> = T | Partial<Record<ChainService, T>>;

// Benchmarks load this through tsx, which gets `__dirname` wrong.
const clientIn = (file: string) => pathToFileURL(join(__filename, '../chain', file)).href;
const OWN_CLIENTS = { loop: clientIn('loop.mjs'), 'no-retries': clientIn('no-retries.mjs') };

export interface ChainOptions {
  /** The default is `loop`. */
  client?: PerService<ClientName | keyof typeof OWN_CLIENTS>;
  /** The default is `none`: no agent is loaded. */
  agent?: PerService<'none' | 'off' | 'observe' | 'protect'>;
  /** Where agents send spans. Without it they export nothing. */
  collectorUrl?: string;
  /** Chooses the requests that the db fails. */
  seed?: number;
  warmUp?: boolean;
  /** More variables for a service. */
  env?: (service: ChainService) => NodeJS.ProcessEnv;
}

export function startChain({ seed = 1, warmUp = false, ...options }: ChainOptions = {}) {
  return startServices((name) => {
    const choose = (choice) => (typeof choice === 'string' ? choice : choice?.[name]);
    const client = choose(options.client) ?? 'loop';
    const mode = choose(options.agent) ?? 'none';
    const { execArgv, env } =
      mode === 'none' ? { execArgv: [], env: {} } : withAgent(name, mode, options.collectorUrl);
    return {
      role: name === 'db' ? { kind: 'db', seed } : { kind: 'caller', client: OWN_CLIENTS[client] ?? client },
      execArgv,
      env: { ...env, ...options.env?.(name) },
    };
  }, warmUp);
}
