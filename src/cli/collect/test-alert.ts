/** Proves each receiver's address and secret. It binds no port and opens no data, so it runs beside a live collector. */
import { SILENT } from '../../collector/log.js';
import { Alerting } from '../../collector/notify/alerting.js';
import type { Settings } from '../../collector/settings.js';
import type { CollectFlags } from '../collect.js';
import { UsageError } from '../usage-error.js';

export async function sendTestAlert(flags: CollectFlags, settings: Settings): Promise<void> {
  const alerting = new Alerting({
    settings,
    flags,
    env: process.env,
    dataDir: undefined,
    externalUrl: () => settings.externalUrl ?? `http://localhost:${flags.port}`,
    log: SILENT,
    onDelivery() {},
  });
  const results = await alerting.sendTest();
  await alerting.close();
  if (results.length === 0)
    throw new UsageError(
      'There is no receiver to test. Give --webhook, --alertmanager, or notify.receivers in --config.',
    );
  for (const { receiver, error } of results)
    console.log(`${receiver}: ${error ? `failed: ${error}` : 'delivered'}`);
  if (results.some(({ error }) => error)) process.exitCode = 1;
}
