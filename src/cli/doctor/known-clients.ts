// The network clients that doctor knows by name, beside those in the agent's manifest.

/** These send through `fetch` or `node:http`, which the agent hooks. */
export const OVER_HTTP = new Set(
  `axios got ky node-fetch cross-fetch superagent request needle ofetch wretch gaxios openai stripe aws-sdk
  @smithy/node-http-handler`.split(/\s+/),
);

/** The agent has no adapter for these. */
export const UNHOOKED = new Set(
  `mysql tedious oracledb cassandra-driver memcached socket.io-client mariadb pg-native @prisma/client neo4j-driver
  couchbase aerospike memjs iovalkey @valkey/valkey-glide nats @nats-io/transport-node mqtt rhea rabbitmq-client
  node-rdkafka @confluentinc/kafka-javascript @platformatic/kafka pulsar-client zeromq @temporalio/worker grpc
  @connectrpc/connect-node ws nodemailer ldapjs ssh2`.split(/\s+/),
);

/** `@opentelemetry/instrumentation-NAME` traces these, even in versions that are too old for the agent's adapter. */
export const INSTRUMENTED = new Set(
  'mysql tedious oracledb cassandra-driver memcached pg mysql2 mongodb ioredis redis'.split(' '),
);

/** Queues whose jobs the agent does not see, though it may see the client that they are built on. */
export const UNHOOKED_QUEUES = new Set(['bull', 'bee-queue', 'agenda', 'graphile-worker']);
