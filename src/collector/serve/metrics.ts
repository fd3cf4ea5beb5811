/** `/metrics`. Events are counted here. State is read from the part that owns it at each scrape, so none goes stale. */
import { Counter, collectDefaultMetrics, Gauge, Registry } from 'prom-client';
import { isIgnored } from '../../analysis/incidents/thresholds.js';
import { COLLECTOR_METRICS, DELIVERY_RESULTS } from '../../conventions/collector-metrics.js';
import type { Metric } from '../../conventions/metric.js';
import { REFUSALS } from '../ingest/refusal.js';
import type { Parts } from '../parts.js';
import type { Settings } from '../settings.js';
import { cachedIfSlow } from './cached-if-slow.js';
import { EDGE_METRICS, EdgeSeries } from './edge-series.js';
import { mutedDependencies, silencedNames } from './muted.js';

type Name = keyof typeof COLLECTOR_METRICS;
type Labels = Record<string, string>;

const RESULTS = ['accepted', ...Object.values(REFUSALS).map(({ result }) => result)];
const LIMITS = [
  'requestBytes',
  'inflightBytes',
  'queueTime',
  'uploadTime',
  'attributeDepth',
  'attributeLength',
  'series',
  'historySize',
];

export class Metrics {
  readonly contentType = Registry.PROMETHEUS_CONTENT_TYPE;
  private readonly edges: EdgeSeries;
  private muted: (() => Labels[]) | undefined;
  private readonly registry = new Registry();
  private readonly metrics = Object.fromEntries(
    Object.entries(COLLECTOR_METRICS).map(([name, metric]) => [name, this.create(metric)]),
  ) as Record<Name, Counter | Gauge>;

  constructor({ limits, incidents }: Settings, receivers: { name: string }[]) {
    this.edges = new EdgeSeries(limits.series, (edge) => isIgnored(incidents, edge));
    for (const { name } of EDGE_METRICS) this.registry.removeSingleMetric(name);
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 20 });
    // These gauges are named like counters, which Prometheus's linter rejects.
    for (const kind of ['handles', 'requests', 'resources'])
      this.registry.removeSingleMetric(`nodejs_active_${kind}_total`);
    // Every series starts at 0. PromQL's `increase` would miss the first hit of one that appeared at 1.
    for (const transport of ['http', 'grpc'])
      for (const result of RESULTS) this.add('requests', { transport, result }, 0);
    for (const limit of LIMITS) this.add('limitHits', { limit }, 0);
    for (const { name: receiver } of receivers)
      for (const result of DELIVERY_RESULTS) this.add('deliveries', { receiver, result }, 0);
  }

  add(name: Name, labels: Labels, amount = 1): void {
    this.metrics[name].inc(labels, amount);
  }

  async render(parts: Parts): Promise<string> {
    const { analysis, alerting, control, store, intake } = parts;
    const nowMs = store.clock.nowMs();
    const { text, edgesLeftOut } = this.edges.render(analysis.edges());
    this.add('limitHits', { limit: 'series' }, edgesLeftOut);
    const stats = analysis.stats();
    for (const [limit, hits] of Object.entries(stats.limitHits)) {
      this.metrics.limitHits.remove({ limit });
      this.add('limitHits', { limit }, hits);
    }
    this.set('spansReceived', [{ count: stats.spans }]);
    this.set('spansMissing', [{ count: stats.lostParents }]);
    this.set('spansHeld', [{ count: stats.bufferedSpans }]);
    this.set('inflightBytes', [{ count: intake.inflightBytes }]);
    this.set('storeHealthy', [{ count: store.problem() === null ? 1 : 0 }]);
    this.set('deliveriesPending', alerting.dispatcher.pending());
    const { agents, orders } = control.counts(nowMs);
    this.set('agents', agents);
    this.set('ordersActive', orders);
    const active = alerting.active().map(({ rootCause, severity }) => ({ root_cause: rootCause, severity }));
    this.set('incidentActive', active);
    const silenced = silencedNames(parts).map((name) => ({ root_cause: name }));
    this.set('silenced', silenced);
    this.muted ??= cachedIfSlow(() => mutedDependencies(parts));
    this.set('dependencyMuted', this.muted());
    return text + (await this.registry.metrics());
  }

  /** Replaces all of a metric's series. Each is its labels, and its value as `count`, which is 1 if left out. */
  private set(name: Name, series: Record<string, string | number>[]): void {
    const metric = this.metrics[name];
    metric.reset();
    for (const { count = 1, ...labels } of series)
      if (metric instanceof Gauge) metric.set(labels, Number(count));
      else metric.inc(labels, Number(count));
  }

  private create({ name, help, type, labels }: Metric): Counter | Gauge {
    const options = { name, help, labelNames: labels, registers: [this.registry] };
    return type === 'counter' ? new Counter(options) : new Gauge(options);
  }
}
