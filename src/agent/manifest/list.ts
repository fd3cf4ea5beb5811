// Every adapter for a package. A new one is a folder with a `manifest.ts`, and a line here.
export { express } from '../inbound/routes/express/manifest.js';
export { fastify } from '../inbound/routes/fastify/manifest.js';
export { hono } from '../inbound/routes/hono/manifest.js';
export { grpc } from '../outbound/grpc/manifest.js';
export { ioredis } from '../outbound/ioredis/manifest.js';
export { mongodb } from '../outbound/mongodb/manifest.js';
export { mysql2 } from '../outbound/mysql2/manifest.js';
export { proxyAgents } from '../outbound/node-http/manifest.js';
export { nodeRedis } from '../outbound/node-redis/manifest.js';
export { pg } from '../outbound/pg/manifest.js';
export { postgresJs } from '../outbound/postgres-js/manifest.js';
export { undici } from '../outbound/undici/manifest.js';
export { amqplib } from '../queues/amqplib/manifest.js';
export { bullmq } from '../queues/bullmq/manifest.js';
export { kafkajs } from '../queues/kafkajs/manifest.js';
export { pgBoss } from '../queues/pg-boss/manifest.js';
export { sqs } from '../queues/sqs/manifest.js';
