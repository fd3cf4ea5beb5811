// OTLP/HTTP.
import { Agent, ClientRequest, type IncomingMessage } from 'node:http';
import { Agent as TlsAgent } from 'node:https';
import { urlToHttpOptions } from 'node:url';
import { outcomeOfStatus } from '../../../policy/classification.js';
import { messageOf } from '../../warn.js';
import type { Destination } from './destination.js';
import { collectReply, type ExportOutcome, releaseSocket, type Transport } from './transport.js';

const RETRIABLE_STATUSES = [429, 502, 503, 504];

function resultOf({ statusCode: status = 0, headers }: IncomingMessage, reply: Buffer): ExportOutcome {
  if (status < 300) return { kind: 'accepted', reply };
  const cause = `it answered ${status}`;
  if (!RETRIABLE_STATUSES.includes(status)) return { kind: 'rejected', cause };
  const outcome = outcomeOfStatus(status, (name) => headers[name]?.toString(), Date.now);
  return {
    kind: 'retriable',
    cause,
    retryAfterMs: 'retryAfterMs' in outcome ? outcome.retryAfterMs : undefined,
  };
}

export function httpTransport({ url, headers, timeoutMs, tls }: Destination): Transport {
  const agent = url.startsWith('https:')
    ? new TlsAgent({ keepAlive: true, ...tls })
    : new Agent({ keepAlive: true });
  const options = { ...urlToHttpOptions(new URL(url)), method: 'POST', headers, agent };
  return (body, onWritten) =>
    new Promise((resolve) => {
      // The constructor is out of reach of any instrumentation that wraps `http.request`.
      const request = new ClientRequest(options);
      const timer = setTimeout(() => request.destroy(new Error(`no answer in ${timeoutMs} ms`)), timeoutMs);
      timer.unref();
      let isAnswered = false;
      request.on('socket', (socket) => releaseSocket(socket, url));
      request.on('response', (response) => {
        isAnswered = true;
        const reply = collectReply(response);
        response.on('error', () => {}).on('close', () => resolve(resultOf(response, reply())));
      });
      request.on('error', (error: NodeJS.ErrnoException) => {
        if (isAnswered) return;
        const isStale = request.reusedSocket && error.code === 'ECONNRESET';
        resolve(isStale ? { kind: 'stale' } : { kind: 'retriable', cause: messageOf(error) });
      });
      request.on('close', () => clearTimeout(timer));
      request.end(body, onWritten);
    });
}
