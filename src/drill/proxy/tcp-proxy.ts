/**
 * Forwards any TCP protocol through the fault injector. It cannot parse requests, so it counts turns instead. A turn
 * is a new connection, or whatever a client sends after hearing from the server. Each turn goes through the injector,
 * so a fault also hits pooled connections that were opened before it began.
 */
import net from 'node:net';
import type { FaultInjector } from '../faults.js';
import { ProxyAttempt } from './attempt.js';

/** The proxy keeps reading while a turn is delayed, to notice a caller that hangs up. It buffers at most this much. */
const MAX_BUFFERED_BYTES = 1 << 20;

export function createTcpProxy(
  upstream: { host: string; port: number },
  injector: FaultInjector,
  record: (attempt: ProxyAttempt) => void,
): net.Server {
  return net.createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    let server: net.Socket | undefined;
    let attempt: ProxyAttempt;
    /** What the client has sent while the injector delays its turn. */
    let delayed: Buffer[] | undefined;
    let bufferedBytes = 0;
    let freeWorker = () => {};
    let forgetHang = () => {};

    const reset = () => {
      attempt.end('failed');
      if (!client.destroyed) client.resetAndDestroy();
    };
    const connect = () => {
      const socket = net.connect({ ...upstream, allowHalfOpen: true, noDelay: true });
      socket.on('error', reset).pipe(client);
      socket.on('drain', () => client.resume());
      socket.on('end', () => attempt.end('failed'));
      return socket.on('data', () => {
        if (delayed) return;
        attempt.end('answered');
        freeWorker();
      });
    };
    const pass = () =>
      new Promise<void>((resolve) => {
        if (client.destroyed) return resolve();
        server ??= connect();
        freeWorker = resolve;
        // A connection that has sent nothing yet may idle in a pool for ever, so it does not wait for an answer.
        if (bufferedBytes === 0) resolve();
        for (const chunk of delayed ?? []) server.write(chunk);
        delayed = undefined;
        client.resume();
        if (client.readableEnded) server.end();
      });
    const beginTurn = (firstChunk?: Buffer) => {
      attempt = new ProxyAttempt('', !firstChunk);
      record(attempt);
      delayed = firstChunk ? [firstChunk] : [];
      bufferedBytes = firstChunk?.length ?? 0;
      injector.handle({
        path: '',
        pass,
        reset,
        refuse: reset,
        hang(forget) {
          forgetHang = forget;
        },
      });
    };

    client.on('data', (chunk) => {
      if (delayed) {
        delayed.push(chunk);
        bufferedBytes += chunk.length;
        if (bufferedBytes > MAX_BUFFERED_BYTES) client.pause();
      } else if (attempt.outcome !== 'open') beginTurn(chunk);
      else if (!server?.write(chunk)) client.pause();
    });
    client.on('end', () => {
      attempt.end('abandoned');
      if (!delayed) server?.end();
    });
    client.on('error', () => {});
    client.on('close', () => {
      attempt.end('abandoned');
      server?.destroy();
      freeWorker();
      forgetHang();
    });
    beginTurn();
  });
}
