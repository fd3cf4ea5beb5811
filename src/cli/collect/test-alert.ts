/**
 * Sends a test alert to each receiver, to check its address and secret. It binds no port and opens no data, so
 * it runs beside a live collector.
 */
import { SILENT } from '../../collector/log.js';
import { Alerting } from '../../collector/notify/alerting.js';
import { receiversOf } from '../../collector/notify/receivers.js';
import type { Settings } from '../../collector/settings.js';
import { Store } from '../../collector/store/store.js';
import { UsageError } from '../usage-error.js';
import type { CollectFlags } from './flags.js';

export async function sendTestAlert(flags: CollectFlags, settings: Settings): Promise<void> {
  const alerting = new Alerting({
    settings,
    receivers: receiversOf(settings.notify, flags, process.env),
    store: new Store(undefined, SILENT),
    externalUrl: () => settings.externalUrl ?? `http://localhost:${flags.port}`,
    log: SILENT,
    onDelivery() {},
  });
  const results = await alerting.dispatcher.sendTest();
  await alerting.close();
  if (results.length === 0)
    throw new UsageError(
      'There is no receiver to test. Give --webhook, --alertmanager, or notify.receivers in --config.',
    );
  for (const { receiver, error } of results)
    console.log(`${receiver}: ${error ? `failed: ${error}` : 'delivered'}`);
  if (results.some(({ error }) => error)) process.exitCode = 1;
}
