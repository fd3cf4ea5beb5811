// The span of one HTTP try: ours, or one that the application's own instrumentation made and we add to.
import type { Attributes, Span } from '@opentelemetry/api';
import { ATTRIBUTE } from '../../../conventions/attributes.js';
import { isSafeMethod } from '../../../policy/classification.js';
import { isFailure, type Outcome } from '../../../policy/outcome.js';
import { contain } from '../../faults.js';
import type { Frame } from '../../frame.js';
import { SPAN_KIND } from '../../telemetry/api.js';
import { sizeOfHeaders } from '../../telemetry/header-room.js';
import { methodAttributes, spanNameOf } from '../../telemetry/http-method.js';
import { redactTarget } from '../../telemetry/redact.js';
import { markFailed, sdk, startSpan, traceHeadersOf } from '../../telemetry/tracing.js';
import { errorTypeOf } from '../errors.js';
import type { Try } from '../try.js';
import { addable, DEFAULT_PORTS, type HttpRequest, idempotencyKeyOf } from './request.js';

/** It has both when the response's body broke. */
export interface HttpResult {
  readonly status?: number | undefined;
  readonly error?: unknown;
}

export class HttpSpan {
  private constructor(
    private readonly span: Span,
    private readonly isOurs: boolean,
    readonly traceHeaders?: Record<string, string>,
  ) {}

  /** Undefined with tracing off. */
  static start(request: HttpRequest, frame: Frame): HttpSpan | undefined {
    return contain('span', () => {
      if (!sdk()) return undefined;
      const { method, scheme, host, port, path } = request;
      const isDefaultPort = port === DEFAULT_PORTS[scheme];
      const name = host.startsWith('/') ? 'localhost' : host.includes(':') ? `[${host}]` : host;
      const origin = path.startsWith('/') ? `${scheme}://${name}${isDefaultPort ? '' : `:${port}`}` : '';
      const attributes = methodAttributes(method);
      attributes['url.full'] = origin + redactTarget(path);
      attributes['server.address'] = host;
      attributes['server.port'] = port;
      const started = startSpan(spanNameOf(method), { kind: SPAN_KIND.client, attributes }, frame);
      if (!started) return undefined;
      const headers = traceHeadersOf(started.context, path.length + sizeOfHeaders(request.headers()));
      return new HttpSpan(started.span, true, addable(headers, request));
    });
  }

  static borrow(span: Span): HttpSpan {
    return new HttpSpan(span, false);
  }

  describe(tried: Try, { method, header }: HttpRequest): void {
    contain('span', () => {
      if (!this.span.isRecording()) return;
      const attributes: Attributes = tried.attributes();
      if (tried.attempt > 1 && !tried.denial) attributes[ATTRIBUTE.resendCount] = tried.attempt - 1;
      if (!isSafeMethod(method))
        attributes[ATTRIBUTE.idempotencyKey] = idempotencyKeyOf(header) !== undefined;
      this.span.setAttributes(attributes);
    });
  }

  /** `isAbandoned`: the application or the agent stopped waiting. */
  end(result: HttpResult, outcome?: Outcome, isAbandoned = false): void {
    contain('span', () => {
      const { span } = this;
      if (!span.isRecording()) return;
      if (isAbandoned) span.setAttribute(ATTRIBUTE.abandoned, true);
      if (outcome && isFailure(outcome) && outcome.retryAfterMs !== undefined)
        span.setAttribute(ATTRIBUTE.retryAfterMs, outcome.retryAfterMs);
      if (!this.isOurs) return;
      const { status } = result;
      if (status) span.setAttribute('http.response.status_code', status);
      if (status && status >= 400) markFailed(span, String(status));
      else if ('error' in result && outcome?.kind !== 'cancelled')
        markFailed(span, outcome?.kind === 'timeout' ? 'timeout' : errorTypeOf(result.error));
      span.end();
    });
  }
}
