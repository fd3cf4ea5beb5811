// One series' present value, in a form that can be sent to another process and summed with that process's.
import type { AGENT_METRICS } from '../../conventions/agent-metrics.js';

export type MetricKey = keyof typeof AGENT_METRICS;

export interface Sample {
  readonly metric: MetricKey;
  /** All but `service`. */
  readonly labels: Readonly<Record<string, string>>;
  /**
   * The value comes first. The retry ratio follows it with its retries and calls, and shadow denials with how
   * many succeeded. A histogram has its sum, then a count for each bucket.
   */
  readonly values: readonly number[];
}
