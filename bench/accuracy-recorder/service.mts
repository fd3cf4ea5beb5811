/** One side of a case, as a process. It notes which call each attempt belongs to outside the traces. */
import { randomUUID } from 'node:crypto';
import { createRequire } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';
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
import { type Kit, listen } from './mocks.mts';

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
const open = new Set<string>();
const witness = Object.assign(new tracing.NoopSpanProcessor(), {
  onEnd: (span) => open.delete(span.spanContext().spanId),
  onStart(span, parent) {
    if (span.kind === SpanKind.CLIENT) open.add(span.spanContext().spanId);
    const call = parent.getValue(CALL);
    const isSdkOperation = span.instrumentationScope.name.endsWith('aws-sdk');
    if (call && span.kind === SpanKind.CLIENT && !isSdkOperation)
      attempts.push([call, span.spanContext().spanId]);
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
      ...(recording.instrumentations?.() ?? [
        new GrpcInstrumentation(),
        new PgInstrumentation(),
        new IORedisInstrumentation(),
      ]),
    ],
  }).start();
}

const closers: (() => Promise<unknown>)[] = [];
const kit: Kit = {
  instance,
  ports,
  random: seededRandom(instance + 1),
  require: createRequire(import.meta.url),
  call: (work, id = randomUUID()) => context.with(context.active().setValue(CALL, id), work),
  served: (call) => attempts.push([call, trace.getActiveSpan().spanContext().spanId]),
  atEnd: (close) => closers.push(close),
};

async function serveUsers() {
  // A worker that is started here runs its jobs in this context, so a case with its own instrumentations keeps tracing.
  const setUp = recording.instrumentations ? context.active() : suppressTracing(context.active());
  const handle = await context.with(setUp, () => recording.client(kit));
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
  // The span of a response that is never read ends only when its connection closes.
  for (let waits = 0; open.size > 0 && waits < 100; waits++) await sleep(100);
  await batches.forceFlush();
  process.send({ lines, attempts }, () => process.disconnect());
});
process.on('disconnect', async () => {
  await Promise.all([server.close?.(), ...closers.map((close) => close())]);
  process.exit();
});
