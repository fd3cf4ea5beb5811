import type { GraphFlow } from './graph/graph.js';
import type { FailureLog } from './recent/failure-log.js';
import type { Edge } from './results.js';

/**
 * The provisional view that incidents read: what started in each recent second, as far as the spans
 * so far show. A late span can still change any of it.
 */
export interface Activity {
  readonly flows: Flow[];
  readonly arrivals: Arrivals[];
  readonly deployments: Deployment[];
  readonly failures: FailureLog;
  secondsOf(flow: GraphFlow): readonly FlowSecond[];
  deploymentsOf(services: Iterable<string>): Deployment[];
}

/** An attempt is known to be extra only once the retries above it have been reported, which takes about this long. */
export const EXTRA_LAG_SECONDS = 3;

/** The attempts that one inbound operation of a caller makes to one callee. A route that fails among healthy ones is a flow of its own. */
export interface Flow {
  id: number;
  kind: Edge['kind'];
  caller: string;
  /** The caller's inbound operation, or empty while it is unknown. */
  operation: string;
  callee: string;
  /** The callee's inbound operation, or the request's own when the callee is not traced. */
  calleeOperation: string;
  /** Flows that a trace showed the callee making on behalf of this one. */
  downstream: number[];
  /** A recent trace with a retry on this flow, or else one with a failure, or empty. */
  exampleTraceId: string;
  /** Only the seconds that have counts, oldest first. */
  seconds: FlowSecond[];
  /** When a second was last added, by the collector's clock. */
  addedAtMs: number;
}

export interface FlowSecond {
  /** Seconds since the epoch, by attempt start. */
  second: number;
  attempts: number;
  retries: number;
  extraAttempts: number;
  failures: number;
  /** Of the failures, those where the caller gave up waiting. */
  abandoned: number;
  denied: number;
  /** Tries that an agent made wait. */
  held: number;
  wouldDeny: number;
  refused: number;
  maxAttempts: number;
  /** Distinct traces with a retry, so that one wild request is not taken for a storm. */
  retryingTraces: number;
}

export function blankSecond(second: number): FlowSecond {
  return {
    second,
    attempts: 0,
    retries: 0,
    extraAttempts: 0,
    failures: 0,
    abandoned: 0,
    denied: 0,
    held: 0,
    wouldDeny: 0,
    refused: 0,
    maxAttempts: 0,
    retryingTraces: 0,
  };
}

/** Requests that begin a trace at one operation of a service: the users. */
export interface Arrivals {
  service: string;
  operation: string;
  exampleTraceId: string;
  seconds: { second: number; requests: number; failures: number }[];
  addedAtMs: number;
}

/** One version of one service, and its instances. */
export interface Deployment {
  service: string;
  version: string;
  instances: { firstSeenMs: number; lastSeenMs: number }[];
}
