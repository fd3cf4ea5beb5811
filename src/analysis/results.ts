import type { Retrier } from '../conventions/retriers.js';
import type { Severity } from '../conventions/severities.js';
import type { Span } from '../traces/span.js';

export type { Retrier };

/** A service calls another, publishes to a queue, or is handed a queue's messages. */
export type EdgeKind = 'call' | 'publish' | 'delivery';

/** Settled totals for one caller and callee. They never fall. */
export interface Edge {
  caller: string;
  callee: string;
  /** On a `delivery` edge, calls are messages and attempts are deliveries. */
  kind: EdgeKind;
  calls: number;
  attempts: number;
  extraAttempts: number;
  failures: number;
  /** Tries that an agent kept off the network. */
  denied: number;
  /** Attempts that an agent would have denied under `protect`. */
  wouldDeny: number;
  /** Tries that an agent made wait, whether or not they were sent in the end. */
  held: number;
  /** Attempts that an agent would have made wait under `protect`. */
  wouldHold: number;
  /** Attempts that the callee turned away to defend itself. */
  refused: number;
  /** The most attempts that one call made, lately. */
  maxAttempts: number;
  /** Null with no ordinary attempt. */
  amplification: number | null;
  /** Who makes most of its retries, where the spans say. */
  retrier?: Retrier;
}

export interface Hop {
  caller: string;
  callee: string;
  maxAttempts: number;
  amplification: number | null;
}

export interface ChainHop extends Hop {
  kind: EdgeKind;
  /** All its recent attempts were made by an agent under `protect`. */
  protected: boolean;
}

export interface Chain {
  path: string[];
  hops: ChainHop[];
  /** That of its last edge. */
  amplification: number | null;
  worstCase: number;
  /** The unprotected hop whose retries, if removed, cut the worst case most. Null unless several hops retry. */
  bestCut: { caller: string; callee: string; worstCase: number } | null;
}

export interface Finding {
  rule: string;
  severity: Severity;
  /** How many attempts it concerns. */
  size: number;
  caller: string;
  callee: string;
  message: string;
  evidence: string;
  fix: string;
  /** Who makes most of the retries that it concerns, where the spans say. */
  retrier?: Retrier;
  /** Empty if no example could be kept. */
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
  /** Whom an attempt asked, even if that sent no spans. Null on any span but the caller's own. */
  callee: string | null;
  startMs: number;
  /** With `heldMs`, which comes first. */
  durationMs: number;
  heldMs: number;
  failed: boolean;
  /** The caller timed out or gave up. */
  timedOut: boolean;
  status: number | null;
  /** From 1 on an attempt, and null on any other span. */
  attempt: number | null;
  /** From 1 on the handling of a message, and null on any other span. */
  delivery: number | null;
  /** Retries that an SDK made within this span, and only counted. */
  unseenRetries: number;
  extra: boolean;
  denied: boolean;
  /** Spans under it that are left out. */
  folded: number;
}

export interface ExampleTrace {
  traceId: string;
  /** Parents come before their children. */
  rows: TraceRow[];
  /** Spans left out to keep the example small. */
  omitted: number;
}

/** A try by a service with the agent, once its trace has settled. */
export interface SettledTry
  extends Pick<
    Span,
    'peer' | 'configuredName' | 'mode' | 'startMs' | 'weight' | 'intervention' | 'reason' | 'heldMs'
  > {
  caller: string;
  callee: string;
  /** From 1. */
  attempt: number;
  failed: boolean;
  /** No try of its call came before it, not even one that was denied. */
  isFirst: boolean;
}

/** An inbound request of a service with the agent, once its trace has settled. */
export interface SettledRequest
  extends Pick<Span, 'mode' | 'startMs' | 'weight' | 'intervention' | 'reason'> {
  service: string;
  failed: boolean;
}

/** One address by which a caller reaches a dependency. */
export interface CallerAddress {
  caller: string;
  /** The caller's `service.name`, which `caller` may qualify. */
  service: string;
  address: string;
}

export interface ServiceRoute {
  service: string;
  route: string;
}

export type LimitName = 'spans' | 'trace-spans' | 'services' | 'edges' | 'flows' | 'operations';

export type LimitHits = Record<LimitName, number>;

export interface Stats {
  /** Every span given, duplicates included. */
  spans: number;
  traces: number;
  bufferedSpans: number;
  bufferedBytes: number;
  duplicates: number;
  /** Spans that a settled trace named as a parent, and that had not arrived. */
  missingParents: number;
  /**
   * Of those, the ones that were really lost: all but publishers, and the callers of operations that no traced service
   * calls.
   */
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
