// The network clients that doctor knows by name, beside those in the agent's manifest.

/** These send through `fetch` or `node:http`, which the agent hooks. */
export const OVER_HTTP = new Set(
  `axios got ky node-fetch cross-fetch superagent request needle ofetch wretch gaxios openai stripe aws-sdk
  @smithy/node-http-handler`.split(/\s+/),
);

/** Those without an adapter, each with the end of the name of the OpenTelemetry instrumentation that traces it. */
export const UNHOOKED = new Map<string, string | undefined>([
  ['mysql', 'mysql'],
  ['tedious', 'tedious'],
  ['oracledb', 'oracledb'],
  ['cassandra-driver', 'cassandra-driver'],
  ['memcached', 'memcached'],
  ['socket.io-client', undefined],
  ...`mariadb pg-native @prisma/client neo4j-driver couchbase aerospike memjs iovalkey @valkey/valkey-glide nats
    @nats-io/transport-node mqtt rhea rabbitmq-client node-rdkafka @confluentinc/kafka-javascript @platformatic/kafka
    pulsar-client zeromq @temporalio/worker grpc @connectrpc/connect-node ws nodemailer ldapjs ssh2`
    .split(/\s+/)
    .map((name) => [name, undefined] as const),
]);

/** What still traces a version that is too old for its adapter. */
export const INSTRUMENTATION_OF_OLD = new Map([
  ['pg', 'pg'],
  ['mysql2', 'mysql2'],
  ['mongodb', 'mongodb'],
  ['ioredis', 'ioredis'],
  ['redis', 'redis'],
]);

/** Queues whose jobs the agent does not see, though it may see the client that they are built on. */
export const UNHOOKED_QUEUES = new Set(['bull', 'bee-queue', 'agenda', 'graphile-worker']);
