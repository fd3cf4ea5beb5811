// One OTLP/HTTP request that does not keep the process alive.
import { type Agent, ClientRequest } from 'node:http';
import { urlToHttpOptions } from 'node:url';

export interface PostOptions {
  readonly url: string;
  readonly headers: Record<string, string>;
  readonly agent: Agent;
  readonly timeoutMs: number;
}

/** The status, or what went wrong: `stale` when a reused connection turned out to be closed. */
export function post(options: PostOptions, body: Uint8Array, onWritten?: () => void) {
  return new Promise<number | Error | 'stale'>((resolve) => {
    const { url, headers, agent, timeoutMs } = options;
    // The constructor is out of reach of any instrumentation that wraps `http.request`.
    const request = new ClientRequest({ ...urlToHttpOptions(new URL(url)), method: 'POST', headers, agent });
    const timer = setTimeout(() => request.destroy(new Error(`no answer in ${timeoutMs} ms`)), timeoutMs);
    timer.unref();
    request.on('socket', (socket) => socket.unref());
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
