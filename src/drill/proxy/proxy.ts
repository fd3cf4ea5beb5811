/** The fault proxy in front of one dependency. It records every attempt that reaches it. */
import { once } from 'node:events';
import type { AddressInfo, Socket } from 'node:net';
import { hostOf } from '../addresses.js';
import { FaultInjector, type InjectedFault } from '../faults.js';
import { seededRandom } from '../random.js';
import type { ProxyAttempt } from './attempt.js';
import { createHttpProxy } from './http-proxy.js';
import { createTcpProxy } from './tcp-proxy.js';

export interface FaultProxy {
  /** As `host:port`. */
  address: string;
  inject(faults: InjectedFault[]): void;
  close(): Promise<void>;
}

export async function startProxy(
  { listen, upstream }: { listen: URL; upstream: URL },
  seed: number,
  record: (attempt: ProxyAttempt) => void,
): Promise<FaultProxy> {
  const injector = new FaultInjector(seededRandom(seed));
  const server =
    upstream.protocol === 'tcp:'
      ? createTcpProxy({ host: hostOf(upstream), port: Number(upstream.port) }, injector, record)
      : createHttpProxy(upstream, injector, record);
  const sockets = new Set<Socket>();
  server.on('connection', (socket: Socket) => {
    sockets.add(socket.once('close', () => sockets.delete(socket)));
  });
  await once(server.listen({ host: hostOf(listen), port: Number(listen.port), backlog: 4096 }), 'listening');
  return {
    address: `${listen.hostname}:${(server.address() as AddressInfo).port}`,
    inject: (faults) => injector.set(faults),
    async close() {
      const closed = once(server.close(), 'close');
      for (const socket of sockets) socket.destroy();
      await closed;
      injector.set([]);
    },
  };
}
