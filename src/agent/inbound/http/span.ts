// The span of one inbound HTTP request: ours, or one that the application's own instrumentation made.
import type { IncomingHttpHeaders } from 'node:http';
import type { Socket } from 'node:net';
import type { Attributes } from '@opentelemetry/api';
import { ATTRIBUTE } from '../../../conventions/attributes.js';
import { reportFault } from '../../faults.js';
import { SPAN_KIND } from '../../telemetry/api.js';
import { methodAttributes, spanNameOf } from '../../telemetry/http-method.js';
import { redactPath, redactQuery } from '../../telemetry/redact.js';
import { type AnySpan, markFailed, startRemoteChild, type TraceContext } from '../../telemetry/tracing.js';
import type { Arrival } from '../arrival.js';
import { unmountedRoute } from '../routes/express/install.js';
import { routeOf } from '../routes/route.js';

/** A request, apart from its body. */
export interface Head {
  readonly method?: string | undefined;
  readonly url?: string | undefined;
  readonly httpVersion: string;
  readonly headers: IncomingHttpHeaders;
  readonly socket: Socket | undefined;
}

export class ServerSpan {
  private constructor(
    private readonly span: AnySpan,
    private readonly scope: object,
    /** Only a span of ours has one. */
    readonly context?: TraceContext,
  ) {}

  /** Undefined with tracing off. */
  static start(request: Head, { attributes, scope }: Arrival): ServerSpan | undefined {
    try {
      const options = {
        kind: SPAN_KIND.server,
        attributes: () => Object.assign(attributesOf(request), attributes),
      };
      const started = startRemoteChild(spanNameOf(request.method ?? 'GET'), options, request.headers);
      return started && new ServerSpan(started.span, scope, started.context);
    } catch (error) {
      return reportFault('span', error);
    }
  }

  static borrow(span: AnySpan | undefined, { attributes, scope }: Arrival): ServerSpan | undefined {
    if (attributes) span?.setAttributes(attributes);
    return span && new ServerSpan(span, scope);
  }

  end(request: Head, status: number | undefined, isAbandoned: boolean): void {
    const { span } = this;
    try {
      if (!span.isRecording()) return;
      if (isAbandoned) span.setAttribute(ATTRIBUTE.abandoned, true);
      const route = routeOf(request, this.scope) ?? unmountedRoute(request);
      // On the application's span, a route that its framework instrumentation has set is kept.
      if (route && !(span as { attributes?: Attributes }).attributes?.['http.route'])
        span.setAttribute('http.route', route);
      if (!this.context) return;
      if (route) span.updateName(`${spanNameOf(request.method ?? 'GET')} ${route}`);
      if (status !== undefined) {
        span.setAttribute('http.response.status_code', status);
        if (status >= 500) markFailed(span, String(status));
      }
      span.end();
    } catch (error) {
      reportFault('span', error);
    }
  }
}

function attributesOf({ method = 'GET', url = '/', httpVersion, headers, socket }: Head): Attributes {
  const queryAt = url.indexOf('?');
  const attributes = methodAttributes(method);
  attributes['url.scheme'] = socket && 'encrypted' in socket ? 'https' : 'http';
  attributes['url.path'] = redactPath(queryAt < 0 ? url : url.slice(0, queryAt));
  attributes['network.protocol.version'] = httpVersion === '2.0' ? '2' : httpVersion;
  if (queryAt >= 0) attributes['url.query'] = redactQuery(url.slice(queryAt + 1));
  const [, host, port] =
    /^\[?((?<=\[)[^\]]+|[^:]+)\]?(?::(\d+))?$/.exec(String(headers.host ?? headers[':authority'] ?? '')) ??
    [];
  if (host) attributes['server.address'] = host;
  if (port) attributes['server.port'] = Number(port);
  if (socket?.remoteAddress) attributes['client.address'] = socket.remoteAddress;
  if (headers['user-agent']) attributes['user_agent.original'] = headers['user-agent'];
  return attributes;
}
