// A request as HTTP/2's core interface delivers it: one stream, for both directions.
import type { IncomingHttpHeaders, OutgoingHttpHeaders, ServerHttp2Stream } from 'node:http2';
import type { Server } from 'node:net';
import { HEADER } from '../../../conventions/headers.js';
import { beforeCall } from '../../before-call.js';
import { Served } from './served.js';

export function serveStream(server: Server, args: unknown[]): Served | undefined {
  const [, stream, headers] = args as [string, ServerHttp2Stream, IncomingHttpHeaders];
  if (typeof stream?.respond !== 'function') return undefined;
  // These reach a hook of their own: the `request` event, or the gRPC server's.
  if (server.listenerCount('request') > 0 || headers['content-type']?.startsWith('application/grpc'))
    return undefined;
  const { ':method': method, ':path': url } = headers;
  const head = { method, url, headers, httpVersion: '2.0', socket: stream.session?.socket };
  const served = Served.open(server, head, 'ours');
  if (!served) return undefined;

  beforeCall('http-server', stream, 'respond', (args) => {
    const given = args[0] as OutgoingHttpHeaders | undefined;
    if (!served.answering(Number(given?.[':status']))) return;
    if (!Object.keys(given ?? {}).some((name) => name.toLowerCase() === HEADER.shouldRetry))
      args[0] = { ...given, [HEADER.shouldRetry]: 'false' };
  });
  beforeCall('http-server', stream, 'emit', ([event]) => {
    if (event !== 'close') return;
    const status = stream.headersSent ? Number(stream.sentHeaders[':status']) : undefined;
    if (stream.aborted || status === undefined) served.abandoned(status, stream);
    else served.answered(status);
  });
  served.keepFrame(stream);
  served.refuseIfDue((status, headers, body) => {
    // The application has had no chance to listen for the stream's errors.
    stream.on('error', () => {}).respond({ ':status': status, ...headers });
    stream.end(body);
  });
  return served;
}
