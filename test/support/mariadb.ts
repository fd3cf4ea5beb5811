// A real MariaDB server in a temporary folder, with no accounts. Use as `describe.skipIf(!mariadbProgram)`.
import { mkdirSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { inTemporaryFolder, startDatabaseServer } from './database-server.js';
import { findProgram } from './programs.js';

export const mariadbProgram = findProgram('mariadbd');

/** It has one empty database, `shop`. */
export const startMariadb = () =>
  inTemporaryFolder('mariadb', (folder) => {
    mkdirSync(join(folder, 'shop'));
    return startDatabaseServer({
      program: mariadbProgram,
      args: (port) => [
        '--no-defaults',
        '--skip-grant-tables',
        '--bind-address=127.0.0.1',
        `--port=${port}`,
        `--user=${userInfo().username}`,
        `--datadir=${folder}`,
        `--socket=${join(folder, 'socket')}`,
        '--innodb-log-file-size=4M',
        '--innodb-buffer-pool-size=8M',
      ],
      ready: /ready for connections/,
      stopSignal: 'SIGKILL',
    });
  });
