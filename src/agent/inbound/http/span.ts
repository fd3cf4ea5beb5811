// The span of one inbound HTTP request: ours, or one that the application's own instrumentation made.
import type { IncomingHttpHeaders } from 'node:http';
import type { Socket } from 'node:net';
import type { Attributes, Context, Span } from '@opentelemetry/api';
import { ATTRIBUTE } from '../../../conventions/attributes.js';
import { contain } from '../../faults.js';
import { SPAN_KIND } from '../../telemetry/api.js';
import { redactQuery } from '../../telemetry/redact.js';
import { markFailed, sdk, startRemoteChild } from '../../telemetry/tracing.js';
import type { Arrival } from '../arrival.js';

/** A request, apart from its body. */
export interface Head {
  readonly method?: string | undefined;
  readonly url?: string | undefined;
  readonly httpVersion: string;
  readonly headers: IncomingHttpHeaders;
  readonly socket: Socket | undefined;
  /** Express leaves these two on a request that it has routed. */
  readonly baseUrl?: unknown;
  readonly route?: { readonly path?: unknown };
}

export class ServerSpan {
  private constructor(
    private readonly span: Span,
    /** Only a span of ours has one. */
    readonly context?: Context,
  ) {}

  /** Undefined with tracing off. */
  static start(request: Head, arrival: Arrival): ServerSpan | undefined {
    return contain('span', () => {
      if (!sdk()) return undefined;
      const { method = 'GET', url = '/', headers, socket } = request;
      const queryAt = url.indexOf('?');
      const attributes: Attributes = {
        'http.request.method': method,
        'url.scheme': socket && 'encrypted' in socket ? 'https' : 'http',
        'url.path': queryAt < 0 ? url : url.slice(0, queryAt),
        'network.protocol.version': request.httpVersion === '2.0' ? '2' : request.httpVersion,
      };
      if (queryAt >= 0) attributes['url.query'] = redactQuery(url.slice(queryAt + 1));
      const [, host, port] =
        /^\[?(.+?)\]?(?::(\d+))?$/.exec(String(headers.host ?? headers[':authority'] ?? '')) ?? [];
      if (host) attributes['server.address'] = host;
      if (port) attributes['server.port'] = Number(port);
      if (socket?.remoteAddress) attributes['client.address'] = socket.remoteAddress;
      if (headers['user-agent']) attributes['user_agent.original'] = headers['user-agent'];
      Object.assign(attributes, arrival.attributes);
      const started = startRemoteChild(method, { kind: SPAN_KIND.server, attributes }, headers);
      return started && new ServerSpan(started.span, started.context);
    });
  }

  static borrow(span: Span | undefined, { attributes }: Arrival): ServerSpan | undefined {
    if (attributes) span?.setAttributes(attributes);
    return span && new ServerSpan(span);
  }

  end(request: Head, status: number | undefined, isAbandoned: boolean): void {
    contain('span', () => {
      const { span } = this;
      if (!span.isRecording()) return;
      if (isAbandoned) span.setAttribute(ATTRIBUTE.abandoned, true);
      if (!this.context) return;
      const { baseUrl = '', route } = request;
      // A router's mount path is given as it was requested, so one that holds an id is no template.
      if (typeof route?.path === 'string' && !/\/(?!v\d+\b)[^/]*\d/.test(String(baseUrl))) {
        span.setAttribute('http.route', baseUrl + route.path);
        span.updateName(`${request.method} ${baseUrl}${route.path}`);
      }
      if (status !== undefined) {
        span.setAttribute('http.response.status_code', status);
        if (status >= 500) markFailed(span, String(status));
      }
      span.end();
    });
  }
}
