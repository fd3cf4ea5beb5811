// The package's index loads every signal's SDK and every encoding: eighty files that tracing does not
// need. Its version is fixed to one minor, so these paths stay.
import type * as Otlp from '@opentelemetry/otlp-transformer';
import type { Destination } from './destination.js';

export function traceSerializer({ protocol }: Destination): typeof Otlp.JsonTraceSerializer {
  return protocol === 'http/json'
    ? require('@opentelemetry/otlp-transformer/build/src/trace/json/index.js').JsonTraceSerializer
    : require('@opentelemetry/otlp-transformer/build/src/trace/protobuf/index.js').ProtobufTraceSerializer;
}

export function metricsSerializer({ protocol }: Destination): typeof Otlp.JsonMetricsSerializer {
  return protocol === 'http/json'
    ? require('@opentelemetry/otlp-transformer/build/src/metrics/json/index.js').JsonMetricsSerializer
    : require('@opentelemetry/otlp-transformer/build/src/metrics/protobuf/index.js')
        .ProtobufMetricsSerializer;
}
