import type { ExampleTrace, Hop } from './results.js';

/** One storm, from onset to recovery. Times are milliseconds since the epoch. */
export interface Incident {
  id: string;
  status: 'firing' | 'resolved';
  /** `suspected`: only arrivals show it. `contained`: agents or the server are holding it down. */
  kind: 'storm' | 'suspected' | 'contained';
  severity: 'warning' | 'critical';
  /** Fixed at the first notification. */
  rootCause: string;
  startedAtMs: number;
  detectedAtMs: number;
  resolvedAtMs: number | null;
  /** One sentence: what broke, who multiplies it, and whether users are hurt. */
  summary: string;
  /** From the users' entry to the root cause. */
  path: string[];
  hops: Hop[];
  /** Every edge that the storm has touched. */
  edges: { caller: string; callee: string }[];
  /** The peak at the root cause. */
  amplification: number | null;
  /** The peak share of user requests failing, from 0 to 1, or null if none was seen to end. */
  userFailureShare: number | null;
  cutFirst: { caller: string; callee: string } | null;
  advice: string[];
  /** Circumstances: a new version, callers that scaled up or ignore refusals, partial counts. */
  notes: string[];
  timeline: { atMs: number; text: string }[];
  /** Load on the root cause. */
  series: { atMs: number; firstAttempts: number; extraAttempts: number; denied: number }[];
  exampleTraceId: string;
  exampleTrace: ExampleTrace | null;
}
