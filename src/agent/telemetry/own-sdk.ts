// The SDK for an application that has none. Loading all of sdk-node takes several times as long as loading
// the parts that the usual settings need, so it is loaded only for an OTEL_* value that calls for more.
import { DiagConsoleLogger, diag, type MeterProvider, type TextMapPropagator } from '@opentelemetry/api';
import {
  CompositePropagator,
  diagLogLevelFromString,
  getNumberFromEnv,
  getStringFromEnv,
  getStringListFromEnv,
  W3CBaggagePropagator,
  W3CTraceContextPropagator,
} from '@opentelemetry/core';
import * as otlp from '@opentelemetry/otlp-transformer';
import * as resources from '@opentelemetry/resources';
import type * as SdkMetrics from '@opentelemetry/sdk-metrics';
import type * as SdkNode from '@opentelemetry/sdk-node/build/src/utils.js';
import { BasicTracerProvider, BatchSpanProcessor, type SpanProcessor } from '@opentelemetry/sdk-trace-base';
import { asExporter } from '../frame.js';
import { messageOf, warnOnce } from '../warn.js';
import { OtlpSender } from './otlp-sender.js';
import { serviceName } from './service.js';
import type { Sdk } from './tracing.js';

const EXPORT_EVERY_MS = 1000;
const sdkNode = () => require('@opentelemetry/sdk-node/build/src/utils.js') as typeof SdkNode;

/** None of these detectors reaches for the network. */
const DETECTORS = {
  host: resources.hostDetector,
  os: resources.osDetector,
  serviceinstance: resources.serviceInstanceIdDetector,
  process: resources.processDetector,
  env: resources.envDetector,
};

function detectResource(): resources.Resource {
  // The process detector is not a default, since it exports the command line.
  const names = getStringListFromEnv('OTEL_NODE_RESOURCE_DETECTORS') ?? ['env', 'host', 'serviceinstance'];
  const detected = Object.entries(DETECTORS)
    .filter(([name]) => names.includes(name) || names.includes('all'))
    .flatMap(([, detector]) => Object.entries(detector.detect().attributes ?? {}))
    // An attribute that is still pending would keep the last spans from leaving at exit.
    .filter(([, value]) => !(value instanceof Promise));
  return resources
    .defaultResource()
    .merge(
      resources.resourceFromAttributes({ ...Object.fromEntries(detected), 'service.name': serviceName() }),
    );
}

function propagator(): TextMapPropagator {
  const names = getStringListFromEnv('OTEL_PROPAGATORS')?.toSorted().join() ?? 'baggage,tracecontext';
  if (names === 'tracecontext') return new W3CTraceContextPropagator();
  if (names !== 'baggage,tracecontext') return sdkNode().getPropagatorFromEnv() ?? new CompositePropagator();
  return new CompositePropagator({
    propagators: [new W3CTraceContextPropagator(), new W3CBaggagePropagator()],
  });
}

function protocolOf(signal: 'TRACES' | 'METRICS'): string | undefined {
  const protocol = getStringFromEnv(`OTEL_EXPORTER_OTLP_${signal}_PROTOCOL`);
  return (protocol ?? getStringFromEnv('OTEL_EXPORTER_OTLP_PROTOCOL'))?.trim();
}

