// Every client and server that the agent hooks. An adapter translates; it holds no policy.
import { contain } from './faults.js';
import { installGrpcServer } from './inbound/grpc.js';
import { installHttpServers } from './inbound/http/install.js';
import { installFetch } from './outbound/fetch/install.js';
import { installGrpcClient } from './outbound/grpc/install.js';
import { installIoredis } from './outbound/ioredis/install.js';
import { installNodeHttp } from './outbound/node-http/install.js';
import { installPg } from './outbound/pg/install.js';
import { installUndici } from './outbound/undici/install.js';

const ADAPTERS: Record<string, () => void> = {
  'http-server': installHttpServers,
  fetch: installFetch,
  'node-http': installNodeHttp,
  undici: installUndici,
  grpc: installGrpcClient,
  'grpc-server': installGrpcServer,
  pg: installPg,
  ioredis: installIoredis,
};

export function installAdapters(): void {
  for (const [name, install] of Object.entries(ADAPTERS)) contain(name, install);
}
