import type { Retrier } from '../conventions/retriers.js';
import type { Edge, ExampleTrace, Hop } from './results.js';

/** One fault, from its first failure to its root cause's recovery. Times are milliseconds since the epoch. */
export interface Incident {
  id: string;
  status: 'firing' | 'resolved';
  /**
   * `suspected`: only a rise in arrivals shows it. `contained`: agents or the server are keeping the load down. Once it
   * has resolved, this is what it was at its worst.
   */
  kind: 'storm' | 'suspected' | 'contained';
  severity: 'warning' | 'critical';
  /** Whether receivers are notified. A contained fault that fails no request is only shown on the page. */
  alerting: boolean;
  /** Fixed when it opens. */
  rootCause: string;
  /** A service below the root cause that later spans show to be the true one. */
  deeperCause: string | null;
  symptom: 'failing' | 'slow' | 'shedding';
  /** What the dependency is and how it fails, such as `PostgreSQL at 10.0.0.5:5432 refuses connections`, or empty. */
  failure: string;
  /** Where calls to the root cause failed, as `host:port`. For a cluster, each node. */
  addresses: string[];
  startedAtMs: number;
  detectedAtMs: number;
  lastFailureAtMs: number;
  /** When the failures stopped. Null while they go on. It is set some seconds later, and before it resolves. */
  stoppedAtMs: number | null;
  resolvedAtMs: number | null;
  /** When the collector last evaluated it. Downtime is measured from this. */
  seenAtMs: number;
  /** What broke, who multiplies it, and whether users fail of it. */
  summary: string;
  /** The busiest path from an entry service to the root cause. */
  path: string[];
  hops: IncidentHop[];
  /** Every edge that retries, on that path or another, with the most retries first. Each has its own multiplier. */
  callers: IncidentHop[];
  /** Every edge that the storm has touched. */
  edges: { caller: string; callee: string }[];
  /** The peak at the root cause. Null for a suspected storm. */
  amplification: number | null;
  /** The true figure may be higher, because traces are unfinished, dropped or sampled with a bias. */
  amplificationIsFloor: boolean;
  /** For a suspected storm: arrivals over their usual rate. */
  growth: number | null;
  /** Whose requests `userFailureShare` is about. */
  affected: 'users' | 'jobs';
  /** The peak share of them failing, from 0 to 1, or null if none was seen to end. */
  userFailureShare: number | null;
  userFailureShareIsFloor: boolean;
  /** The route that suffered most at that peak. */
  worstEntry: { service: string; operation: string; share: number } | null;
  /** The share of retries that succeed, where that is enough to be worth keeping them. */
  recoveryShare: number | null;
  /** Tries that agents kept from the root cause, and attempts that `protect` would have kept from it. */
  denied: number;
  wouldDeny: number;
  /** Null where cutting retries would fail requests that now succeed. */
  cutFirst: { caller: string; callee: string } | null;
  advice: string[];
  /** Circumstances: a new version, callers that scaled up or ignore refusals, partial counts. */
  notes: string[];
  timeline: { atMs: number; kind: TimelineKind; text: string }[];
  /** Load on the root cause, for each second that has data. */
  series: { atMs: number; firstAttempts: number; extraAttempts: number; denied: number; held: number }[];
  /** Why some stretches of `series` have no data. */
  gaps: { fromMs: number; toMs: number; reason: 'collector-down' | 'not-kept' }[];
  /** The root cause's counts before the fault, by which a restarted collector recognises a recovery. */
  baseline: StoredBaseline | null;
  exampleTraceId: string;
  exampleTrace: ExampleTrace | null;
}

export interface IncidentHop extends Hop {
  /** Who makes most of its retries, where the spans say. */
  retrier?: Retrier;
  /** The attempts of a `delivery` are the deliveries of one message. */
  kind: Edge['kind'];
  /** The queue's `messaging.system`, or empty. */
  queueSystem: string;
}

export type TimelineKind =
  'began' | 'detected' | 'escalated' | 'protect' | 'stopped' | 'relapsed' | 'restart' | 'note' | 'resolved';

/** A service's ordinary state: how many traces failed at it, beside how many successes, in how many seconds. */
interface StoredBaseline {
  failing: number;
  repeating: number;
  /** Traces whose user's request failed because of the service. This is the stored name of `SymptomCounts.fatal`. */
  hurt: number;
  ok: number;
  seconds: number;
}

/** A callee goes by its `host:port` until its own spans have named it. */
export const isAddress = (name: string) => /:\d+$/.test(name);

export function blankIncident(id: string, rootCause: string, atMs: number): Incident {
  return {
    id,
    status: 'firing',
    kind: 'storm',
    severity: 'warning',
    alerting: true,
    rootCause,
    deeperCause: null,
    symptom: 'failing',
    failure: '',
    addresses: [],
    startedAtMs: atMs,
    detectedAtMs: atMs,
    lastFailureAtMs: atMs,
    stoppedAtMs: null,
    resolvedAtMs: null,
    seenAtMs: atMs,
    summary: '',
    path: [],
    hops: [],
    callers: [],
    edges: [],
    amplification: null,
    amplificationIsFloor: false,
    growth: null,
    affected: 'users',
    userFailureShare: null,
    userFailureShareIsFloor: false,
    worstEntry: null,
    recoveryShare: null,
    denied: 0,
    wouldDeny: 0,
    cutFirst: null,
    advice: [],
    notes: [],
    timeline: [],
    series: [],
    gaps: [],
    baseline: null,
    exampleTraceId: '',
    exampleTrace: null,
  };
}
