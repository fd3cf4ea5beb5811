import type { Rule, Severity } from '../conventions/rules.js';

/** Settled totals for one caller and callee. They never fall. */
export interface Edge {
  caller: string;
  callee: string;
  calls: number;
  attempts: number;
  extraAttempts: number;
  failures: number;
  /** Tries that an agent kept off the network. */
  denied: number;
  /** Attempts that an agent would have denied under `protect`. */
  wouldDeny: number;
  /** Attempts that the callee turned away to defend itself. */
  refused: number;
  /** The most attempts that one call made, lately. */
  maxAttempts: number;
  /** Null with no ordinary attempt. */
  amplification: number | null;
}

export interface Hop {
  caller: string;
  callee: string;
  maxAttempts: number;
  amplification: number | null;
}

export interface Chain {
  path: string[];
  hops: Hop[];
  /** That of its last edge. */
  amplification: number | null;
  worstCase: number;
  /** The one hop whose retries, if removed, cut the worst case most. Null if no hop retries. */
  bestCut: { caller: string; callee: string; worstCase: number } | null;
}

export interface Finding {
  rule: Rule;
  severity: Severity;
  caller: string;
  callee: string;
  message: string;
  evidence: string;
  fix: string;
  exampleTraceId: string;
}

export interface Retry {
  traceId: string;
  spanId: string;
  attempt: number;
  evidence: string;
}

/** One span of an example trace, for drawing. */
export interface TraceRow {
  spanId: string;
  parentId: string | null;
  service: string;
  operation: string;
  kind: string;
  startMs: number;
  durationMs: number;
  failed: boolean;
  status: number | null;
  /** From 1 on an attempt, and null on any other span. */
  attempt: number | null;
  extra: boolean;
  denied: boolean;
}

export interface ExampleTrace {
  traceId: string;
  /** Parents come before their children. */
  rows: TraceRow[];
  /** Spans left out to keep the example small. */
  omitted: number;
}

export type Limit = 'spans' | 'trace-spans' | 'services' | 'edges' | 'flows' | 'operations';

export type LimitHits = Record<Limit, number>;

export interface Stats {
  /** Every span given, duplicates included. */
  spans: number;
  traces: number;
  held: number;
  heldBytes: number;
  duplicates: number;
  /** Spans that a settled trace named as a parent, and that had not arrived. */
  missingParents: number;
  /** Of those, the ones that were to be expected: all but the callers of operations that no traced service calls. */
  lostParents: number;
  /** Spans that stand for more than one, under probability sampling. */
  sampledSpans: number;
  services: number;
  limitHits: LimitHits;
  /** Whole sentences on what limits the answer. */
  caveats: string[];
  wastedWork: WastedWork[];
  firstStartMs: number | null;
  lastEndMs: number | null;
}

/** What a callee did for a caller that had already given up. */
export interface WastedWork {
  caller: string;
  callee: string;
  requests: number;
  workMs: number;
  /** Attempts that were started further down after the caller left. */
  calls: number;
}

/** What traces show of an edge's normal behaviour, for drafting a simulation. */
export interface EdgeProfile {
  caller: string;
  callee: string;
  callsPerSecond: number;
  /** Calls for each inbound request of the caller that made any. */
  callsPerRequest: number;
  failureShare: number;
  /** Of successful attempts, or of all when none succeeded. */
  latencyMs: { p50: number; p99: number };
  maxAttempts: number;
  /** Null when no attempt was seen to be abandoned. */
  timeoutMs: number | null;
  /** The median wait before attempt 2, 3… */
  backoffMs: number[];
  /** Null with too few retries to tell. */
  jitter: boolean | null;
}
