// Every query aggregates counters before it divides, so it holds for one instance or a hundred.
import { gained } from '../../alerts/src/gained.js';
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

/** The highest value since the chart's last point, so that a short incident still shows in a week's view. */
export function highest<M extends Metric>(metric: M, { where, by = [] }: Scope<M> = {}): string {
  const series = select(metric.name, where);
  return aggregate('max', by, `max_over_time(${series}[$__interval]) or ${series}`);
}

const WINDOW = '$__rate_interval';
/** The window's length in seconds, as the increase of `time()`: Prometheus 2 cannot use a duration as a number. */
const WINDOW_SECONDS = `scalar(increase(vector(time())[${WINDOW}:1s]))`;

/** What a counter gained in the rate window. A ratio needs no more than this. */
export function increase<M extends Metric>(metric: M, { where, by = [] }: Scope<M> = {}): string {
  return aggregate('sum', by, gained(select(metric.name, where), WINDOW));
}

export function perSecond<M extends Metric>(metric: M, scope: Scope<M> = {}): string {
  return `(${increase(metric, scope)} / ${WINDOW_SECONDS})`;
}

/** The increase of one of a histogram's three series. */
export function histogram<M extends Metric>(
  metric: M,
  part: 'sum' | 'count' | 'bucket',
  { where, by = [] }: Scope<M>,
): string {
  const series: Metric = { ...metric, name: `${metric.name}_${part}` };
  return increase(series, { where, by: part === 'bucket' ? [...by, 'le'] : by });
}

/** Leaves a gap, not NaN, where there is no traffic. */
export function ratio(part: string, whole: string): string {
  return `${part} / (${whole} > 0)`;
}

/** Attempts over ordinary attempts. An edge with no ordinary attempt has no value. */
export function amplification(where?: string): string {
  const scope = { where, by: ['caller', 'callee'] } as const;
  const attempts = increase(COLLECTOR_METRICS.edgeAttempts, scope);
  return ratio(attempts, `(${attempts} - ${increase(COLLECTOR_METRICS.edgeExtraAttempts, scope)})`);
}

/**
 * Some series exist only once their event has happened. This reads 0 until then, but only while the
 * process that would report them is scraped: silence must not look like health.
 */
export function zeroWhileUp(query: string, heartbeat: string): string {
  return `(${query}) or on () (0 * ${heartbeat})`;
}

export const COLLECTORS_UP = gauge('count', COLLECTOR_METRICS.spansHeld);

/** The info series that stands for the agent itself, and not for one of its dependencies. */
export const AGENT_ITSELF = 'dependency=""';

export function agentsUp(where?: string): string {
  return gauge('count', AGENT_METRICS.info, { where: where ? `${where}, ${AGENT_ITSELF}` : AGENT_ITSELF });
}

/** Spans that never arrived, as a share of those that should have. */
export function spanLoss(): string {
  const missing = increase(COLLECTOR_METRICS.spansMissing);
  return ratio(missing, `(${missing} + ${increase(COLLECTOR_METRICS.spansReceived)})`);
}
