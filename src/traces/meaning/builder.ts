/** Every decoder fills `draft` and calls `add`, so a span means the same whatever format it came in. */
import type { Batch, DecodeLimits } from '../batch.js';
import type { Resource, Span } from '../span.js';
import { Draft, type TextSource } from './draft.js';
import { describeMarkers } from './markers.js';
import { describeMessage } from './message.js';
import { describePeer } from './peer.js';
import { describeRequest } from './request.js';
import { describeResult } from './result.js';

export class BatchBuilder {
  readonly draft: Draft;
  private readonly spans: Span[] = [];
  private rejected = 0;
  private rejection = '';

  constructor(limits: DecodeLimits, source?: TextSource) {
    this.draft = new Draft(limits, source);
  }

  /** Turns the draft into a span, and clears it for the next. */
  add(resource: Resource): void {
    const { draft } = this;
    const span = blankSpan(draft, resource);
    let fault = draft.fault;
    if ((span.trace0 | span.trace1 | span.trace2 | span.trace3) === 0) fault ||= 'a span has no trace id';
    if ((span.idHigh | span.idLow) === 0) fault ||= 'a span has no span id';
    if (fault) {
      this.rejected++;
      this.rejection ||= `${fault} (span ${this.spans.length + 1} of its batch)`;
    } else {
      draft.name = draft.clip(draft.name);
      describeRequest(draft, span);
      describePeer(draft, span);
      describeResult(draft, span);
      if (draft.hasMarkers || draft.traceState) describeMarkers(draft, span);
      if (span.kind === 'consumer' || span.kind === 'producer') describeMessage(draft, span);
      this.spans.push(span);
    }
    draft.reset();
  }

  finish(): Batch {
    const { spans, rejected, rejection } = this;
    return { spans, rejected, rejection, truncated: this.draft.truncated };
  }
}

function blankSpan(draft: Draft, resource: Resource): Span {
  const { ids } = draft;
  return {
    trace0: ids[0] as number,
    trace1: ids[1] as number,
    trace2: ids[2] as number,
    trace3: ids[3] as number,
    idHigh: ids[4] as number,
    idLow: ids[5] as number,
    parentHigh: ids[6] as number,
    parentLow: ids[7] as number,
    resource,
    kind: draft.kind,
    protocol: 'other',
    system: '',
    startMs: draft.startMs,
    endMs: Math.max(draft.startMs, draft.endMs),
    operation: '',
    method: '',
    peer: '',
    peerService: '',
    configuredName: '',
    requestHash: 0,
    queryHidden: false,
    queue: null,
    detailHash: draft.detailHash,
    result: 'ok',
    cause: 'none',
    status: -1,
    markedAttempt: 0,
    marker: 'none',
    retrier: null,
    innerRetries: 0,
    heldMs: 0,
    retryAfterMs: 0,
    weight: 1,
    idempotencyKey: 'unknown',
    intervention: 'none',
    reason: '',
    mode: 'none',
  };
}
