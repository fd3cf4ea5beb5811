/** `/metrics`. Whatever another part owns is read from it at each scrape, so a series that it drops is gone here too. */
import { Counter, collectDefaultMetrics, Gauge, Registry } from 'prom-client';
import type { Analysis } from '../../analysis/analysis.js';
import { COLLECTOR_METRICS, DELIVERY_RESULTS } from '../../conventions/collector-metrics.js';
import type { Metric } from '../../conventions/metric.js';
import type { Control } from '../control/control.js';
import { REFUSALS } from '../ingest/refusal.js';
import type { Alerting } from '../notify/alerting.js';
import type { Store } from '../store/store.js';
import { EDGE_METRICS, type EdgeSeries } from './edge-series.js';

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

export interface Sources {
  analysis: Analysis;
  alerting: Alerting;
  control: Control;
  store: Store;
  inflightBytes: number;
  muted: Labels[];
}

export class Metrics {
  readonly contentType = Registry.PROMETHEUS_CONTENT_TYPE;
  private readonly registry = new Registry();
  private readonly metrics = Object.fromEntries(
    Object.entries(COLLECTOR_METRICS).map(([name, metric]) => [name, this.create(metric)]),
  ) as Record<Name, Counter | Gauge>;

  constructor(
    private readonly edges: EdgeSeries,
    receivers: string[],
  ) {
    for (const { name } of EDGE_METRICS) this.registry.removeSingleMetric(name);
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 20 });
    // These gauges are named like counters, which Prometheus's linter rejects.
    for (const kind of ['handles', 'requests', 'resources'])
      this.registry.removeSingleMetric(`nodejs_active_${kind}_total`);
    // A counter that starts at its first hit hides that hit from `increase`.
    for (const transport of ['http', 'grpc'])
      for (const result of RESULTS) this.add('requests', { transport, result }, 0);
    for (const limit of LIMITS) this.add('limitHits', { limit }, 0);
    for (const receiver of receivers)
      for (const result of DELIVERY_RESULTS) this.add('deliveries', { receiver, result }, 0);
  }

  add(name: Name, labels: Labels, amount = 1): void {
    this.metrics[name].inc(labels, amount);
  }

  async render({ analysis, alerting, control, store, inflightBytes, muted }: Sources): Promise<string> {
    const { text, edgesLeftOut } = this.edges.render(analysis.edges());
    this.add('limitHits', { limit: 'series' }, edgesLeftOut);

    const stats = analysis.stats();
    this.replace('spansReceived', [[{}, stats.spans]]);
    this.replace('spansMissing', [[{}, stats.lostParents]]);
    this.replace('spansHeld', [[{}, stats.bufferedSpans]]);
    this.replace('inflightBytes', [[{}, inflightBytes]]);
    for (const [limit, hits] of Object.entries(stats.limitHits)) {
      this.metrics.limitHits.remove({ limit });
      this.add('limitHits', { limit }, hits);
    }

    const active = new Map(alerting.active().map((open) => [`${open.severity} ${open.rootCause}`, open]));
    this.replace(
      'incidentActive',
      [...active.values()].map(({ rootCause, severity }) => [{ root_cause: rootCause, severity }, 1]),
    );
    const silenced = new Set(
      alerting.silences.active(store.clock.nowMs()).map(({ dependency }) => dependency),
    );
    this.replace(
      'silenced',
      [...silenced].map((dependency) => [{ root_cause: dependency }, 1]),
    );
    this.replace(
      'dependencyMuted',
      muted.map((labels) => [labels, 1]),
    );
    this.replace(
      'deliveriesPending',
      alerting.dispatcher.pending().map(({ receiver, count }) => [{ receiver }, count]),
    );
    const { agents, orders } = control.counts(store.clock.nowMs());
    this.replace(
      'agents',
      agents.map(({ status, count }) => [{ status }, count]),
    );
    this.replace(
      'ordersActive',
      orders.map(({ action, count }) => [{ action }, count]),
    );
    this.replace('storeHealthy', [[{}, store.problem() === null ? 1 : 0]]);
    return text + (await this.registry.metrics());
  }

  private replace(name: Name, series: [Labels, number][]): void {
    this.metrics[name].reset();
    for (const [labels, value] of series) this.add(name, labels, value);
  }

  private create({ name, help, type, labels }: Metric): Counter | Gauge {
    const options = { name, help, labelNames: labels, registers: [this.registry] };
    return type === 'counter' ? new Counter(options) : new Gauge(options);
  }
}
