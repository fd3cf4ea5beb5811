import type { Edge } from './results.js';

/** The provisional view: the last few minutes, as far as the spans so far show. A late span can still change any of it. */
export interface Activity {
  readonly flows: Flow[];
  readonly arrivals: Arrivals[];
  readonly deployments: Deployment[];
}

/** An attempt is known to be extra only once the retries above it have been reported, which takes about this long. */
export const EXTRA_LAG_SECONDS = 3;

/** The attempts that one inbound operation of a caller makes to one callee. A route that fails among healthy ones is a flow of its own. */
export interface Flow {
  id: number;
  kind: Edge['kind'];
  caller: string;
  callee: string;
  /** Flows that a trace showed the callee making on behalf of this one. */
  downstream: number[];
  /** Only the seconds that have counts, oldest first. */
  seconds: FlowSecond[];
  /** When a second was last added, by the collector's clock. */
  addedAtMs: number;
}

export interface FlowSecond {
  /** Seconds since the epoch, by the attempt's start on its caller's clock. */
  second: number;
  attempts: number;
  retries: number;
  extraAttempts: number;
  failures: number;
  denied: number;
  /** Tries that an agent made wait. */
  held: number;
  wouldDeny: number;
  refused: number;
  maxAttempts: number;
}

export function blankSecond(second: number): FlowSecond {
  return {
    second,
    attempts: 0,
    retries: 0,
    extraAttempts: 0,
    failures: 0,
    denied: 0,
    held: 0,
    wouldDeny: 0,
    refused: 0,
    maxAttempts: 0,
  };
}

/** Requests that begin a trace at one operation of a service, by the second in which the trace reached the collector. */
export interface Arrivals {
  seconds: { second: number; requests: number }[];
  addedAtMs: number;
}

/** One version of one service, and its instances. */
export interface Deployment {
  service: string;
  version: string;
  instances: { firstSeenMs: number; lastSeenMs: number }[];
}
