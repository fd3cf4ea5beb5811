// One try of a gRPC or database call, with its span and its timer.
import type { Attributes, Span } from '@opentelemetry/api';
import { ATTRIBUTE } from '../../conventions/attributes.js';
import type { HeaderReader } from '../../policy/classification.js';
import { isFailure, type Outcome } from '../../policy/outcome.js';
import { contain } from '../faults.js';
import { bindToCaller, currentFrame, type Frame, inFrame } from '../frame.js';
import { SPAN_KIND } from '../telemetry/api.js';
import { hostTakesSpans } from '../telemetry/host.js';
import { followHostSpan, markFailed, sdk, startSpan, traceHeadersOf } from '../telemetry/tracing.js';
import { errorTypeOf } from './errors.js';
import type { OutboundRequest } from './request.js';
import { beginTry, type Try } from './try.js';

export interface Ending {
  readonly outcome: Outcome;
  /** A code, never a message: a database's messages quote the values that it was sent. */
  readonly errorType?: string | undefined;
  readonly attributes?: Attributes;
}

export type Naming = () => { name: string; attributes: Attributes };

export function beginOperation(request: OutboundRequest, frame = currentFrame()): Operation | undefined {
  const tried = beginTry(request, frame);
  return tried && new Operation(tried, request, frame);
}

export class Operation {
  /** The caller has been told of the policy's timeout, and the client's answer is for nobody. */
  isTimedOut = false;
  private isOver = false;
  private own: ReturnType<typeof startSpan>;
  private hostSpan: Span | undefined;
  private onHoldEnd: ((error?: Error) => void) | undefined;

  constructor(
    readonly tried: Try,
    private readonly request: OutboundRequest,
    private readonly frame: Frame,
  ) {}

  /** Adds to the span that the application's instrumentation made, or else starts one. */
  trace(hostSpan: Span | undefined, naming: Naming): void {
    contain('span', () => {
      if (hostSpan && hostTakesSpans()) {
        this.hostSpan = hostSpan;
        hostSpan.setAttributes(this.tried.attributes());
        // A span that never ends is never exported.
        this.own = undefined;
      } else if (!this.own && sdk()) {
        const { name, attributes } = naming();
        attributes['server.address'] = this.request.host;
        attributes['server.port'] = this.request.port;
        this.own = startSpan(name, { kind: SPAN_KIND.client, attributes }, this.frame);
        if (this.own?.span.isRecording()) this.own.span.setAttributes(this.tried.attributes());
      }
      followHostSpan(this.own?.span, hostSpan);
      const endEarly = (last: Attributes) => {
        (this.hostSpan ?? this.own?.span)?.setAttributes(last);
        this.endSpan('timeout');
      };
      this.tried.endSpanEarly = endEarly;
      if (this.tried.denial) this.endSpan(this.tried.denial.code);
    });
  }

  traceHeaders(headBytes: number, header: HeaderReader): Record<string, string> | undefined {
    return this.own && traceHeadersOf(this.own.context, headBytes, header, this.frame);
  }

  get isHeld(): boolean {
    return this.tried.isHeld;
  }

  /** For a held try. `proceed` runs once, in the caller's context: with no error to send, and with one to fail. */
  whenReleased(proceed: (error?: Error) => void): void {
    const asCaller = bindToCaller(proceed);
    const onHoldEnd = (error?: Error) => {
      this.onHoldEnd = undefined;
      contain('span', () => {
        (this.hostSpan ?? this.own?.span)?.setAttributes(this.tried.attributes());
        if (error) this.endSpan(errorTypeOf(error));
      });
      asCaller(error);
    };
    this.onHoldEnd = onHoldEnd;
    this.tried.whenReleased(onHoldEnd);
  }

  /** Sends a held try now. */
  release(): void {
    if (this.isHeld) this.tried.release();
  }

  /** Fails a held try with the application's own error. */
  abandon(error: Error): void {
    if (!this.isHeld) return;
    this.tried.abandon();
    this.onHoldEnd?.(error);
  }

  /** Only the first call counts. */
  end(read: () => Ending): void {
    if (this.isOver) return;
    this.isOver = true;
    const { outcome, errorType, attributes }: Ending = contain('outcome', read) ?? {
      outcome: { kind: 'cancelled' },
    };
    contain('span', () => {
      const span = this.own?.span;
      if (attributes) span?.setAttributes(attributes);
      if (outcome.kind === 'timeout' || outcome.kind === 'cancelled')
        span?.setAttribute(ATTRIBUTE.abandoned, true);
      if (isFailure(outcome) && outcome.retryAfterMs !== undefined)
        span?.setAttribute(ATTRIBUTE.retryAfterMs, outcome.retryAfterMs);
      this.endSpan(outcome.kind === 'cancelled' ? undefined : errorType);
    });
    contain('end', () => this.tried.end(outcome));
  }

  /** A shared connection calls back in the frame of whoever opened it. This restores the caller's. */
  resume<T>(work: () => T): T {
    return inFrame(this.frame, work);
  }

  /** Ends the span ahead of the try, as for a command that its client has queued while offline. */
  endSpan(errorType: string | undefined): void {
    const span = this.own?.span;
    this.own = undefined;
    if (span && errorType) markFailed(span, errorType);
    span?.end();
  }
}
