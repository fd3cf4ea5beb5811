import type { Retrier } from '../../conventions/retriers.js';
import { amplification } from '../edge.js';
import { Evidence, type Example } from '../evidence/evidence.js';
import { groupBy } from '../lists.js';
import { type Endpoint, OTHER, type Service, UNTRACED } from '../names/service.js';
import type { AnalysisOptions } from '../options.js';
import type { Edge, EdgeKind, LimitHits } from '../results.js';
import { RecentMaximum } from './recent-maximum.js';

/** A hop is protected once no instance has called without `protect` for this long. */
const ROLLOUT_MS = 120_000;

/** The settled totals of one caller and callee. */
export class GraphEdge {
  calls = 0;
  attempts = 0;
  extraAttempts = 0;
  failures = 0;
  denied = 0;
  wouldDeny = 0;
  held = 0;
  wouldHold = 0;
  refused = 0;
  readonly maxAttempts = new RecentMaximum();
  evidence = new Evidence();
  /** The evidence of the period before, which stands until the new period has enough. */
  earlierEvidence: Evidence | null = null;
  usedAtMs = -Infinity;

  constructor(
    private readonly from: Service,
    private readonly to: Service,
  ) {}

  /** It changes when a service of the same name appears elsewhere. */
  get caller(): string {
    return this.from.name;
  }

  get callee(): string {
    return this.to.name;
  }

  get kind(): EdgeKind {
    return this.from.queueSystem !== null ? 'delivery' : this.to.queueSystem !== null ? 'publish' : 'call';
  }

  /** The `messaging.system` of the queue at either end, or empty. */
  get queueSystem(): string {
    return this.from.queueSystem ?? this.to.queueSystem ?? '';
  }

  /** Every request from outside has an untraced caller. That is an edge only once it is seen to retry. */
  get shown(): boolean {
    return this.caller === UNTRACED ? this.extraAttempts > 0 : this.attempts + this.denied > 0;
  }

  get amplification(): number | null {
    return amplification(this);
  }

  /** Who made most of its recent retries, of those whose spans say. */
  get retrier(): Retrier | undefined {
    const { retries } =
      this.evidence.retries.seen > 0 ? this.evidence : (this.earlierEvidence ?? this.evidence);
    const named = retries.items().flatMap(({ retrier }) => retrier ?? []);
    const groups = [...groupBy(named, ({ by, library, location }) => `${by} ${library} ${location}`)];
    return groups.sort((a, b) => b[1].length - a[1].length || compareText(a[0], b[0]))[0]?.[1][0];
  }

  toEdge(): Edge {
    const { retrier } = this;
    return {
      caller: this.caller,
      callee: this.callee,
      kind: this.kind,
      calls: Math.round(this.calls),
      attempts: Math.round(this.attempts),
      extraAttempts: Math.round(this.extraAttempts),
      failures: Math.round(this.failures),
      denied: Math.round(this.denied),
      wouldDeny: Math.round(this.wouldDeny),
      held: Math.round(this.held),
      wouldHold: Math.round(this.wouldHold),
      refused: Math.round(this.refused),
      maxAttempts: this.maxAttempts.value,
      amplification: this.amplification,
      ...(retrier && { retrier }),
    };
  }
}

/** The part of an edge between one inbound operation of the caller and one operation of the callee. */
export class GraphFlow {
  /** Whether any settled attempt has used it. */
  settled = false;
  readonly maxAttempts = new RecentMaximum();
  /** A settled trace with the most attempts. */
  example: (Example & { attempts: number }) | null = null;
  usedAtMs = -Infinity;
  /** When an attempt last began under `protect`, and without it. */
  private protectedAtMs = -Infinity;
  private unprotectedAtMs = -Infinity;

  constructor(
    readonly id: number,
    readonly from: Endpoint,
    readonly to: Endpoint,
    readonly edge: GraphEdge,
  ) {}

  /** Whether all its recent attempts were made under `protect`, which stops retries inside retries. */
  get cooperates(): boolean {
    return this.protectedAtMs - this.unprotectedAtMs > ROLLOUT_MS;
  }

