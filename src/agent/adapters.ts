// Every client and server that the agent hooks. An adapter translates; it holds no policy.
import { contain } from './faults.js';
import { installHttpServers } from './inbound/http.js';
import { installFetch } from './outbound/fetch.js';
import { installNodeHttp } from './outbound/node-http.js';

const ADAPTERS: Record<string, () => void> = {
  'http-server': installHttpServers,
  fetch: installFetch,
  'node-http': installNodeHttp,
};

export function installAdapters(): void {
  for (const [name, install] of Object.entries(ADAPTERS)) contain(name, install);
}
