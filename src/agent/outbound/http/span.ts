// The span of one HTTP try: ours, or one that the application's own instrumentation made and we add to.
import type { Attributes } from '@opentelemetry/api';
import { ATTRIBUTE } from '../../../conventions/attributes.js';
import { type HeaderReader, isSafeMethod } from '../../../policy/classification.js';
import { isFailure, type Outcome } from '../../../policy/outcome.js';
import { contain, reportFault } from '../../faults.js';
import type { Frame } from '../../frame.js';
import { SPAN_KIND } from '../../telemetry/api.js';
import { sizeOfHeaders } from '../../telemetry/header-room.js';
import { methodAttributes, spanNameOf } from '../../telemetry/http-method.js';
import { sentryWritesTraceparent } from '../../telemetry/other-tracers.js';
import { redactTarget } from '../../telemetry/redact.js';
import {
  type AnySpan,
  followHeaders,
  markFailed,
  startSpan,
  type TraceContext,
  traceHeadersOf,
} from '../../telemetry/tracing.js';
import { errorTypeOf } from '../errors.js';
import type { Try } from '../try.js';
import { addable, DEFAULT_PORTS, type HttpRequest, idempotencyKeyOf } from './request.js';

/** It has both when the response's body broke. */
export interface HttpResult {
  readonly status?: number | undefined;
  readonly error?: unknown;
}

export class HttpSpan {
  /** Another tracer will write the request's `traceparent` after the agent's hook has run. */
  private awaitsTraceparent = false;

  private constructor(
    private readonly span: AnySpan,
    /** Only a span that the agent started has this. */
    private readonly ours?: { context: TraceContext; request: HttpRequest; frame: Frame },
  ) {}

  /** Undefined with tracing off. */
  static start(request: HttpRequest, frame: Frame): HttpSpan | undefined {
    try {
      const options = { kind: SPAN_KIND.client, attributes: () => attributesOf(request) };
      const started = startSpan(spanNameOf(request.method), options, frame);
      return started && new HttpSpan(started.span, { context: started.context, request, frame });
    } catch (error) {
      return reportFault('span', error);
    }
  }

  static borrow(span: AnySpan): HttpSpan {
    return new HttpSpan(span);
  }

  /** The headers to add, at a point where other tracers may still add theirs. */
  get traceHeaders(): Record<string, string> | undefined {
    this.awaitsTraceparent = contain('span', sentryWritesTraceparent) === true;
    return this.awaitsTraceparent ? undefined : this.ours && this.headersBeside(this.ours.request.header);
  }

  /** The headers to add, once every other tracer has added its own. `header` reads those that are to be sent. */
  headersBeside(header: HeaderReader): Record<string, string> | undefined {
    if (!this.ours) return undefined;
    try {
      const { context, request, frame } = this.ours;
      const headBytes = request.path.length + sizeOfHeaders(request.headers());
      return addable(traceHeadersOf(context, headBytes, header, frame), header);
    } catch (error) {
      return reportFault('span', error);
    }
  }

  describe(tried: Try, { method, header }: HttpRequest): void {
    const { span } = this;
    try {
      if (!span.isRecording()) return;
      tried.describe(span);
      if (tried.attempt > 1 && !tried.deniedFor) span.setAttribute(ATTRIBUTE.resendCount, tried.attempt - 1);
      if (!isSafeMethod(method))
        span.setAttribute(ATTRIBUTE.idempotencyKey, idempotencyKeyOf(header) !== undefined);
      tried.span = this;
    } catch (error) {
      reportFault('span', error);
    }
  }

  /** `isAbandoned`: the application or the agent stopped waiting. */
  end(result: HttpResult, outcome?: Outcome, isAbandoned = false): void {
    const { span } = this;
    try {
      if (!span.isRecording()) return;
      if (isAbandoned) span.setAttribute(ATTRIBUTE.abandoned, true);
      if (outcome && isFailure(outcome) && outcome.retryAfterMs !== undefined)
        span.setAttribute(ATTRIBUTE.retryAfterMs, outcome.retryAfterMs);
      if (!this.ours) return;
      if (this.awaitsTraceparent) followHeaders(this.ours.context, this.ours.request.header);
      const { status } = result;
      if (status) span.setAttribute('http.response.status_code', status);
      if (status && status >= 400) markFailed(span, String(status));
      else if ('error' in result && outcome?.kind !== 'cancelled')
        markFailed(span, outcome?.kind === 'timeout' ? 'timeout' : errorTypeOf(result.error));
      span.end();
    } catch (error) {
      reportFault('span', error);
    }
  }

  endSpanEarly(last: Attributes): void {
    this.span.setAttributes(last);
    this.end({ error: undefined }, { kind: 'timeout' });
  }
}

function attributesOf({ method, scheme, host, port, path }: HttpRequest): Attributes {
  const name = host.startsWith('/') ? 'localhost' : host.includes(':') ? `[${host}]` : host;
  const origin = `${scheme}://${name}${port === DEFAULT_PORTS[scheme] ? '' : `:${port}`}`;
  const attributes = methodAttributes(method);
  attributes['url.full'] = (path.startsWith('/') ? origin : '') + redactTarget(path);
  attributes['server.address'] = host;
  attributes['server.port'] = port;
  return attributes;
}
