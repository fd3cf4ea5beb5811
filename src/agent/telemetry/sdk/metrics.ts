// A meter provider that sends by OTLP, as `OTEL_METRICS_EXPORTER=otlp` asks.
import { getNumberFromEnv } from '@opentelemetry/core';
import {
  AggregationTemporality,
  InstrumentType,
  MeterProvider,
  PeriodicExportingMetricReader,
} from '@opentelemetry/sdk-metrics';
import { destinationOf } from '../otlp/destination.js';
import { OtlpSender } from '../otlp/sender.js';
import { metricsSerializer } from '../otlp/serializers.js';
import { chosenBy } from '../variables.js';
import { flushBeforeExit } from './flush.js';
import { detectResource } from './resource.js';

const EXPORT_EVERY_MS = 60_000;
const EXPORT_TIMEOUT_MS = 30_000;

/** The kinds of instrument that each preference reports as deltas. */
const DELTAS: Record<string, InstrumentType[]> = {
  cumulative: [],
  delta: [InstrumentType.COUNTER, InstrumentType.OBSERVABLE_COUNTER, InstrumentType.HISTOGRAM],
  lowmemory: [InstrumentType.COUNTER, InstrumentType.HISTOGRAM],
};

function durationIn(variable: string, defaultMs: number): number {
  const ms = getNumberFromEnv(variable) ?? 0;
  return ms > 0 ? ms : defaultMs;
}

export function startMetrics(): MeterProvider | undefined {
  const destination = destinationOf('metrics');
  if (!destination) return undefined;
  const sender = new OtlpSender(destination, metricsSerializer(destination));
  process.once('exit', () => sender.deliverBeforeExit());
  const [deltas = []] = chosenBy('OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE', DELTAS) ?? [];
  const exportIntervalMillis = durationIn('OTEL_METRIC_EXPORT_INTERVAL', EXPORT_EVERY_MS);
  const timeoutMs = durationIn('OTEL_METRIC_EXPORT_TIMEOUT', EXPORT_TIMEOUT_MS);
  const reader = new PeriodicExportingMetricReader({
    exportIntervalMillis,
    exportTimeoutMillis: Math.min(timeoutMs, exportIntervalMillis),
    exporter: Object.assign(sender, {
      selectAggregationTemporality: (type: InstrumentType) =>
        deltas.includes(type) ? AggregationTemporality.DELTA : AggregationTemporality.CUMULATIVE,
    }),
  });
  const provider = new MeterProvider({ resource: detectResource(), readers: [reader] });
  flushBeforeExit(provider);
  return provider;
}
