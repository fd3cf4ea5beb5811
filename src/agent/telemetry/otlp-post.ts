// One OTLP/HTTP request that does not keep the process alive.
import { type Agent, ClientRequest } from 'node:http';
import type { Socket } from 'node:net';
import { urlToHttpOptions } from 'node:url';

interface PostOptions {
  readonly url: string;
  readonly headers: Record<string, string>;
  readonly agent: Agent;
  readonly timeoutMs: number;
}

/** Node cannot exit while a connection is being made, and a host that drops packets never refuses one. */
const CONNECT_MS = 1500;

/** The status, or what went wrong: `stale` when a reused connection turned out to be closed. */
export function post(options: PostOptions, body: Uint8Array, onWritten?: () => void) {
  return new Promise<number | Error | 'stale'>((resolve) => {
    const { url, headers, agent, timeoutMs } = options;
    // The constructor is out of reach of any instrumentation that wraps `http.request`.
    const request = new ClientRequest({ ...urlToHttpOptions(new URL(url)), method: 'POST', headers, agent });
    const timer = setTimeout(() => request.destroy(new Error(`no answer in ${timeoutMs} ms`)), timeoutMs);
    timer.unref();
    request.on('socket', (socket) => {
      socket.unref();
      if (socket.connecting) limitConnecting(socket);
    });
    request.on('response', (response) => {
      response.on('error', () => {}).resume();
      resolve(response.statusCode ?? 0);
    });
    request.on('error', (error: NodeJS.ErrnoException) =>
      resolve(request.reusedSocket && error.code === 'ECONNRESET' ? 'stale' : error),
    );
    request.on('close', () => clearTimeout(timer));
    request.end(body, onWritten);
  });
}

function limitConnecting(socket: Socket): void {
  const giveUp = () => socket.connecting && socket.destroy(new Error(`no connection in ${CONNECT_MS} ms`));
  // After a busy spell timers run before I/O, so the connection gets one more turn to report.
  setTimeout(() => setImmediate(giveUp), CONNECT_MS).unref();
}
