/** Runs the collector until it is told to stop. */

import { once } from 'node:events';
import { resolve as resolvePath } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { startCollector } from '../../collector/collector.js';
import { createLog, type Log } from '../../collector/log.js';
import type { Settings } from '../../collector/settings.js';
import { defaultFolder } from '../../collector/store/default-folder.js';
import { readCertificate } from '../../collector/tls.js';
import { UsageError } from '../../conventions/usage-error.js';
import { readCollectorSettings } from '../collector-settings.js';
import { interruptSignal } from '../interrupt.js';
import type { CollectFlags } from './flags.js';
import { sendTestAlert } from './test-alert.js';

const GRPC_PORT = 4317;
/**
 * V8 counts request bodies and the span buffer's pages as growth of the heap, which is itself only about 30 MB. By
 * default it then collects the whole heap several times a second under load, and frees next to nothing.
 */
const HEAP_GROWTH = '--heap-growing-percent=200';

export async function collect(flags: CollectFlags): Promise<void> {
  const settings = readCollectorSettings(flags.config);
  await (flags.testAlert ? sendTestAlert(flags, settings) : serve(flags, settings));
}

async function serve(flags: CollectFlags, settings: Settings): Promise<void> {
  const { tlsCert: cert, tlsKey: key } = flags;
  if (!cert !== !key) throw new UsageError('TLS needs both --tls-cert and --tls-key.');
  const log = createLog(flags.logFormat ?? (process.stdout.isTTY ? 'text' : 'json'), flags.logLevel);
  const data = await dataFolder(flags, log);
  const collector = await startCollector({
    host: flags.host,
    port: flags.port,
    // A second collector on this machine finds the default gRPC port taken. It must still start with only --port given.
    grpcPort: flags.grpcPort ?? (flags.port === 0 ? 0 : { preferred: GRPC_PORT }),
    data,
    settings,
    webhooks: flags.webhook,
    alertmanagers: flags.alertmanager,
    certificate: cert && key ? readCertificate({ cert, key }) : undefined,
    allowUnauthenticated: flags.allowUnauthenticated,
    env: process.env,
    log,
  });
  setFlagsFromString(HEAP_GROWTH);
  const stop = interruptSignal();
  const { url, port, grpcPort } = collector;
  log.info({ url, port, grpcPort }, 'listening');
  if (data) log.info({ data }, 'keeping incidents on disk');
  else log.info({}, 'keeping incidents in memory only');

  await once(stop, 'abort');
  log.info({ signal: stop.reason }, 'draining');
  await collector.close();
  log.info({}, 'stopped');
  // A connection that never finished its handshake would keep the process alive.
  process.exit();
}

/**
 * If the default data folder cannot be used, the collector runs in memory, since it can still alert. A folder
 * that the user named must work.
 */
async function dataFolder({ data, inMemory, port }: CollectFlags, log: Log): Promise<string | undefined> {
  if (inMemory) return undefined;
  if (data !== undefined) return resolvePath(data);
  return defaultFolder(port).catch((error: Error) => {
    log.warn(
      { reason: error.message },
      'the default data folder cannot be used, so a restart will lose incidents',
    );
    return undefined;
  });
}
