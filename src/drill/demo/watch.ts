/** A real collector, and a real webhook for it to alert, both on loopback. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { startCollector } from '../../collector/collector.js';
import { settingsSchema } from '../../collector/settings.js';
import { nowMs } from '../clock.js';

export interface ReceivedAlert {
  status: 'firing' | 'resolved';
  labels: Record<string, string>;
  annotations: Record<string, string>;
  receivedAtMs: number;
}

/** Far below the default, which would keep the demo waiting for half a minute. */
export const RESOLVE_AFTER_MS = 3000;

export type DemoCollector = Awaited<ReturnType<typeof startWatch>>;

export async function startWatch(
  onAlert?: (alert: ReceivedAlert) => void,
  { port = 0, controlToken }: { port?: number; controlToken?: string } = {},
) {
  const alerts: ReceivedAlert[] = [];
  const statuses = new Map<string, ReceivedAlert['status']>();
  const webhook = createServer(async (request, response) => {
    const body = (await json(request).catch(() => null)) as { alerts?: ReceivedAlert[] } | null;
    response.end();
    for (const sent of body?.alerts ?? []) {
      // The collector sends an alert again when its annotations change. Only a change of status is kept.
      const key = `${sent.annotations.incident_id} ${sent.labels.severity}`;
      if (statuses.get(key) === sent.status) continue;
      statuses.set(key, sent.status);
      const alert = { ...sent, receivedAtMs: nowMs() };
      alerts.push(alert);
      onAlert?.(alert);
    }
  });
  await once(webhook.listen(0, '127.0.0.1'), 'listening');
  const collector = await startCollector({
    host: '127.0.0.1',
    port,
    env: { STORMGAUGE_CONTROL_TOKEN: controlToken },
    settings: settingsSchema.parse({ incidents: { resolveAfter: `${RESOLVE_AFTER_MS}ms` } }),
    grpcPort: 'off',
    webhooks: [`http://127.0.0.1:${(webhook.address() as AddressInfo).port}/`],
  }).catch((error: unknown) => {
    webhook.close();
    throw error;
  });
  return {
    collector,
    alerts,
    async close() {
      await collector.close();
      webhook.close().closeAllConnections();
    },
  };
}
