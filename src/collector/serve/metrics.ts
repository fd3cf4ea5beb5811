/** `/metrics`. Whatever another part owns is read from it at each scrape, so a series that it drops is gone here too. */
import { Counter, collectDefaultMetrics, Gauge, Registry } from 'prom-client';
import type { Analysis } from '../../analysis/analysis.js';
import type { Edge } from '../../analysis/results.js';
import { COLLECTOR_METRICS } from '../../conventions/collector-metrics.js';
import type { Metric } from '../../conventions/metric.js';
import { REFUSALS } from '../ingest/refusal.js';
import type { Alerting } from '../notify/alerting.js';
import { keyOf } from './live-edges.js';

type Name = keyof typeof COLLECTOR_METRICS;
type Labels = Record<string, string>;

const EDGE_COUNTS = [
  ['edgeCalls', 'calls'],
  ['edgeAttempts', 'attempts'],
  ['edgeExtraAttempts', 'extraAttempts'],
  ['edgeFailures', 'failures'],
  ['edgeDenied', 'denied'],
] as const satisfies [Name, keyof Edge][];

const RESULTS = ['accepted', ...Object.values(REFUSALS).map(({ result }) => result)];
const LIMITS = [
  'requestBytes',
  'inflightBytes',
  'queueTime',
  'uploadTime',
  'attributeDepth',
  'attributeLength',
  'series',
];

export interface Sources {
  analysis: Analysis;
  alerting: Alerting;
  inflightBytes: number;
}

export class Metrics {
  readonly contentType = Registry.PROMETHEUS_CONTENT_TYPE;
  readonly #registry = new Registry();
  readonly #metrics = Object.fromEntries(
    Object.entries(COLLECTOR_METRICS).map(([name, metric]) => [name, this.#create(metric)]),
  ) as Record<Name, Counter | Gauge>;
  readonly #maxEdges: number;
  #exportedEdges = new Set<string>();

  constructor(maxSeries: number) {
    this.#maxEdges = Math.floor(maxSeries / EDGE_COUNTS.length);
    collectDefaultMetrics({ register: this.#registry, eventLoopMonitoringPrecision: 20 });
    // These gauges are named like counters, which Prometheus's linter rejects.
    for (const kind of ['handles', 'requests', 'resources'])
      this.#registry.removeSingleMetric(`nodejs_active_${kind}_total`);
    // A counter that starts at its first hit hides that hit from `increase`.
    for (const transport of ['http', 'grpc'])
      for (const result of RESULTS) this.add('requests', { transport, result }, 0);
    for (const limit of LIMITS) this.add('limitHits', { limit }, 0);
  }

  add(name: Name, labels: Labels, amount = 1): void {
    this.#metrics[name].inc(labels, amount);
  }

  render({ analysis, alerting, inflightBytes }: Sources): Promise<string> {
    const edges = this.#withinSeriesLimit(analysis.edges());
    for (const [name, count] of EDGE_COUNTS)
      this.#replace(
        name,
        edges.map((edge) => [{ caller: edge.caller, callee: edge.callee }, edge[count]]),
      );

    const stats = analysis.stats();
    this.#replace('spansReceived', [[{}, stats.spans]]);
    this.#replace('spansMissing', [[{}, stats.missingParents]]);
    this.#replace('spansHeld', [[{}, stats.held]]);
    this.#replace('inflightBytes', [[{}, inflightBytes]]);
    for (const [limit, hits] of Object.entries(stats.limitHits)) {
      this.#metrics.limitHits.remove({ limit });
      this.add('limitHits', { limit }, hits);
    }

    const active = new Map(alerting.active().map((open) => [`${open.severity} ${open.rootCause}`, open]));
    this.#replace(
      'incidentActive',
      [...active.values()].map(({ rootCause, severity }) => [{ root_cause: rootCause, severity }, 1]),
    );
    this.#replace(
      'deliveriesPending',
      alerting.pending().map(({ receiver, count }) => [{ receiver }, count]),
    );
    this.#replace('storeHealthy', [[{}, alerting.storeProblem() === null ? 1 : 0]]);
    return this.#registry.metrics();
  }

  /** An edge keeps its series until it expires, so that newcomers never break a running counter. */
  #withinSeriesLimit(edges: Edge[]): Edge[] {
    const known = edges.filter((edge) => this.#exportedEdges.has(keyOf(edge)));
    const newcomers = edges.filter((edge) => !this.#exportedEdges.has(keyOf(edge)));
    const exported = known.concat(newcomers).slice(0, this.#maxEdges);
    this.#exportedEdges = new Set(exported.map(keyOf));
    this.add('limitHits', { limit: 'series' }, edges.length - exported.length);
    return exported;
  }

  #replace(name: Name, series: [Labels, number][]): void {
    this.#metrics[name].reset();
    for (const [labels, value] of series) this.add(name, labels, value);
  }

  #create({ name, help, type, labels }: Metric): Counter | Gauge {
    const options = { name, help, labelNames: labels, registers: [this.#registry] };
    return type === 'counter' ? new Counter(options) : new Gauge(options);
  }
}
