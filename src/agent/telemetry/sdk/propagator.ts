// The trace headers that the agent's own SDK reads and writes, as OTEL_PROPAGATORS says.
import type { TextMapPropagator } from '@opentelemetry/api';
import { CompositePropagator, W3CBaggagePropagator, W3CTraceContextPropagator } from '@opentelemetry/core';
import { chosenBy, listedIn } from '../variables.js';

const b3 = () => require('@opentelemetry/propagator-b3') as typeof import('@opentelemetry/propagator-b3');
const jaeger = () =>
  require('@opentelemetry/propagator-jaeger') as typeof import('@opentelemetry/propagator-jaeger');

const PROPAGATORS = {
  tracecontext: () => new W3CTraceContextPropagator(),
  baggage: () => new W3CBaggagePropagator(),
  b3: () => new (b3().B3Propagator)(),
  b3multi: () => new (b3().B3Propagator)({ injectEncoding: b3().B3InjectEncoding.MULTI_HEADER }),
  jaeger: () => new (jaeger().JaegerPropagator)(),
};

export function propagatorFromEnvironment(): TextMapPropagator {
  if (listedIn('OTEL_PROPAGATORS')?.includes('none')) return new CompositePropagator();
  const chosen = chosenBy<() => TextMapPropagator>('OTEL_PROPAGATORS', PROPAGATORS);
  // A list of nothing but mistakes would otherwise cut every trace at this service.
  const makers = chosen?.length ? chosen : [PROPAGATORS.tracecontext, PROPAGATORS.baggage];
  return new CompositePropagator({ propagators: makers.map((make) => make()) });
}
