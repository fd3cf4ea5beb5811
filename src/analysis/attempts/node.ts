import type { Marker, Result, Span } from '../../traces/span.js';
import type { Endpoint } from '../names/service.js';
import type { Site } from '../names/site.js';

export type Role =
  /** Work inside a service. */
  | 'work'
  /** It begins a service's part of the trace. */
  | 'entry'
  /** A request to a dependency. */
  | 'client'
  /** A client span around the real requests, as an SDK's operation is. */
  | 'wrapper';

/** Why an attempt is taken for a retry. */
export type Basis = 'none' | 'marker' | 'repeat' | 'other-trace';

/** A span while its trace is being read: what was stored, then what the reading finds. Nodes are reused. */
export class Node {
  slot = 0;
  idHigh = 0;
  idLow = 0;
  parentHigh = 0;
  parentLow = 0;
  site!: Site;
  startMs = 0.5;
  endMs = 0.5;
  requestHash = 0;
  detailHash = 0;
  peerHash = 0;
  result: Result = 'ok';
  status = -1;
  marker: Marker = 'none';
  markedAttempt = 0;
  retryAfterMs = 0;
  weight = 0.5;
  idempotencyKey: Span['idempotencyKey'] = 'unknown';
  intervention: Span['intervention'] = 'none';
  /** An agent under `protect` made it. */
  cooperates = false;
  /** What it last added to the provisional counts, and to which flow. */
  counted = 0;
  countedFlow = 0;
  /** What it has added to the settled counts. */
  settled = 0;
  /** What it has added to its site's habits, and what this reading finds that it should. */
  taught = 0;
  lesson = 0;

  parent: Node | null = null;
  firstChild: Node | null = null;
  nextSibling: Node | null = null;
  role: Role = 'work';
  /** The entry under which it runs, which is itself for an entry, or the highest ancestor that has arrived. */
  top: Node = this;
  /** The nearest client span above, if only work lies between. */
  enclosingClient: Node | null = null;
  /** Hash of the spans between it and its entry. */
  pathHash = 0;
  /** On a client: the entries that answered it, and one of them. */
  answers = 0;
  answer: Node | null = null;
  innerClients = 0;
  /** When the last span of its service under it ended. */
  workEndMs = 0.5;

  /** From 1 on an attempt or a denied try, and 0 on any other span. */
  attempt = 0;
  /** An attempt's ends. */
  from: Endpoint | null = null;
  to: Endpoint | null = null;
  /** Whether a server span has shown who the callee is, in this trace or an earlier one. */
  calleeKnown = false;
  nextAlike: Node | null = null;
  /** The attempt that this one retries, and the one that retries this, where the trace holds them. */
  previous: Node | null = null;
  next: Node | null = null;
  basis: Basis = 'none';
  /** How the attempt before ended, and how long after it this one began. The wait is NaN if that cannot be told. */
  afterResult: Result = 'ok';
  afterStatus = -1;
  waitMs = 0.5;
  extra = false;

  reset(): void {
    this.parent = this.firstChild = this.nextSibling = this.enclosingClient = this.answer = null;
    this.nextAlike = this.previous = this.next = null;
    this.from = this.to = null;
    this.role = 'work';
    this.basis = 'none';
    this.answers = this.innerClients = this.lesson = this.attempt = this.pathHash = 0;
    this.calleeKnown = this.extra = false;
  }

  get isRoot(): boolean {
    return this.parentHigh === 0 && this.parentLow === 0;
  }

  /** A browser or load balancer may send a trace context and no span, so a request from outside need not be a root. */
  get isFromOutside(): boolean {
    const { site } = this;
    return !this.parent && site.kind === 'server' && !site.endpoint.called;
  }

  get isRetry(): boolean {
    return this.attempt > 1;
  }

  get denied(): boolean {
    return this.intervention === 'denied';
  }

  /** A rejection, such as a 404, is no failure of the callee. */
  get failed(): boolean {
    return this.result !== 'ok' && this.result !== 'redirect' && this.result !== 'rejected';
  }

  get durationMs(): number {
    return this.endMs - this.startMs;
  }

  /** The callee's span of an attempt. Where the client has none of its own, that is the attempt itself. */
  get server(): Node | null {
    return this.role === 'entry' ? this : this.answer;
  }
}

/** By start. The ids break ties, so that the order of arrival never matters. */
export function byStart(a: Node, b: Node): number {
  return a.startMs - b.startMs || a.endMs - b.endMs || a.idHigh - b.idHigh || a.idLow - b.idLow;
}
