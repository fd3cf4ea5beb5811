import type { SettledRequest, SettledTry } from './results.js';

export interface AnalysisOptions {
  /** Past this many spans buffered, the oldest traces are settled early and dropped. */
  maxSpans: number;
  /** How long a trace is buffered after its last span, so that late and re-sent spans find it. */
  keepMs: number;
  /** How long a whole trace must be quiet before it is counted. One with a missing span waits three times as long. */
  settleMs: number;
  /** Applies to traced services and to untraced callees separately, so that neither crowds out the other. */
  maxServices: number;
  maxEdges: number;
  maxFlows: number;
  /** Edges, names, maxima and evidence that have not been seen for this long are forgotten. */
  idleMs: number;
  /** For files: time stands still, there is no provisional view, and retries are matched across traces. */
  offline: boolean;
  /** Keep every retry with its evidence. This takes memory in proportion to the retries. */
  explain: boolean;
  /** The edges whose failures incidents do not see, if there are any. */
  isIgnored: ((edge: { caller: string; callee: string }) => boolean) | null;
  /** Each is called once for a span, however often it is sent. */
  onSettledTry?: (settled: SettledTry) => void;
  onSettledRequest?: (settled: SettledRequest) => void;
}

export const DEFAULT_OPTIONS: AnalysisOptions = {
  maxSpans: 2_000_000,
  keepMs: 60_000,
  settleMs: 10_000,
  maxServices: 2000,
  maxEdges: 10_000,
  maxFlows: 20_000,
  idleMs: 3_600_000,
  offline: false,
  explain: false,
  isIgnored: null,
};

/** A file may list a trace's spans far apart, so more are buffered: about what a gigabyte of terse JSON holds. */
export const OFFLINE_MAX_SPANS = 4_000_000;
