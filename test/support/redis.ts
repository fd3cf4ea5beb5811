// A real Redis server that keeps nothing on disk. Use as `describe.skipIf(!redisProgram)`.
import { startDatabaseServer } from './database-server.js';
import { findProgram } from './programs.js';

export const redisProgram = findProgram('redis-server');

/** `stop()` and `start()` make an outage, which loses the data; `close()` ends it for good. */
export async function startRedis() {
  const server = await startDatabaseServer({
    program: redisProgram,
    args: (port) => ['--bind', '127.0.0.1', '--port', String(port), '--save', ''],
    ready: /Ready to accept connections/,
    stopSignal: 'SIGTERM',
  });
  return { ...server, url: `redis://127.0.0.1:${server.port}`, close: server.stop };
}
