// One try of a gRPC or database call, with its span.
import type { Attributes, Span } from '@opentelemetry/api';
import { ATTRIBUTE } from '../../conventions/attributes.js';
import type { HeaderReader } from '../../policy/classification.js';
import { CANCELLED, isFailure, type Outcome } from '../../policy/outcome.js';
import { contain, reportFault } from '../faults.js';
import { bindToCaller, currentFrame, type Frame } from '../frame.js';
import { SPAN_KIND } from '../telemetry/api.js';
import { hostTakesSpans } from '../telemetry/host.js';
import { followHostSpan, markFailed, sdk, startSpan, traceHeadersOf } from '../telemetry/tracing.js';
import { errorTypeOf } from './errors.js';
import type { OutboundRequest } from './request.js';
import { beginTry, type Try } from './try.js';

export interface OperationRequest extends OutboundRequest {
  /** The name and attributes of its span. Asked for only with tracing on. */
  readonly span: () => { name: string; attributes: Attributes };
}

export interface Ending {
  readonly outcome: Outcome;
  /** A code, never a message: a database's messages quote the values that it was sent. */
  readonly errorType?: string | undefined;
  readonly attributes?: Attributes;
}

/** For a try whose end says nothing about the dependency. */
export const NO_EVIDENCE: Ending = { outcome: CANCELLED };

/** Undefined means that the request is to go ahead untouched. */
export function beginOperation(request: OperationRequest, frame = currentFrame()): Operation | undefined {
  const tried = beginTry(request, frame);
  return tried && new Operation(tried, request, frame);
}

export class Operation {
  /** The caller has been told of the policy's timeout, so the client's answer is for nobody. */
  isTimedOut = false;
  isOver = false;
  private own: ReturnType<typeof startSpan>;
  private hostSpan: Span | undefined;
  private onHoldEnd: ((error?: Error) => void) | undefined;

  constructor(
    readonly tried: Try,
    readonly request: OperationRequest,
    readonly frame: Frame,
  ) {}

  /** The policy has held or denied the try. */
  get isStopped(): boolean {
    return this.tried.isHeld || this.tried.deniedFor !== undefined;
  }

  /** Adds to the span that the application's instrumentation made, or else starts one. */
  trace(hostSpan?: Span): void {
    const { tried, request } = this;
    try {
      if (hostSpan && hostTakesSpans()) {
        this.hostSpan = hostSpan;
        tried.describe(hostSpan);
        // Any span of ours is dropped unended, and so is never exported.
        this.own = undefined;
      } else if (!this.own && sdk()) {
        const { name, attributes } = request.span();
        attributes['server.address'] = request.host;
        attributes['server.port'] = request.port;
        this.own = startSpan(name, { kind: SPAN_KIND.client, attributes }, this.frame);
        if (this.own?.span.isRecording()) tried.describe(this.own.span);
      }
      if (hostSpan) followHostSpan(this.own?.span, hostSpan);
      tried.span = this;
      if (tried.denial) this.endSpan(tried.denial.code);
    } catch (error) {
      reportFault('span', error);
    }
  }

  traceHeaders(headBytes: number, header: HeaderReader): Record<string, string> | undefined {
    return this.own && traceHeadersOf(this.own.context, headBytes, header, this.frame);
  }

  /** For a held try. `proceed` runs once, in the caller's context: with no error to send, and with one to fail. */
  whenReleased(proceed: (error?: Error) => void): void {
    const asCaller = bindToCaller(proceed);
    const onHoldEnd = (error?: Error) => {
      this.onHoldEnd = undefined;
      contain('span', () => {
        const span = this.hostSpan ?? this.own?.span;
        if (span) this.tried.describe(span);
        if (error) this.endSpan(errorTypeOf(error));
      });
      asCaller(error);
    };
    this.onHoldEnd = onHoldEnd;
    this.tried.afterHold((timeout) => onHoldEnd(timeout ?? this.tried.denial));
  }

  /** Fails a held try with the application's own error. */
  abandon(error: Error): void {
    if (!this.tried.isHeld) return;
    this.tried.abandon();
    this.onHoldEnd?.(error);
  }

  /** Only the first call counts. The default is for an ending that the agent faulted in reading. */
  end({ outcome, errorType, attributes } = NO_EVIDENCE): void {
    if (this.isOver) return;
    this.isOver = true;
    const span = this.own?.span;
    try {
      if (attributes) span?.setAttributes(attributes);
      if (outcome.kind === 'timeout' || outcome.kind === 'cancelled')
        span?.setAttribute(ATTRIBUTE.abandoned, true);
      if (isFailure(outcome) && outcome.retryAfterMs !== undefined)
        span?.setAttribute(ATTRIBUTE.retryAfterMs, outcome.retryAfterMs);
      this.endSpan(outcome.kind === 'cancelled' ? undefined : errorType);
    } catch (error) {
      reportFault('span', error);
    }
    contain('end', () => this.tried.end(outcome));
  }

  /** Ends the span ahead of the try, as for a command that its client has queued while offline. */
  endSpan(errorType: string | undefined): void {
    const span = this.own?.span;
    this.own = undefined;
    if (span && errorType) markFailed(span, errorType);
    span?.end();
  }

  endSpanEarly(attributes: Attributes): void {
    (this.hostSpan ?? this.own?.span)?.setAttributes(attributes);
    this.endSpan('timeout');
  }
}
