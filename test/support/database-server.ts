// What the launchers of databases and brokers share: a server that can be stopped and started again on one port.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** These servers cannot listen on port 0. Below 32768, no outgoing connection takes the port during a restart. */
export async function unusedPort() {
  const port = 20_000 + Math.floor(Math.random() * 12_000);
  const probe = createServer().listen(port, '127.0.0.1');
  try {
    await once(probe, 'listening');
  } catch {
    return unusedPort();
  }
  await once(probe.close(), 'close');
  return port;
}

/** Gives `start` a temporary folder. The server's `close()` stops it and deletes the folder. */
export async function inTemporaryFolder(name, start) {
  const folder = mkdtempSync(join(tmpdir(), `stormgauge-${name}-`));
  const remove = () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  const server = await start(folder).catch((error) => {
    remove();
    throw error;
  });
  return { ...server, close: () => server.stop().then(remove) };
}

/** Starts the program, and resolves once its log matches `ready`. */
export async function startDatabaseServer({
  program,
  args,
  options = {},
  ready,
  stopSignal,
  port = undefined,
}) {
  port ??= await unusedPort();
  let child;
  const signal = () => child.kill(stopSignal);

  async function start() {
    child = spawn(program, args(port), { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
    process.once('exit', signal);
    await new Promise((resolve, reject) => {
      let log = '';
      const read = (chunk) => {
        log = log.slice(-4000) + chunk;
        if (ready.test(log)) resolve(undefined);
      };
      child.stdout.on('data', read);
      child.stderr.on('data', read);
      child.once('error', reject);
      child.once('close', () => reject(new Error(`${program} ended before it was ready:\n${log}`)));
    });
  }

  async function stop() {
    process.off('exit', signal);
    if (child.exitCode !== null || child.signalCode !== null) return;
    signal();
    await once(child, 'exit');
  }

  await start();
  return { host: '127.0.0.1', port, start, stop };
}
