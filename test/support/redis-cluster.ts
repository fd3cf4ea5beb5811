// A real Redis Cluster. Use as `describe.skipIf(!redisProgram)`.
import Redis from 'ioredis';
import { vi } from 'vitest';
import { PATIENCE } from './agent-process.js';
import { inTemporaryFolder, startDatabaseServer, unusedPort } from './database-server.js';
import { redisProgram } from './redis.js';

/** A cluster of two primaries, in which the first has every slot. Each node has an `admin` client. */
export async function startRedisCluster() {
  const startNode = async (folder) => {
    const busPort = await unusedPort();
    const cluster = ['--cluster-enabled', 'yes', '--cluster-port', String(busPort), '--dir', folder];
    const server = await startDatabaseServer({
      program: redisProgram,
      args: (port) => ['--bind', '127.0.0.1', '--port', String(port), '--save', '', ...cluster],
      ready: /Ready to accept connections/,
      stopSignal: 'SIGKILL',
    });
    const admin = new Redis(server.port, server.host);
    return { ...server, busPort, admin, id: await admin.cluster('myid') };
  };
  const nodes = await Promise.all([1, 2].map(() => inTemporaryFolder('redis', startNode)));
  await nodes[0].admin.cluster('addslotsrange', 0, 16_383);
  await nodes[0].admin.cluster('meet', nodes[1].host, nodes[1].port, nodes[1].busPort);
  for (const { admin } of nodes)
    await vi.waitUntil(
      async () => /cluster_state:ok.*known_nodes:2/s.test(await admin.cluster('info')),
      PATIENCE,
    );
  const close = () => {
    for (const { admin } of nodes) admin.disconnect();
    return Promise.all(nodes.map((node) => node.close()));
  };
  return { nodes, close };
}
