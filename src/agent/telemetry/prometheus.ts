// The agent's metrics as prom-client sees them: collected on demand, in our registry or the application's.
import { AGENT_METRICS } from '../../conventions/agent-metrics.js';
import type { Metric } from '../../conventions/metric.js';
import { contain } from '../faults.js';
import { allSamples } from './peers.js';
import type { Sample } from './sample.js';
import { serviceName } from './service.js';

/** Any version of prom-client's Registry. */
export interface MetricsRegistry {
  registerMetric(metric: never): unknown;
  getSingleMetric(name: string): unknown;
}

let snapshot: Sample[] | undefined;

/** A registry asks each metric in the same turn, and they should all see the same moment. */
function sharedSamples(): Sample[] {
  if (!snapshot)
    queueMicrotask(() => {
      snapshot = undefined;
    });
  snapshot ??= contain('metrics', allSamples) ?? [];
  return snapshot;
}

function seriesOf({ name, buckets }: Metric, { labels: own, values }: Sample) {
  const labels = { service: serviceName(), ...own };
  const [value = 0, ...counts] = values;
  if (!buckets) return [{ labels, value }];
  let count = 0;
  const cumulative = counts.map((inBucket, index) => {
    count += inBucket;
    return {
      metricName: `${name}_bucket`,
      labels: { le: buckets[index] ?? '+Inf', ...labels },
      value: count,
    };
  });
  return [
    ...cumulative,
    { metricName: `${name}_sum`, labels, value },
    { metricName: `${name}_count`, labels, value: count },
  ];
}

/** prom-client's own classes cannot be handed a finished histogram, so these have only what a registry uses. */
export function addMetricsTo(registry: MetricsRegistry): void {
  for (const [key, metric] of Object.entries(AGENT_METRICS)) {
    const { name, help, type } = metric;
    if (registry.getSingleMetric(name)) continue;
    const aggregator = key === 'budgetTokens' ? 'min' : type === 'gauge' ? 'max' : 'sum';
    const collected = {
      name,
      help,
      type,
      aggregator,
      reset() {},
      async get() {
        const values = sharedSamples().flatMap((sample) =>
          sample.metric === key ? seriesOf(metric, sample) : [],
        );
        // A registry in the OpenMetrics format renames its counters.
        return { name: this.name, help, type, aggregator, values };
      },
    };
    registry.registerMetric(collected as never);
  }
}
