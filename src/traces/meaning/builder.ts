/** Every decoder fills `draft` and calls `add`, so a span means the same whatever format it came in. */
import type { Batch, DecodeLimits } from '../batch.js';
import { type Resource, Span } from '../span.js';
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
    const span = new Span(draft.ids, resource, draft.kind, draft.startMs, draft.endMs);
    span.detailHash = draft.detailHash;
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
