// An application's own SDK, with the stock instrumentation of every client.
const { NodeSDK } = require('@opentelemetry/sdk-node');
const { GrpcInstrumentation } = require('@opentelemetry/instrumentation-grpc');
const { HttpInstrumentation } = require('@opentelemetry/instrumentation-http');
const { IORedisInstrumentation } = require('@opentelemetry/instrumentation-ioredis');
const { PgInstrumentation } = require('@opentelemetry/instrumentation-pg');
const { UndiciInstrumentation } = require('@opentelemetry/instrumentation-undici');

new NodeSDK({
  instrumentations: [
    new GrpcInstrumentation(),
    new HttpInstrumentation(),
    new IORedisInstrumentation(),
    new PgInstrumentation(),
    new UndiciInstrumentation(),
  ],
}).start();

// With no loader hook, they patch a package only when it is required.
for (const name of ['node:http', '@grpc/grpc-js', 'ioredis', 'pg']) require(name);
