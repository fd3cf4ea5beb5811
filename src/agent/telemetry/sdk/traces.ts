// The tracer for an application that has no SDK. It is built from the SDK's parts, since sdk-node would load
// and install every exporter and signal that there is.
import { DiagConsoleLogger, diag } from '@opentelemetry/api';
import { diagLogLevelFromString, getNumberFromEnv, getStringFromEnv } from '@opentelemetry/core';
import {
  BasicTracerProvider,
  BatchSpanProcessor,
  ConsoleSpanExporter,
  SimpleSpanProcessor,
  type SpanExporter,
  type SpanProcessor,
} from '@opentelemetry/sdk-trace-base';
import { asExporter } from '../../frame.js';
import { destinationOf } from '../otlp/destination.js';
import { OtlpSender } from '../otlp/sender.js';
import { traceSerializer } from '../otlp/serializers.js';
import type { Sdk } from '../tracing.js';
import { chosenBy } from '../variables.js';
import { flushBeforeExit } from './flush.js';
import { propagatorFromEnvironment } from './propagator.js';
import { detectResource } from './resource.js';

const EXPORT_EVERY_MS = 1000;

function batching(exporter: SpanExporter): SpanProcessor {
  const scheduledDelayMillis = getNumberFromEnv('OTEL_BSP_SCHEDULE_DELAY') ?? EXPORT_EVERY_MS;
  return new BatchSpanProcessor(exporter, { scheduledDelayMillis });
}

function otlp(): SpanProcessor | undefined {
  const destination = destinationOf('traces');
  if (!destination) return undefined;
  const sender = new OtlpSender(destination, traceSerializer(destination));
  const processor = batching(sender);
  process.once('exit', () => sender.deliverBeforeExit(() => void processor.forceFlush()));
  return processor;
}

function zipkin(): SpanProcessor {
  const { ZipkinExporter } =
    require('@opentelemetry/exporter-zipkin') as typeof import('@opentelemetry/exporter-zipkin');
  const exporter = new ZipkinExporter();
  const processor = batching({
    export: (spans, done) => asExporter(() => exporter.export(spans, done)),
    shutdown: () => exporter.shutdown(),
  });
  flushBeforeExit(processor);
  return processor;
}

const EXPORTERS = { otlp, zipkin, console: () => new SimpleSpanProcessor(new ConsoleSpanExporter()) };

export function startTracing(): Sdk {
  const logLevel = getStringFromEnv('OTEL_LOG_LEVEL');
  if (logLevel) diag.setLogger(new DiagConsoleLogger(), diagLogLevelFromString(logLevel));
  const exporters = chosenBy<() => SpanProcessor | undefined>('OTEL_TRACES_EXPORTER', EXPORTERS) ?? [otlp];
  const spanProcessors = exporters.flatMap((start) => start() ?? []);
  const provider = new BasicTracerProvider({ resource: detectResource(), spanProcessors });
  return { tracer: provider.getTracer('stormgauge'), propagator: propagatorFromEnvironment() };
}
