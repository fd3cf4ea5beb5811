// A real MongoDB replica set of one, which has transactions, retryable writes and fail points.
// Use as `describe.skipIf(!mongodbProgram)`; install-servers.sh installs it.
import { setTimeout as sleep } from 'node:timers/promises';
import { MongoClient } from 'mongodb';
import { inTemporaryFolder, startDatabaseServer } from './database-server.js';
import { findProgram } from './programs.js';

export const mongodbProgram = findProgram('mongod');

export const startMongodb = () =>
  inTemporaryFolder('mongodb', async (folder) => {
    const server = await startDatabaseServer({
      program: mongodbProgram,
      args: (port) => [
        ...['--bind_ip', '127.0.0.1', '--port', String(port), '--dbpath', folder, '--nounixsocket'],
        ...['--replSet', 'test', '--wiredTigerCacheSizeGB', '0.25', '--setParameter', 'enableTestCommands=1'],
      ],
      ready: /Waiting for connections/,
      stopSignal: 'SIGKILL',
    });
    const host = `127.0.0.1:${server.port}`;
    const client = new MongoClient(`mongodb://${host}`, { directConnection: true });
    const admin = client.db('admin');
    await admin.command({ replSetInitiate: { _id: 'test', members: [{ _id: 0, host }] } });
    while (!(await admin.command({ hello: 1 })).isWritablePrimary) await sleep(20);
    await client.close();
    return server;
  });
