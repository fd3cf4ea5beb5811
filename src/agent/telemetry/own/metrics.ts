// A meter provider that sends by OTLP, as `OTEL_METRICS_EXPORTER=otlp` asks.
import { ExportResultCode } from '@opentelemetry/core';
import type * as Otlp from '@opentelemetry/otlp-transformer';
import {
  AggregationTemporality,
  InstrumentType,
  MeterProvider,
  PeriodicExportingMetricReader,
} from '@opentelemetry/sdk-metrics';
import { contain } from '../../faults.js';
import { onBeforeExit, onFlush } from '../flush.js';
import { destinationOf } from '../otlp/destination.js';
import { OtlpSender } from '../otlp/sender.js';
import { chosenBy, numberIn } from '../variables.js';
import { ownResource } from './resource.js';

const EXPORT_EVERY_MS = 60_000;
const EXPORT_TIMEOUT_MS = 30_000;

/** The kinds of instrument that each preference reports as deltas. */
const DELTAS: Record<string, InstrumentType[]> = {
  cumulative: [],
  delta: [InstrumentType.COUNTER, InstrumentType.OBSERVABLE_COUNTER, InstrumentType.HISTOGRAM],
  lowmemory: [InstrumentType.COUNTER, InstrumentType.HISTOGRAM],
};

/**
 * The index of otlp-transformer would load the SDKs for logs and traces too, so its inner files are required. They may
 * move in a new minor version, which is why package.json allows only one.
 */
function serializerFor(protocol: string): typeof Otlp.JsonMetricsSerializer {
  return protocol === 'http/json'
    ? require('@opentelemetry/otlp-transformer/build/src/metrics/json/index.js').JsonMetricsSerializer
    : require('@opentelemetry/otlp-transformer/build/src/metrics/protobuf/index.js')
        .ProtobufMetricsSerializer;
}

export function startMetrics(): MeterProvider | undefined {
  const destination = destinationOf('metrics');
  if (!destination) return undefined;
  const sender = new OtlpSender(destination);
  const serializer = serializerFor(destination.protocol);
  process.once('exit', () => sender.deliverBeforeExit());
  const [deltas = []] = chosenBy('OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE', DELTAS) ?? [];
  const exportIntervalMillis = numberIn('OTEL_METRIC_EXPORT_INTERVAL') ?? EXPORT_EVERY_MS;
  const timeoutMs = numberIn('OTEL_METRIC_EXPORT_TIMEOUT') ?? EXPORT_TIMEOUT_MS;
  const reader = new PeriodicExportingMetricReader({
    exportIntervalMillis,
    exportTimeoutMillis: Math.min(timeoutMs, exportIntervalMillis),
    exporter: {
      // It answers at once: the reader keeps a timer running, and the process alive, until it hears back.
      export(metrics, done) {
        contain('export', () => sender.send(serializer.serializeRequest(metrics)));
        done({ code: ExportResultCode.SUCCESS });
      },
      forceFlush: async () => {},
      shutdown: async () => {},
      selectAggregationTemporality: (type: InstrumentType) =>
        deltas.includes(type) ? AggregationTemporality.DELTA : AggregationTemporality.CUMULATIVE,
    },
  });
  const provider = new MeterProvider({ resource: ownResource(), readers: [reader] });
  onBeforeExit(() => provider.forceFlush());
  onFlush(() => provider.forceFlush().then(() => sender.sent()));
  return provider;
}
