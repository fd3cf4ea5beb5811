// Stock OpenTelemetry with only the instrumentations that the workload needs, which STOCK lists.
const { NodeSDK } = require('@opentelemetry/sdk-node');

const names = (process.env.STOCK ?? 'http,undici').split(',');
const instrumentations = names
  .filter((name) => name !== 'bullmq')
  .map((name) => {
    const exported = Object.entries(require(`@opentelemetry/instrumentation-${name}`));
    const [, Instrumentation] = exported.find(([key]) => key.toLowerCase() === `${name}instrumentation`);
    return new Instrumentation();
  });
new NodeSDK({ instrumentations }).start();

// BullMQ is given its tracing as an option.
if (names.includes('bullmq')) globalThis.bullmqTelemetry = new (require('bullmq-otel').BullMQOtel)('bench');
