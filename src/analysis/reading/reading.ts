/** What reading a trace gives: its spans as a tree, and the attempts among them. */
import { OUTSIDE, PROXY, PROXY_OR_CLIENT, type Retrier } from '../../conventions/retriers.js';
import type { Result } from '../../traces/span.js';
import type { BufferedSpan } from '../buffer/buffered-span.js';
import type { PastAttempt } from '../clients/history.js';
import type { Peer } from '../names/peer.js';
import type { Endpoint } from '../names/service.js';
import type { Site } from '../names/site.js';
import type { EdgeKind } from '../results.js';

export interface Reading {
  /** Parents come before their children. */
  readonly nodes: readonly SpanNode[];
  /** Attempts, deliveries and denied tries, parents first. */
  readonly attempts: readonly SeenAttempt[];
  /** The deliveries of messages that could come again, for the log that later traces are read with. */
  readonly deliveries: readonly { message: number; delivery: PastDelivery }[];
  /** Spans that repeat the id of an earlier one. They are in no other list. */
  readonly duplicates: readonly BufferedSpan[];
  readonly missingParents: number;
}

export interface PastDelivery extends PastAttempt {
  /** Hash of its parent span's id. */
  readonly parent: number;
  /** The delivery's number by the queue's own count, or 1 under a new publish span, or 0 if neither says. */
  readonly statedNumber: number;
  readonly failedCalls: readonly { requestHash: number; endMs: number; result: Result; status: number }[];
}

export type Role =
  /** Work inside a service. */
  | 'work'
  /** It begins a service's part of the trace. */
  | 'entry'
  /** A request to a dependency. */
  | 'client'
  /** A client span around the real requests, as an SDK's operation is. */
  | 'wrapper';

/** A span's place in its trace. */
export class SpanNode {
  readonly site: Site;
  parent: SpanNode | null = null;
  firstChild: SpanNode | null = null;
  nextSibling: SpanNode | null = null;
  role: Role = 'work';
  /**
   * The entry span of its service above it (itself, for an entry). If that has not arrived, the highest ancestor that
   * has.
   */
  top: SpanNode = this;
  /** The nearest client span above, if only work lies between. */
  enclosingClient: SpanNode | null = null;
  /** On a client span: how many server spans lie under it, and one of them. */
  answers = 0;
  answer: SpanNode | null = null;
  /** On a client span: how many client spans of its own service lie under it. */
  innerClients = 0;
  attempt: SeenAttempt | null = null;
  /** Set if no traced caller waits for it. */
  request: EntryRequest | null = null;
  /** It is a retry, or has one among its ancestors. */
  extra = false;
  /** It runs for a job or a message, with no user waiting. */
  background = false;

  constructor(
    readonly span: BufferedSpan,
    /** Its place among the trace's distinct spans, in the order of their arrival. */
    readonly index: number,
  ) {
    this.site = span.site;
  }
}

/** A request from outside, a job or the handling of a message. */
export interface EntryRequest {
  readonly node: SpanNode;
  /** Includes a user who hung up, though the span says 200. */
  failed: boolean;
}

/** Why an attempt is taken for a retry, and what it followed. */
export interface RetryEvidence {
  readonly basis: 'marker' | 'repeat' | 'other-trace' | 'redelivery';
  /** How the attempt before it ended. `ok` and -1 if that is not known. */
  readonly afterResult: Result;
  readonly afterStatus: number;
  /** The wait that the client chose, without any hold. NaN if the spans do not show it. */
  readonly waitMs: number;
}

/** One request to a dependency, one delivery of a message, or one try that an agent denied. */
export class SeenAttempt {
  readonly span: BufferedSpan;
  readonly site: Site;
  /** Whether its span is the callee's, because the caller has none for it. */
  readonly seenAtCallee: boolean;
  /** The callee's span. */
  readonly server: SpanNode | null;
  /** The inbound request or job of the caller, or the highest of the caller's spans that has arrived. */
  readonly inbound: SpanNode | null;
  readonly denied: boolean;
  /** Retries that an SDK made within this one span, and only counted in an attribute. All but the last failed. */
  readonly unseenRetries: number;
  /** The span's own result, unless `endedAs` has replaced it with one from the callee's span, a wrapper or a retry. */
  result: Result;
  failed: boolean;
  status: number;
  /** Null when the caller is not traced. */
  from: Endpoint | null = null;
  /** Null when no server span, in this trace or an earlier one, has shown who the callee is. */
  to: Endpoint | null = null;
  /** From 1, within one inbound request or delivery. On a delivery, which delivery it is. */
  number = 1;
  retry: RetryEvidence | null = null;
  /** The attempts of its call before and after it, where the trace holds them. */
  previous: SeenAttempt | null = null;
  next: SeenAttempt | null = null;
  /** The end of the chain of `next`, once all retries are matched. Null on the last attempt itself. */
  final: SeenAttempt | null = null;
  /** On a redelivery: the queue, with the line of the call that it repeats. */
  redeliveredBy: Retrier | null = null;
  /** It is a request from outside, to a route at which untraced clients have lately been seen to retry. */
  isAtRetriedEntry = false;
  /** The histogram of its `ClientProfile` that it belongs in, and that with its gap's bucket. Both are 0 for none. */
  row = 0;
  observed = 0;
  /** It failed, and the same request then went to this other address. */
  movedTo: Peer | null = null;

