// Every query aggregates counters before it divides, so it holds for one instance or a hundred.
import { AGENT_METRICS } from '../../src/conventions/agent-metrics.js';
import { COLLECTOR_METRICS } from '../../src/conventions/collector-metrics.js';
import type { Metric } from '../../src/conventions/metric.js';

/** Which series to read and which labels to keep. Only the metric's own labels compile. */
interface Scope<M extends Metric> {
  where?: string;
  by?: readonly M['labels'][number][];
}

function aggregate(operator: string, by: readonly string[], inner: string): string {
  return by.length > 0 ? `${operator} by (${by.join(', ')}) (${inner})` : `${operator}(${inner})`;
}

function select(name: string, where?: string): string {
  return where ? `${name}{${where}}` : name;
}

export function gauge<M extends Metric>(
  operator: 'sum' | 'min' | 'max' | 'count',
  metric: M,
  { where, by = [] }: Scope<M> = {},
): string {
  return aggregate(operator, by, select(metric.name, where));
}

export function perSecond<M extends Metric>(metric: M, { where, by = [] }: Scope<M> = {}): string {
  return aggregate('sum', by, `rate(${select(metric.name, where)}[$__rate_interval])`);
}

/** The rate of one of a histogram's three series. */
export function histogramRate<M extends Metric>(
  metric: M,
  part: 'sum' | 'count' | 'bucket',
  { where, by = [] }: Scope<M>,
): string {
  const series: Metric = { ...metric, name: `${metric.name}_${part}` };
  return perSecond(series, { where, by: part === 'bucket' ? [...by, 'le'] : by });
}

/** Leaves a gap, not NaN, where there is no traffic. */
export function ratio(part: string, whole: string): string {
  return `${part} / (${whole} > 0)`;
}

/** Attempts over ordinary attempts. An edge with no ordinary attempt has no value. */
export function amplification(where?: string): string {
  const scope = { where, by: ['caller', 'callee'] } as const;
  const attempts = perSecond(COLLECTOR_METRICS.edgeAttempts, scope);
  return ratio(attempts, `(${attempts} - ${perSecond(COLLECTOR_METRICS.edgeExtraAttempts, scope)})`);
}

/**
 * Some series exist only once their event has happened. This reads 0 until then, but only while the
 * process that would report them is scraped: silence must not look like health.
 */
export function zeroWhileUp(query: string, heartbeat: string): string {
  return `(${query}) or on () (0 * ${heartbeat})`;
}

export const COLLECTORS_UP = gauge('count', COLLECTOR_METRICS.spansHeld);

export function agentsUp(where?: string): string {
  return gauge('count', AGENT_METRICS.info, { where });
}

/** Spans that never arrived, as a share of those that should have. */
export function spanLoss(): string {
  const missing = perSecond(COLLECTOR_METRICS.spansMissing);
  return ratio(missing, `(${missing} + ${perSecond(COLLECTOR_METRICS.spansReceived)})`);
}
