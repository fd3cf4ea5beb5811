/** Forwards HTTP/1.1 to one upstream, whatever a request names, through the fault injector. */
import { createHash } from 'node:crypto';
import http from 'node:http';
import https from 'node:https';
import { pipeline } from 'node:stream';
import type { FaultInjector } from '../faults.js';
import { httpExchange } from '../http-exchange.js';
import { ProxyAttempt } from './attempt.js';

const HOP_BY_HOP = ['connection', 'keep-alive', 'proxy-connection', 'te', 'upgrade', 'expect'];

export function createHttpProxy(
  upstream: URL,
  injector: FaultInjector,
  record: (attempt: ProxyAttempt) => void,
): http.Server {
  const transport = upstream.protocol === 'https:' ? https : http;
  // With a timeout set, Node drops an idle socket before the upstream's announced limit.
  const agent = new transport.Agent({ keepAlive: true, timeout: 4000 });

  const forward = (request: http.IncomingMessage, response: http.ServerResponse, attempt: ProxyAttempt) =>
    new Promise<void>((done) => {
      if (attempt.outcome === 'abandoned') return done();
      const headers = { ...endToEnd(request.headers), host: upstream.host };
      const onward = transport.request(upstream, {
        agent,
        method: request.method,
        path: request.url,
        headers,
      });
      const breakOff = () => {
        attempt.end('failed');
        response.destroy();
      };
      onward.on('error', breakOff).on('close', done);
      onward.on('response', (answer) => {
        // Node frames the body again, to suit the caller's version of HTTP.
        delete answer.headers['transfer-encoding'];
        response.writeHead(answer.statusCode ?? 502, endToEnd(answer.headers));
        pipeline(answer.on('error', breakOff), response, () => {});
      });
      response.on('close', () => response.writableFinished || onward.destroy());
      request.pipe(onward);
    });

  // Node's default timeouts would close connections, which callers would take for the drill's faults.
  const server = http.createServer({ requestTimeout: 0, keepAliveTimeout: 120_000 }, (request, response) => {
    const attempt = new ProxyAttempt(identityOf(request));
    record(attempt);
    response.on('finish', () => attempt.end(response.statusCode < 400 ? 'answered' : 'failed'));
    response.on('close', () => attempt.end('abandoned'));
    const exchange = httpExchange(request, response, () => forward(request, response, attempt).catch(reset));
    const reset = () => {
      attempt.end('failed');
      exchange.reset();
    };
    injector.handle({
      ...exchange,
      reset,
      refuse(status, retryAfterMs) {
        attempt.retryAfterMs = retryAfterMs;
        exchange.refuse(status, retryAfterMs);
      },
    });
  });
  return server.on('close', () => agent.destroy());
}

function endToEnd(headers: http.IncomingHttpHeaders): http.IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_BY_HOP.includes(name)));
}

function identityOf({ method, url, headers }: http.IncomingMessage): string {
  const traceId = String(headers.traceparent).split('-')[1];
  return createHash('sha256')
    .update(`${method} ${url} ${traceId} ${headers['idempotency-key']}`)
    .digest('base64');
}
