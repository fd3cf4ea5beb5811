// A real PostgreSQL server in a temporary folder. Use as `describe.skipIf(!postgresProgram)`.
import { execFile, execFileSync } from 'node:child_process';
import { chownSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { startDatabaseServer } from './database-server.js';
import { findProgram } from './programs.js';

export const postgresProgram = findProgram('postgres');

/** PostgreSQL refuses to run as root. */
function unprivileged() {
  if (process.getuid() !== 0) return undefined;
  const id = (flag) => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
  return { uid: id('-u'), gid: id('-g') };
}

/** `stop()` and `start()` make an outage; `close()` stops the server and deletes its data. */
export async function startPostgres() {
  const folder = mkdtempSync(join(tmpdir(), 'stormgauge-postgres-'));
  const user = unprivileged();
  if (user) chownSync(folder, user.uid, user.gid);
  const options = { ...user, cwd: folder, env: { LC_ALL: 'C' } };
  await promisify(execFile)(
    join(dirname(realpathSync(postgresProgram)), 'initdb'),
    ['-D', folder, '-U', 'postgres', '--auth=trust', '--no-sync', '--encoding=UTF8', '--wal-segsize=1'],
    options,
  );
  const settings = [
    'listen_addresses=127.0.0.1',
    'unix_socket_directories=',
    'fsync=off',
    'shared_buffers=8MB',
  ];
  const server = await startDatabaseServer({
    program: postgresProgram,
    args: (port) => ['-D', folder, '-p', String(port), ...settings.flatMap((setting) => ['-c', setting])],
    options,
    ready: /ready to accept connections/,
    // A fast shutdown, which disconnects clients as a restart in production does.
    stopSignal: 'SIGINT',
  });
  return {
    ...server,
    url: `postgres://postgres@127.0.0.1:${server.port}/postgres`,
    async close() {
      await server.stop();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
