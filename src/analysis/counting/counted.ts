/** What the reading of a trace hands to whatever keeps counts. A record is valid only during the call. */
import type { Result } from '../../traces/span.js';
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
  /** A retry, or caused by one. */
  readonly extra: boolean;
  /** The earliest retry that its trace has on this flow. */
  readonly firstRetryOfTrace: boolean;
  readonly result: Result;
  readonly failed: boolean;
  /** A later attempt of the same call is in the trace. */
  readonly retried: boolean;
  /** The last attempt of its call that the trace holds has failed. */
  readonly callFailed: boolean;
  /** It never reached the network, so it is no attempt. */
  readonly denied: boolean;
  readonly wouldDeny: boolean;
  readonly wouldHold: boolean;
  /** The callee turned it away to defend itself. */
  readonly refused: boolean;
  /** Its caller runs the agent under `protect`. */
  readonly protected: boolean;
  /** It was made for a job or a message, with no user waiting. */
  readonly background: boolean;
  /** How the inbound request or job that made it ended. */
  readonly requestResult: 'unknown' | 'ok' | 'failed';
  /** Some span of its trace failed, so a tail sampler would have kept it. */
  readonly inFailingTrace: boolean;
}

/** A request from outside, a job or a message's delivery: work that no traced caller waits for. */
export interface CountedRequest {
  readonly endpoint: Endpoint;
  readonly startMs: number;
  readonly endMs: number;
  readonly weight: number;
  /** Includes a user who hung up, though the span says 200. */
  readonly failed: boolean;
  /** A job or a message. */
  readonly background: boolean;
  readonly inFailingTrace: boolean;
}

/**
 * A trace is read again as it grows. When that changes what is known of a span, its old record is taken back
 * with a `sign` of -1, exactly as it was given, and the new one is added with 1.
 */
export interface Counts {
  countAttempt(attempt: CountedAttempt, sign: 1 | -1, trace: TraceInfo, nowMs: number): void;
  countRequest(request: CountedRequest, sign: 1 | -1, trace: TraceInfo, nowMs: number): void;
  /**
   * Follows each reading of a trace in which an attempt failed, was denied or was held, and replaces the last.
   * `flows` are those of the `attempts`, in their order.
   */
  noteFailingTrace(
    trace: TraceInfo,
    attempts: readonly Attempt[],
    flows: readonly GraphFlow[],
    nowMs: number,
  ): void;
}