/** The SDK would send to its default address in place of one that it cannot read. */
function hasUsableEndpoint(signal: 'TRACES' | 'METRICS'): boolean {
  const name = [`OTEL_EXPORTER_OTLP_${signal}_ENDPOINT`, 'OTEL_EXPORTER_OTLP_ENDPOINT'].find(
    getStringFromEnv,
  );
  const endpoint = name && getStringFromEnv(name)?.trim();
  if (!endpoint || (/^https?:\/\//i.test(endpoint) && URL.canParse(endpoint))) return true;
  warnOnce('export', `${name} is not an HTTP URL, such as http://collector:4318, so nothing is sent to it.`);
  return false;
}

function otlpOverHttp(): SpanProcessor {
  const sender = new OtlpSender(
    protocolOf('TRACES') === 'http/json'
      ? { signal: 'traces', type: 'application/json', serializer: otlp.JsonTraceSerializer }
      : { signal: 'traces', type: 'application/x-protobuf', serializer: otlp.ProtobufTraceSerializer },
  );
  const processor = new BatchSpanProcessor(sender, {
    scheduledDelayMillis: getNumberFromEnv('OTEL_BSP_SCHEDULE_DELAY') ?? EXPORT_EVERY_MS,
  });
  process.once('exit', () => sender.deliverBeforeExit(() => void processor.forceFlush()));
  return processor;
}

function flushBeforeExit(source: { forceFlush(): Promise<void> }): void {
  process.once('beforeExit', () =>
    asExporter(() => source.forceFlush()).catch((error) =>
      warnOnce('export', `cannot export telemetry: ${messageOf(error)}.`),
    ),
  );
}

function stockProcessors(): SpanProcessor[] {
  const delay = process.env.OTEL_BSP_SCHEDULE_DELAY;
  process.env.OTEL_BSP_SCHEDULE_DELAY = delay || String(EXPORT_EVERY_MS);
  const processors = asExporter(() => sdkNode().getSpanProcessorsFromEnv(undefined));
  if (delay === undefined) delete process.env.OTEL_BSP_SCHEDULE_DELAY;
  return processors.map((processor) => {
    flushBeforeExit(processor);
    return {
      onStart: (span, parent) => processor.onStart(span, parent),
      // The export's timer starts here, and passes the frame on to the exporter's requests.
      onEnd: (span) => asExporter(() => processor.onEnd(span)),
      forceFlush: () => processor.forceFlush(),
      shutdown: () => processor.shutdown(),
    };
  });
}

function spanProcessors(): SpanProcessor[] {
  const exporters = getStringListFromEnv('OTEL_TRACES_EXPORTER')?.join() || 'otlp';
  if (exporters === 'otlp' && protocolOf('TRACES') !== 'grpc')
    return hasUsableEndpoint('TRACES') ? [otlpOverHttp()] : [];
  const processors = stockProcessors();
  if (processors.length === 0)
    warnOnce('export', `OTEL_TRACES_EXPORTER is "${exporters}"; use otlp, zipkin, console or none.`);
  return processors;
}

export function startTracing(): Sdk {
  const logLevel = getStringFromEnv('OTEL_LOG_LEVEL');
  if (logLevel) diag.setLogger(new DiagConsoleLogger(), diagLogLevelFromString(logLevel));
  const provider = new BasicTracerProvider({ resource: detectResource(), spanProcessors: spanProcessors() });
  return { tracer: provider.getTracer('stormgauge'), propagator: propagator() };
}

function metricExporter(): SdkMetrics.PushMetricExporter {
  const stock = sdkNode().getOtlpMetricExporterFromEnv();
  if (protocolOf('METRICS') === 'grpc') return stock;
  const sender = new OtlpSender(
    protocolOf('METRICS') === 'http/json'
      ? { signal: 'metrics', type: 'application/json', serializer: otlp.JsonMetricsSerializer }
      : { signal: 'metrics', type: 'application/x-protobuf', serializer: otlp.ProtobufMetricsSerializer },
  );
  process.once('exit', () => sender.deliverBeforeExit());
  return Object.assign(sender, {
    selectAggregationTemporality: stock.selectAggregationTemporality?.bind(stock),
  });
}

/** A meter provider that sends by OTLP, as `OTEL_METRICS_EXPORTER=otlp` asks. */
export function startMetrics(): MeterProvider | undefined {
  if (protocolOf('METRICS') !== 'grpc' && !hasUsableEndpoint('METRICS')) return undefined;
  const { MeterProvider } = require('@opentelemetry/sdk-metrics') as typeof SdkMetrics;
  const reader = sdkNode().getPeriodicExportingMetricReaderFromEnv(metricExporter());
  const provider = new MeterProvider({ resource: detectResource(), readers: [reader] });
  flushBeforeExit(provider);
  return provider;
}
