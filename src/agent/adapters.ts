// Every client and server that the agent hooks. An adapter translates; it holds no policy.
import { contain } from './faults.js';
import { installHttpServers } from './inbound/http/install.js';
import { installTimers } from './inbound/timers.js';
import { installFetch } from './outbound/fetch/install.js';
import { installNodeHttp } from './outbound/node-http/install.js';
import { findPostgresJs } from './outbound/postgres-js/find.js';
import { whenPackageLoads } from './package-hook.js';

const AT_START: Record<string, () => void> = {
  'http-server': installHttpServers,
  timers: installTimers,
  fetch: installFetch,
  'node-http': installNodeHttp,
  'postgres-js': findPostgresJs,
};

/** An adapter's code loads with its package, so a service pays at start-up only for what it uses. */
const BY_PACKAGE: Record<string, () => void> = {
  undici: () => require('./outbound/undici/install.js').installUndici(),
  '@grpc/grpc-js': () => {
    require('./outbound/grpc/install.js').installGrpcClient();
    require('./inbound/grpc.js').installGrpcServer();
  },
  pg: () => require('./outbound/pg/install.js').installPg(),
  mysql2: () => require('./outbound/mysql2/install.js').installMysql2(),
  mongodb: () => require('./outbound/mongodb/install.js').installMongodb(),
  ioredis: () => require('./outbound/ioredis/install.js').installIoredis(),
  '@redis/client': () => require('./outbound/node-redis/install.js').installNodeRedis(),
  bullmq: () => require('./queues/bullmq.js').installBullmq(),
  amqplib: () => require('./queues/amqplib.js').installAmqplib(),
  kafkajs: () => require('./queues/kafkajs.js').installKafkajs(),
  '@aws-sdk/client-sqs': () => require('./queues/sqs.js').installSqs(),
};

export function installAdapters(): void {
  for (const [name, install] of Object.entries(AT_START)) contain(name, install);
  for (const [name, install] of Object.entries(BY_PACKAGE))
    contain(name, () => whenPackageLoads(name, install));
}
