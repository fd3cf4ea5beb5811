import type { Protocol, Span, SpanKind } from '../../traces/span.js';
import { hashText } from '../hash.js';
import { Answers, type Peer } from './peer.js';
import type { Endpoint, Service } from './service.js';

const BODY_MATTERS = new Set(['', 'POST', 'PATCH', 'QUERY']);
const MAX_LOOPS = 64;

/** All the text that spans from one place in the code share. A held span stores only its site's id. */
export class Site {
  readonly kind: SpanKind;
  readonly protocol: Protocol;
  readonly method: string;
  /** Two different requests can look the same, because they differ in a body or in parameters that no span records. */
  readonly opaque: boolean;
  /** Ignores digits, so that `attempt 1` and `attempt 2` agree. */
  readonly nameHash: number;
  readonly answers = new Answers();
  usedAtMs = -Infinity;
  private loops: Set<number> | null = null;
  private ownEndpoint: Endpoint | null = null;

  constructor(
    readonly id: number,
    readonly service: Service,
    readonly operation: string,
    readonly peer: Peer,
    readonly peerService: string,
    span: Pick<Span, 'kind' | 'protocol' | 'method'>,
  ) {
    this.kind = span.kind;
    this.protocol = span.protocol;
    this.method = span.method;
    this.opaque = span.protocol !== 'http' || BODY_MATTERS.has(span.method);
    this.nameHash = hashText(operation.replace(/\d+/g, ''));
  }

  /** The operation that a span of this site serves, when it begins its service's part of a trace. */
  get endpoint(): Endpoint {
    this.ownEndpoint ??= this.service.endpoint(this.operation);
    return this.ownEndpoint;
  }

  /** Whether this request has been seen to be sent again straight after a success, as a loop does. */
  isLoop(requestHash: number): boolean {
    return this.loops?.has(requestHash) ?? false;
  }

  noteLoop(requestHash: number): void {
    this.loops ??= new Set();
    if (this.loops.size < MAX_LOOPS) this.loops.add(requestHash);
  }

  /** Stops what it refers to from expiring. */
  keep(): void {
    if (this.ownEndpoint) this.ownEndpoint.usedAtMs = Math.max(this.ownEndpoint.usedAtMs, this.usedAtMs);
    this.answers.keep(this.usedAtMs);
    this.peer.answers.keep(this.usedAtMs);
  }
}
