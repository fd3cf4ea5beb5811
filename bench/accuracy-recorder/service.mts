/** One side of a case, as a process. It notes which call each attempt belongs to outside the traces. */
import { randomUUID } from 'node:crypto';
import { createRequire } from 'node:module';
import { context, createContextKey, SpanKind, trace } from '@opentelemetry/api';
import { suppressTracing } from '@opentelemetry/core';
import { GrpcInstrumentation } from '@opentelemetry/instrumentation-grpc';
import { HttpInstrumentation } from '@opentelemetry/instrumentation-http';
import { IORedisInstrumentation } from '@opentelemetry/instrumentation-ioredis';
import { PgInstrumentation } from '@opentelemetry/instrumentation-pg';
import { UndiciInstrumentation } from '@opentelemetry/instrumentation-undici';
import { JsonTraceSerializer } from '@opentelemetry/otlp-transformer';
import { NodeSDK, resources, tracing } from '@opentelemetry/sdk-node';
import { seededRandom } from '../../dist/drill/random.js';
import { CASES } from './cases.mts';
import { listen } from './mocks.mts';

const { name, role, instance, ports } = JSON.parse(process.argv[2]);
const recording = CASES[name];
const service = role === 'caller' ? recording.caller : recording.callee;
const CALL = createContextKey('call');
const lines: string[] = [];
const attempts: [call: string, spanId: string][] = [];

const batches = new tracing.BatchSpanProcessor({
  export(spans, done) {
    // Stack traces hold the paths of the machine that recorded them.
    const json = Buffer.from(JsonTraceSerializer.serializeRequest(spans)).toString();
    lines.push(
      JSON.stringify(
        JSON.parse(json, (_, value) =>
          Array.isArray(value) ? value.filter((item) => item?.key !== 'exception.stacktrace') : value,
        ),
      ),
    );
    done({ code: 0 });
  },
  shutdown: async () => {},
});
const witness = Object.assign(new tracing.NoopSpanProcessor(), {
  onStart(span, parent) {
    const call = parent.getValue(CALL);
    if (call && span.kind === SpanKind.CLIENT) attempts.push([call, span.spanContext().spanId]);
  },
});
if (service) {
  new NodeSDK({
    autoDetectResources: false,
    resource: resources.resourceFromAttributes({
      'service.name': service,
      'service.instance.id': randomUUID(),
    }),
    spanProcessors: [witness, batches],
    metricReaders: [],
    logRecordProcessors: [],
    instrumentations: [
      new HttpInstrumentation(),
      new UndiciInstrumentation(),
      new GrpcInstrumentation(),
      new PgInstrumentation(),
      new IORedisInstrumentation(),
    ],
  }).start();
}

const kit = {
  instance,
  ports,
  random: seededRandom(instance + 1),
  /** Libraries are loaded through this, after the instrumentation is on. */
  require: createRequire(import.meta.url),
  /** Every client span started inside is an attempt of one call. */
  call: <T,>(work: () => Promise<T>) => context.with(context.active().setValue(CALL, randomUUID()), work),
  /** The active server span is an attempt of this call. */
  served: (call: string) => attempts.push([call, trace.getActiveSpan().spanContext().spanId]),
};
export type Kit = typeof kit;

async function serveUsers() {
  const handle = await context.with(suppressTracing(context.active()), () => recording.client(kit));
  return listen(kit, async (request, response) => {
    const user = Number(request.url.split('=')[1]);
    response.statusCode = await handle(user).then(
      () => 200,
      () => 502,
    );
    response.end();
  });
}

const server = await (role === 'caller' ? serveUsers() : recording.server(kit));
process.send({ port: server.port });
process.on('message', async () => {
  await batches.forceFlush();
  process.send({ lines, attempts }, () => process.disconnect());
});
process.on('disconnect', async () => {
  await server.close?.();
  process.exit();
});
