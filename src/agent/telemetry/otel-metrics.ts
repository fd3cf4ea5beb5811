// The agent's metrics through the OpenTelemetry API. Counters and gauges are observed when a reader collects;
// histograms have no such form, and are recorded as they happen.
import type { Histogram, MeterProvider, Observable } from '@opentelemetry/api';
import { AGENT_METRICS } from '../../conventions/agent-metrics.js';
import { contain } from '../faults.js';
import type { MetricKey, Sample } from './sample.js';
import { serviceName } from './service.js';

let attached: { provider: MeterProvider; detach(): void } | undefined;
let histograms: Partial<Record<MetricKey, Histogram>> = {};
let service = '';

/** Moves the metrics to `provider`, unless they are there already. */
export function attachMeterProvider(provider: MeterProvider, collect: () => Sample[]): void {
  if (attached?.provider === provider) return;
  attached?.detach();
  service = serviceName();
  histograms = {};
  const meter = provider.getMeter('stormgauge');
  const observables = new Map<string, Observable>();
  for (const [key, metric] of Object.entries(AGENT_METRICS)) {
    const options = { description: metric.help };
    if (metric.type === 'counter') observables.set(key, meter.createObservableCounter(metric.name, options));
    else if (metric.type === 'gauge') observables.set(key, meter.createObservableGauge(metric.name, options));
    else {
      const advice = { explicitBucketBoundaries: [...metric.buckets] };
      histograms[key as MetricKey] = meter.createHistogram(metric.name, { ...options, advice });
    }
  }
  const observe: Parameters<typeof meter.addBatchObservableCallback>[0] = (result) => {
    for (const { metric, labels, values } of contain('metrics', collect) ?? []) {
      const observable = observables.get(metric);
      if (observable) result.observe(observable, values[0] ?? 0, { service, ...labels });
    }
  };
  meter.addBatchObservableCallback(observe, [...observables.values()]);
  attached = {
    provider,
    detach: () => meter.removeBatchObservableCallback(observe, [...observables.values()]),
  };
}

export function recordInHistogram(key: MetricKey, dependency: string, value: number): void {
  if (attached) histograms[key]?.record(value, { service, dependency });
}