  constructor(
    readonly node: SpanNode,
    readonly kind: EdgeKind,
    /** Its place among the reading's attempts. */
    readonly index: number,
    /** The span that has the agent's or the SDK's attributes: its own, or that of a second layer of instrumentation. */
    readonly marks: BufferedSpan,
  ) {
    const seenAtCallee = node.role === 'entry';
    this.span = node.span;
    this.site = node.site;
    this.seenAtCallee = seenAtCallee;
    this.server = seenAtCallee ? node : node.answer;
    this.inbound = seenAtCallee && kind !== 'delivery' ? (node.parent?.top ?? null) : node.top;
    this.denied = marks.intervention === 'denied';
    this.unseenRetries = seenAtCallee ? 0 : marks.innerRetries;
    this.result = node.span.result;
    this.failed = isFailure(this.result);
    this.status = node.span.status;
  }

  /** The callee's agent shed it. */
  get refused(): boolean {
    return this.server?.span.intervention === 'refused';
  }

  /**
   * Its caller, or for a delivery its consumer, runs the agent under `protect`. The mode on a server's span is the
   * callee's, and does not restrain a proxy or an outside client.
   */
  get isProtected(): boolean {
    return (!this.seenAtCallee || this.kind === 'delivery') && this.marks.mode === 'protect';
  }

  /** It is a retry itself, or its span counts retries that an SDK made within it. */
  get isRepeat(): boolean {
    return this.retry !== null || this.unseenRetries > 0;
  }

  /**
   * Whether it counts as an attempt on an edge. A server span with no traced caller does so only where untraced clients
   * are seen to retry.
   */
  get hasCaller(): boolean {
    return this.from !== null || this.retry !== null || this.next !== null || this.isAtRetriedEntry;
  }

  /** Who made this retry. Null on a first attempt, and where the spans do not say. */
  get retrier(): Retrier | null {
    const { node, retry, marks } = this;
    if (!retry || retry.basis === 'redelivery' || this.kind !== 'call') return this.redeliveredBy;
    if (!this.seenAtCallee) {
      const isSidecar = node.top.role === 'entry' && node.top.site.service !== node.site.service;
      return marks.marker === 'envoy' ? PROXY : (marks.retrier ?? (isSidecar ? PROXY_OR_CLIENT : null));
    }
    const client = node.enclosingClient;
    if (!client) return retry.basis === 'other-trace' ? OUTSIDE : null;
    if (this.previous?.node.enclosingClient !== client) return client.span.retrier;
    // The agent makes a span for every request that leaves the process, so anything more was sent further on.
    return client.span.marker === 'agent' || marks.marker === 'envoy' ? PROXY : PROXY_OR_CLIENT;
  }

  /** The last attempt of its call that the trace holds. */
  get last(): SeenAttempt {
    return this.final ?? this;
  }

  /** The attempt or delivery whose callee made this one. Null at the top, or where a span between has not arrived. */
  get above(): SeenAttempt | null {
    const { inbound } = this;
    if (this.kind === 'delivery' || inbound?.role !== 'entry') return null;
    return inbound.attempt ?? inbound.enclosingClient?.attempt ?? null;
  }

  endedAs(result: Result): void {
    this.result = result;
    this.failed = isFailure(result);
  }

  /** Makes this the next attempt of the call that `previous` belongs to. */
  follow(previous: SeenAttempt, basis: RetryEvidence['basis'], waitMs: number): void {
    this.previous = previous;
    previous.next = this;
    this.number = previous.number + 1;
    this.retry = { basis, afterResult: previous.result, afterStatus: previous.status, waitMs };
  }
}

/** A rejection, such as a 404, is no failure of the callee. */
export function isFailure(result: Result): boolean {
  return result !== 'ok' && result !== 'redirect' && result !== 'rejected';
}

/** Start times are often whole milliseconds. */
export const CLOCK_GRAIN_MS = 2;
