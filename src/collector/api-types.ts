/** The answers of the JSON API under `/api/v1`. Types only, so that the page can import them. */
import type { Incident } from '../analysis/incident.js';
import type { Chain, Edge, ExampleTrace, Finding } from '../analysis/results.js';

export type { Incident } from '../analysis/incident.js';
export type { Chain, Edge, ExampleTrace, Finding, Hop, TraceRow } from '../analysis/results.js';

/** An edge's last few seconds, from provisional counts: a late span can still change them. */
export interface RecentLoad {
  callsPerSecond: number;
  attemptsPerSecond: number;
  extraAttemptsPerSecond: number;
  failuresPerSecond: number;
  deniedPerSecond: number;
  wouldDenyPerSecond: number;
  refusedPerSecond: number;
  /** The most attempts that one call made. */
  maxAttempts: number;
  /** Null with no ordinary attempt, and so also while the edge is idle. */
  amplification: number | null;
}

/** The totals are settled, so a new edge shows zeros there while `recent` already moves. */
export interface LiveEdge extends Edge {
  recent: RecentLoad;
}

/** `GET /api/v1/edges` */
export interface EdgesAnswer {
  edges: LiveEdge[];
}

/** `GET /api/v1/chains` */
export interface ChainsAnswer {
  chains: Chain[];
}

/** `GET /api/v1/findings` */
export interface FindingsAnswer {
  findings: Finding[];
}

/** An incident without its bulky evidence. */
export type ListedIncident = Omit<Incident, 'series' | 'exampleTrace'>;

/** `GET /api/v1/incidents`: firing ones first, then the newest. */
export interface IncidentsAnswer {
  incidents: ListedIncident[];
}

/** `GET /api/v1/incidents/:id` */
export interface IncidentAnswer {
  incident: Incident;
}

/** `GET /api/v1/traces/:traceId`: a trace that is still held, or that an incident keeps as evidence. */
export interface TraceAnswer {
  trace: ExampleTrace;
}

/** `GET /api/v1/status` */
export interface StatusAnswer {
  status: {
    version: string;
    nowMs: number;
    startedAtMs: number;
    spansReceived: number;
    spansHeld: number;
    /** Null until the first span arrives. */
    lastSpanAtMs: number | null;
    /** Whether counts are partial at present. */
    partial: boolean;
    /** One sentence for each thing that the reader should know: why counts are partial, a failing store, alerts that wait. */
    warnings: string[];
  };
}

/** The body of every answer that is not a 200. */
export interface ErrorAnswer {
  error: string;
}
