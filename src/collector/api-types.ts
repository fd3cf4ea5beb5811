/** The answers of the JSON API under `/api/v1`. Types only, so that the page can import them. */
import type { Incident } from '../analysis/incident.js';
import type { Chain, Edge, ExampleTrace, Finding } from '../analysis/results.js';
import type { ChangeReceipt } from './control/api-types.js';

export type { Incident, IncidentHop } from '../analysis/incident.js';
export type { Chain, Edge, ExampleTrace, Finding, Hop, TraceRow } from '../analysis/results.js';
export type * from './control/api-types.js';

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
  /** Null when every attempt was extra, or there was none. */
  amplification: number | null;
}

/**
 * An edge with its recent load. Its totals count only settled traces, so on a new edge they are 0 while `recent` is
 * not.
 */
export interface LiveEdge extends Edge {
  recent: RecentLoad;
}

/** `GET /api/v1/edges` */
export interface EdgesAnswer {
  edges: LiveEdge[];
}

/**
 * `lastSeenAtMs` is set if recent spans no longer show it: it is remembered from before a restart, or its edge is
 * quiet.
 */
export type ShownChain = Chain & { lastSeenAtMs?: number };
export type ShownFinding = Finding & { title: string; lastSeenAtMs?: number };

/** `GET /api/v1/chains` */
export interface ChainsAnswer {
  chains: ShownChain[];
}

/** `GET /api/v1/findings` */
export interface FindingsAnswer {
  findings: ShownFinding[];
}

/** Who did something, when and why. `by` is the name that they gave. */
export interface Signature {
  by: string;
  /** May be empty. */
  reason: string;
  atMs: number;
}

/** Until `untilMs`, nobody is paged about an incident whose root cause is `dependency`. */
export interface Silence extends Signature {
  id: string;
  dependency: string;
  untilMs: number;
  /** Set if someone ended it early. */
  lifted: Signature | null;
  /** Each later time that it was asked for again, to last longer. */
  renewals?: Signature[];
}

export interface ShownSilence extends Silence {
  /** Whether lifting it now would send an alert. */
  pagesOnLift: boolean;
  /** The same in a sentence. */
  liftEffect: string;
}

export interface TimelineEntry {
  atMs: number;
  text: string;
  /** Besides the detector's own kinds: `acknowledgement`, `silence` and `order`. */
  kind?: string;
}

/** An incident with what people have done about it. */
export interface ShownIncident extends Omit<Incident, 'timeline'> {
  timeline: TimelineEntry[];
  /** The first of `acknowledgements`. */
  acknowledged?: Signature;
  /** Everyone who has taken it on since it last paged. */
  acknowledgements?: Signature[];
  /** The silence in force on its root cause. */
  silenced?: ShownSilence;
}

/** An incident without its bulky evidence. */
export type ListedIncident = Omit<ShownIncident, 'series' | 'exampleTrace'>;

/** `GET /api/v1/incidents`: firing ones first, then the newest. */
export interface IncidentsAnswer {
  incidents: ListedIncident[];
}

export type BriefIncident = Omit<ListedIncident, 'timeline' | 'advice' | 'notes'>;

/** `GET /api/v1/incidents?brief`, for those who poll. */
export interface BriefIncidentsAnswer {
  incidents: BriefIncident[];
}

/** `GET /api/v1/incidents/:id`, and `POST /api/v1/incidents/:id/acknowledge` with `{by?, reason?}`. */
export interface IncidentAnswer extends ChangeReceipt {
  incident: ShownIncident;
}

/** `GET /api/v1/silences`: those in force. */
export interface SilencesAnswer {
  silences: ShownSilence[];
}

/** `POST /api/v1/silences` with `{dependency, forMs, by?, reason?}`, and `DELETE /api/v1/silences/:id`. */
export type SilenceAnswer = ShownSilence & ChangeReceipt;

export type EvidencePeriod = 'hour' | 'day' | 'week';

/** What `protect` would have done for one reason, and how much of that succeeded as things were. */
export interface ReasonCount {
  action: 'hold' | 'deny' | 'refuse';
  reason: string;
  count: number;
  succeeded: number;
}

/**
 * `safe`: it was seen to fail, and `protect` would have cost next to nobody. `costly`: `protect` would have failed
 * calls that succeeded, or does. `untested`: it has not been seen to fail. `too-little-traffic`: too few calls to say.
 * `protected`: it runs under `protect`, and the text says what that did.
 */
export interface ProtectionVerdict {
  kind: 'safe' | 'costly' | 'untested' | 'too-little-traffic' | 'protected';
  text: string;
}

/** What really happened under one mode. Inbound, a request is one call, and an attempt if it was not refused. */
export interface Measured {
  calls: number;
  attempts: number;
  failedCalls: number;
}

/** One service's calls to one dependency, or its own inbound requests, over a period. */
export interface ProtectionRow {
  service: string;
  /** Its name in the agent's file, or else the callee's. Null for the service's inbound defences. */
  dependency: string | null;
  /** The names that edges and incidents have for it. */
  callees: string[];
  /** `protect` if any instance runs it now. */
  mode: 'observe' | 'protect';
  /** Some instances run `observe` and others `protect`. */
  isMixed: boolean;
  /** Under `observe`. Inbound, a request is one call of one attempt. */
  calls: number;
  /** The sum of `wouldSend`, `wouldDeny` and `wouldRefuse`. */
  attempts: number;
  failures: number;
  wouldSend: number;
  /** Of `wouldSend`, those that would have waited first. */
  wouldHold: number;
  wouldDeny: number;
  wouldRefuse: number;
  /** Their counts add up to `wouldHold`, `wouldDeny` and `wouldRefuse`. */
  reasons: ReasonCount[];
  /** Calls that succeeded, and that `protect` would have failed. */
  usersCost: number;
  /** Attempts that would have stayed off the dependency, or inbound requests that would not have been worked on. */
  loadSaved: number;
  /** What was really done, under `protect`. */
  enforced: { attempts: number; held: number; denied: number; refused: number };
  /** Retries that an order stopped, in either mode. They are in no other figure. */
  deniedByOrder: number;
  /** Null for a mode with no calls. While `isMixed`, both cover only the time in which both modes ran. */
  measured: Record<'observe' | 'protect', Measured | null>;
  verdict: ProtectionVerdict;
  /** The service's whole block for its agent file, the same on each of its rows. Null if there is nothing to change. */
  config: string | null;
}

/** `GET /api/v1/protection?period=hour|day|week`: costly rows first, then by load saved. */
export interface ProtectionAnswer {
  period: EvidencePeriod;
  /** Where the evidence begins: the start of the period, or later if the collector has not run that long. */
  coveredFromMs: number;
  rows: ProtectionRow[];
}

/** `GET /api/v1/services`: those that have sent spans lately, whether or not they call anything. */
export interface ServicesAnswer {
  services: { service: string; lastSpanAtMs: number }[];
}

/** `GET /api/v1/routes` */
export interface RoutesAnswer {
  routes: { service: string; route: string }[];
}

/**
 * `GET /api/v1/traces/:traceId`: a trace that is still buffered, or that an incident or a finding keeps as evidence.
 */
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
    /** Whether acknowledging and silencing need the control token. */
    changesNeedToken: boolean;
    ingestNeedsToken: boolean;
    /** Why orders, or acknowledgements and silences, are refused whatever the token. Null if they are not. */
    refusals: { orders: string | null; changes: string | null };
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
