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
