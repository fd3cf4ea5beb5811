import { hashText } from '../../traces/hash.js';
import type { Protocol, Span, SpanKind } from '../../traces/span.js';
import { Habits } from './habits.js';
import { Answers, type Peer } from './peer.js';
import { Routine } from './routine.js';
import type { Endpoint, Service } from './service.js';

const BODY_MATTERS = new Set(['', 'POST', 'PATCH', 'QUERY']);
const MAX_LOOPS = 64;
const MAX_HABITS = 16;

/** What tells two sites of one operation and peer apart. */
export type Shape = Pick<Span, 'kind' | 'protocol' | 'method' | 'queryHidden'>;

/** All the text that spans from one place in the code share. A held span stores only its site's id. */
export class Site {
  readonly kind: SpanKind;
  readonly protocol: Protocol;
  readonly method: string;
  readonly queryHidden: boolean;
  /** Two different requests can look the same, because they differ in a body or in parameters that no span records. */
  readonly opaque: boolean;
  /** Ignores digits, so that `attempt 1` and `attempt 2` agree. */
  readonly nameHash: number;
  readonly answers = new Answers();
  readonly routine = new Routine();
  usedAtMs = -Infinity;
  private loopGapsMs: Map<number, number> | null = null;
  private habits: Habits[] | null = null;
  private ownEndpoint: Endpoint | null = null;

  constructor(
    readonly id: number,
    readonly service: Service,
    readonly operation: string,
    readonly peer: Peer,
    readonly peerService: string,
    span: Shape,
  ) {
    this.kind = span.kind;
    this.protocol = span.protocol;
    this.method = span.method;
    this.queryHidden = span.queryHidden;
    this.opaque = span.protocol !== 'http' || span.queryHidden || BODY_MATTERS.has(span.method);
    this.nameHash = hashText(operation.replace(/\d+/g, ''));
  }

  /** The operation that a span of this site serves, when it begins its service's part of a trace. */
  get endpoint(): Endpoint {
    this.ownEndpoint ??= this.service.endpoint(this.operation);
    return this.ownEndpoint;
  }

  /** The soonest that this request has been seen to be sent again after a success, as in a loop. Infinity if never. */
  loopGapMs(requestHash: number): number {
    return this.loopGapsMs?.get(requestHash) ?? Infinity;
  }

  noteLoop(requestHash: number, gapMs: number): void {
    if (gapMs >= this.loopGapMs(requestHash)) return;
    this.loopGapsMs ??= new Map();
    if (this.loopGapsMs.size < MAX_LOOPS || this.loopGapsMs.has(requestHash))
      this.loopGapsMs.set(requestHash, gapMs);
  }

  /** Requests share a fixed number of these, so that memory is bounded whichever comes first. */
  habitsOf(requestHash: number): Habits {
    const slot = (requestHash >>> 0) % MAX_HABITS;
    this.habits ??= [];
    this.habits[slot] ??= new Habits();
    return this.habits[slot];
  }

  /** Stops what it refers to from expiring. */
  keep(): void {
    if (this.ownEndpoint) this.ownEndpoint.usedAtMs = Math.max(this.ownEndpoint.usedAtMs, this.usedAtMs);
    this.answers.keep(this.usedAtMs);
    this.peer.answers.keep(this.usedAtMs);
  }
}
