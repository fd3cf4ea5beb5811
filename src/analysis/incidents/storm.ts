import type { Incident } from '../incident.js';
import type { Hop } from '../results.js';

/** What one evaluation sees of one storm. Times are the collector's. */
export interface Storm {
  kind: Incident['kind'];
  /** `fading` keeps an incident open, and opens none. */
  level: 'fading' | 'warning' | 'critical';
  rootCause: string;
  rootFlowIds: number[];
  /** The root flows, and those above them that they make fail. */
  flowIds: number[];
  path: string[];
  hops: Hop[];
  edges: Incident['edges'];
  amplification: number | null;
  /** Of all the requests at the entry services. */
  userFailureShare: number | null;
  /** The entry operation that suffers most. */
  worstEntry: { service: string; operation: string; failureShare: number } | null;
  /** The load on the root cause over its usual level or, for a suspected storm, that of the arrivals. */
  growth: number | null;
  denied: number;
  wouldDeny: number;
  /** Attempts that the root cause turned away, and the callers that retry them regardless. */
  shedding: { refused: number; ignoredBy: string[] } | null;
  timing: Timing;
  /** Callees of the root cause, and when a call to each last ended. A silent one may be the real cause. */
  below: { callee: string; heardAtMs: number }[];
  exampleTraceId: string;
}

export interface Timing {
  /** By the clock of the service that reported it. */
  onsetMs: number;
  clockOffsetMs: number;
  firstAtMs: number;
  lastAtMs: number;
  /** From the first failing second to the last. */
  durationMs: number;
  /** The longest wait for news of it, from sparse traffic or a slow exporter. */
  longestGapMs: number;
}
