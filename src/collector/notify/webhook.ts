/** Posts the body that Alertmanager's own webhooks carry, version 4, so that existing handlers work. */
import { createHash } from 'node:crypto';
import type { Alert } from './alert.js';
import { addressFields, endpointOf, receiverKind } from './receiver.js';

const NEVER = '0001-01-01T00:00:00Z';

export const webhook = receiverKind('webhook', addressFields, (settings, env) => {
  const endpoint = endpointOf(settings, env);
  return {
    requests(alerts, { receiver, externalUrl }) {
      const { severity: _, ...groupLabels } = alerts[0]?.labels ?? { severity: '' };
      const group = Object.entries(groupLabels).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
      const body = {
        version: '4',
        groupKey: `{}:{${group.join(', ')}}`,
        truncatedAlerts: 0,
        status: alerts.some((alert) => alert.status === 'firing') ? 'firing' : 'resolved',
        receiver,
        groupLabels,
        commonLabels: alerts.length === 1 ? alerts[0]?.labels : groupLabels,
        commonAnnotations: alerts[0]?.annotations,
        externalURL: externalUrl,
        alerts: alerts.map(entry),
      };
      return [{ ...endpoint, body }];
    },
  };
});

function entry({ status, labels, annotations, startsAtMs, endsAtMs, link }: Alert) {
  return {
    status,
    labels,
    annotations,
    startsAt: new Date(startsAtMs).toISOString(),
    endsAt: endsAtMs === null ? NEVER : new Date(endsAtMs).toISOString(),
    generatorURL: link,
    fingerprint: createHash('sha256').update(JSON.stringify(labels)).digest('hex').slice(0, 16),
  };
}
