/** What the reading of a trace hands to whatever keeps counts. */
import type { TraceInfo } from '../buffer/span-buffer.js';
import type { GraphFlow } from '../graph/graph.js';
import type { Endpoint } from '../names/service.js';
import type { Attempt } from '../reading/reading.js';

/** One attempt, one delivery of a message, or one try that an agent denied. */
export interface CountedAttempt {
  readonly flow: GraphFlow;
  /** When it left the caller, after any hold. */
  readonly startMs: number;
  readonly endMs: number;
  /** How long an agent made it wait, or 0. */
  readonly heldMs: number;
  /** How many it stands for under probability sampling. */
  readonly weight: number;
  /** From 1, within one inbound request or one delivery. On a queue's edge, the delivery's number. */
  readonly number: number;
  /** Also true of attempt 1 when it repeats the call that failed in the delivery before. */
  readonly retry: boolean;
  /** It is a retry, or was made on behalf of one further up. */
  readonly extra: boolean;
  readonly failed: boolean;
  /** It never reached the network, so it is no attempt. */
  readonly denied: boolean;
  readonly wouldDeny: boolean;
  /** The callee turned it away to defend itself. */
  readonly refused: boolean;
}

/** A request from outside, a job or a message's delivery: work that no traced caller waits for. */
export interface CountedRequest {
  readonly endpoint: Endpoint;
  readonly weight: number;
  /** Includes a user who hung up, though the span says 200. */
  readonly failed: boolean;
  /** A job or a message. */
  readonly background: boolean;
}

/**
 * A trace is read again as it grows. When that changes what is known of a span, its old record is taken back
 * with a `sign` of -1, exactly as it was given, and the new one is added with 1.
 */
export interface Counts {
  countAttempt(attempt: CountedAttempt, sign: 1 | -1, trace: TraceInfo, nowMs: number): void;
  countRequest(request: CountedRequest, sign: 1 | -1, trace: TraceInfo, nowMs: number): void;
  /**
   * Called after each reading of a trace in which an attempt failed, was denied or was held. It replaces what the last
   * call said of that trace. `flows[i]` is the flow of `attempts[i]`.
   */
  noteFailingTrace(
    trace: TraceInfo,
    attempts: readonly Attempt[],
    flows: readonly GraphFlow[],
    nowMs: number,
  ): void;
}