  noteMode(isProtected: boolean, startMs: number): void {
    if (isProtected) this.protectedAtMs = Math.max(this.protectedAtMs, startMs);
    else this.unprotectedAtMs = Math.max(this.unprotectedAtMs, startMs);
  }
}

/** Who calls whom, within limits. */
export class Graph {
  readonly edges = new Map<string, GraphEdge>();
  readonly flows = new Map<number, GraphFlow>();
  private readonly outbound = new Map<Endpoint, Map<Endpoint, GraphFlow>>();
  private nextFlowId = 1;
  private edgesFromOutside = 0;

  constructor(
    /** Stands for both ends of the edges past the limit. */
    private readonly other: Endpoint,
    private readonly options: AnalysisOptions,
    private readonly limitHits: LimitHits,
  ) {}

  flow(from: Endpoint, to: Endpoint): GraphFlow {
    return this.outbound.get(from)?.get(to) ?? this.admit(from, to);
  }

  /** In a fixed order, whatever the order of arrival. */
  shownEdges(): GraphEdge[] {
    return [...this.edges.values()]
      .filter((edge) => edge.shown)
      .sort((a, b) => compareText(a.caller, b.caller) || compareText(a.callee, b.callee));
  }

  expire(beforeMs: number): void {
    for (const flow of this.flows.values()) {
      if (flow.usedAtMs < beforeMs) this.remove(flow);
      else {
        flow.maxAttempts.expire(beforeMs);
        for (const end of [flow.from, flow.to]) end.usedAtMs = Math.max(end.usedAtMs, flow.usedAtMs);
      }
    }
    for (const [key, edge] of this.edges) {
      edge.maxAttempts.expire(beforeMs);
      if (edge.usedAtMs >= beforeMs) continue;
      this.edges.delete(key);
      if (edge.caller === UNTRACED) this.edgesFromOutside--;
    }
  }

  /** Starts a new period of evidence, so that a fault that has been fixed stops being reported. */
  renewEvidence(): void {
    for (const edge of this.edges.values()) {
      edge.earlierEvidence = edge.evidence;
      edge.evidence = new Evidence();
    }
  }

  private admit(from: Endpoint, to: Endpoint): GraphFlow {
    // Edges from untraced callers do not count towards `maxEdges`, since each service has at most one.
    const isNew = from.service.name !== UNTRACED && !this.edges.has(keyOf(from, to));
    if (isNew && this.edges.size - this.edgesFromOutside >= this.options.maxEdges) {
      this.limitHits.edges++;
      return this.findOrAdd(this.other, this.other);
    }
    if (this.flows.size < this.options.maxFlows) return this.findOrAdd(from, to);
    this.limitHits.flows++;
    return this.findOrAdd(from.service.endpoint(OTHER), to.service.endpoint(OTHER));
  }

  private findOrAdd(from: Endpoint, to: Endpoint): GraphFlow {
    const flows = this.outbound.get(from) ?? new Map<Endpoint, GraphFlow>();
    const known = flows.get(to);
    if (known) return known;
    const edge = this.edges.get(keyOf(from, to)) ?? new GraphEdge(from.service, to.service);
    const flow = new GraphFlow(this.nextFlowId++, from, to, edge);
    if (edge.caller === UNTRACED && !this.edges.has(keyOf(from, to))) this.edgesFromOutside++;
    this.edges.set(keyOf(from, to), edge);
    this.flows.set(flow.id, flow);
    this.outbound.set(from, flows.set(to, flow));
    return flow;
  }

  private remove(flow: GraphFlow): void {
    this.flows.delete(flow.id);
    const flows = this.outbound.get(flow.from);
    flows?.delete(flow.to);
    if (flows?.size === 0) this.outbound.delete(flow.from);
  }
}

function keyOf(from: Endpoint, to: Endpoint): string {
  return `${from.service.id} ${to.service.id}`;
}

export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}
