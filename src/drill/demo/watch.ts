/** A real collector, and a real webhook for it to alert, both on loopback. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { startCollector } from '../../collector/collector.js';
import { nowMs } from '../clock.js';

export interface Alert {
  status: 'firing' | 'resolved';
  labels: Record<string, string>;
  annotations: Record<string, string>;
  generatorURL: string;
  receivedAtMs: number;
}

export type Watch = Awaited<ReturnType<typeof startWatch>>;

export async function startWatch(
  onAlert?: (alert: Alert) => void,
  { port = 0, controlToken }: { port?: number; controlToken?: string } = {},
) {
  const alerts: Alert[] = [];
  const webhook = createServer(async (request, response) => {
    const body = (await json(request).catch(() => null)) as { alerts?: Alert[] } | null;
    response.end();
    for (const sent of body?.alerts ?? []) {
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
