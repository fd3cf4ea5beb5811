/**
 * The edge counters in Prometheus's text format. There can be 50,000 of them, and prom-client would
 * hash and escape the labels of each one again at every scrape, with the event loop stopped meanwhile.
 */

import { edgeKey } from '../../analysis/edge.js';
import type { Edge } from '../../analysis/results.js';
import { COLLECTOR_METRICS } from '../../conventions/collector-metrics.js';
import type { Metric } from '../../conventions/metric.js';

const EDGE_COUNTERS = [
  [COLLECTOR_METRICS.edgeCalls, 'calls'],
  [COLLECTOR_METRICS.edgeAttempts, 'attempts'],
  [COLLECTOR_METRICS.edgeExtraAttempts, 'extraAttempts'],
  [COLLECTOR_METRICS.edgeFailures, 'failures'],
  [COLLECTOR_METRICS.edgeDenied, 'denied'],
] as const;

/** The metrics that `EdgeSeries` writes. */
export const EDGE_METRICS = [
  ...EDGE_COUNTERS.map(([metric]) => metric),
  COLLECTOR_METRICS.edgeIgnored,
  COLLECTOR_METRICS.edgeKind,
];

export class EdgeSeries {
  private readonly maxEdges: number;
  private labels = new Map<string, string>();

  constructor(
    maxSeries: number,
    private readonly isIgnored: (edge: Edge) => boolean,
  ) {
    this.maxEdges = Math.floor(maxSeries / EDGE_COUNTERS.length);
  }

  /** An edge keeps its series until it expires, so that newcomers never break a running counter. */
  render(edges: Edge[]): { text: string; edgesLeftOut: number } {
    const keyed = edges.map((edge) => ({ edge, key: edgeKey(edge) }));
    const shown = keyed
      .filter(({ key }) => this.labels.has(key))
      .concat(keyed.filter(({ key }) => !this.labels.has(key)))
      .slice(0, this.maxEdges)
      .map(({ edge, key }) => ({ edge, key, labels: this.labels.get(key) ?? labelsOf(edge) }));
    this.labels = new Map(shown.map(({ key, labels }) => [key, labels]));

    let text = '';
    for (const [metric, count] of EDGE_COUNTERS) {
      text += headerOf(metric);
      for (const { edge, labels } of shown) text += `${metric.name}${labels} ${edge[count]}\n`;
    }
    const { edgeIgnored, edgeKind } = COLLECTOR_METRICS;
    text += headerOf(edgeIgnored);
    for (const { edge, labels } of shown)
      if (this.isIgnored(edge)) text += `${edgeIgnored.name}${labels} 1\n`;
    text += headerOf(edgeKind);
    for (const { edge, labels } of shown)
      if (edge.kind !== 'call') text += `${edgeKind.name}${labels.slice(0, -1)},kind="${edge.kind}"} 1\n`;
    return { text, edgesLeftOut: edges.length - shown.length };
  }
}

function headerOf({ name, help, type }: Metric): string {
  return `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n`;
}

function labelsOf({ caller, callee }: Edge): string {
  return `{caller="${escaped(caller)}",callee="${escaped(callee)}"}`;
}

function escaped(value: string): string {
  return value.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n');
}
