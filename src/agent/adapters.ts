// Installs every hook: those on Node's own clients and servers, and the adapters in `manifest/list.ts`.
import { contain } from './faults.js';
import { installHttpServers } from './inbound/http/install.js';
import { installTimers } from './inbound/timers.js';
import { installFetch } from './outbound/fetch/install.js';
import { installNodeHttp } from './outbound/node-http/install.js';
import { installSockets } from './outbound/sockets/install.js';
import { hookPackages } from './package-hook.js';

const AT_START: Record<string, () => void> = {
  'http-server': installHttpServers,
  timers: installTimers,
  fetch: installFetch,
  'node-http': installNodeHttp,
  sockets: installSockets,
  packages: hookPackages,
};

export function installAdapters(): void {
  for (const [name, install] of Object.entries(AT_START)) contain(name, install);
}
