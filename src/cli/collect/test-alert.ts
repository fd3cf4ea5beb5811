import { receiversOf } from '../../collector/notify/receivers.js';
import { testReceiver } from '../../collector/notify/test-alert.js';
import type { Settings } from '../../collector/settings.js';
import { UsageError } from '../../conventions/usage-error.js';
import type { CollectFlags } from './flags.js';

export async function sendTestAlert(flags: CollectFlags, settings: Settings): Promise<void> {
  const receivers = receiversOf(settings.notify, flags, process.env);
  if (receivers.length === 0)
    throw new UsageError(
      'There is no receiver to test. Give --webhook, --alertmanager, or notify.receivers in --config.',
    );
  const externalUrl = settings.externalUrl ?? `http://localhost:${flags.port}`;
  const results = await Promise.all(
    receivers.map(async (each) => ({ receiver: each.name, error: await testReceiver(each, externalUrl) })),
  );
  for (const { receiver, error } of results)
    console.log(`${receiver}: ${error ? `failed: ${error}` : 'delivered'}`);
  if (results.some(({ error }) => error)) process.exitCode = 1;
}
