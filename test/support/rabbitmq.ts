// A real RabbitMQ broker in a temporary folder. Use as `describe.skipIf(!rabbitmqProgram)`.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inTemporaryFolder, startDatabaseServer, unusedPort } from './database-server.js';
import { findProgram } from './programs.js';

// Debian's own command switches to the system's account and folders.
const UNWRAPPED = '/usr/lib/rabbitmq/bin/rabbitmq-server';
export const rabbitmqProgram = existsSync(UNWRAPPED) ? UNWRAPPED : findProgram('rabbitmq-server');

export const startRabbitmq = () =>
  inTemporaryFolder('rabbitmq', async (folder) => {
    const [port, epmdPort, nodePort] = [await unusedPort(), await unusedPort(), await unusedPort()];
    // Erlang would start a name server that outlives the broker, and listens on every address.
    const epmd = await startDatabaseServer({
      program: findProgram('epmd'),
      port: epmdPort,
      args: () => ['-d', '-address', '127.0.0.1', '-port', String(epmdPort)],
      ready: /epmd running/,
      stopSignal: 'SIGKILL',
    });
    const settings = [`listeners.tcp.1 = 127.0.0.1:${port}`, 'distribution.listener.interface = 127.0.0.1'];
    writeFileSync(
      join(folder, 'rabbitmq.conf'),
      [...settings, 'log.console = true', 'log.file = false'].join('\n'),
    );
    const env = {
      PATH: process.env.PATH,
      HOME: folder,
      LANG: 'C.UTF-8',
      ERL_EPMD_PORT: String(epmdPort),
      ERL_EPMD_ADDRESS: '127.0.0.1',
      RABBITMQ_NODENAME: 'test@localhost',
      RABBITMQ_DIST_PORT: String(nodePort),
      RABBITMQ_CONFIG_FILE: join(folder, 'rabbitmq.conf'),
      RABBITMQ_CONF_ENV_FILE: join(folder, 'none'),
      RABBITMQ_ENABLED_PLUGINS_FILE: join(folder, 'plugins'),
      RABBITMQ_MNESIA_BASE: join(folder, 'data'),
      RABBITMQ_LOG_BASE: join(folder, 'log'),
      RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: '+S 1:1 +sbwt none +sbwtdcpu none +sbwtdio none',
    };
    const broker = await startDatabaseServer({
      program: rabbitmqProgram,
      port,
      args: () => [],
      options: { env, cwd: folder },
      ready: /Server startup complete/,
      stopSignal: 'SIGTERM',
    }).catch((error) => epmd.stop().then(() => Promise.reject(error)));
    return { ...broker, url: `amqp://127.0.0.1:${port}`, stop: () => broker.stop().then(epmd.stop) };
  });
