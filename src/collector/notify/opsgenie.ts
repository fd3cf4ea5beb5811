/** Calls Opsgenie's Alert API v2, which has an address for each action on each alert. */
import { type Alert, clip, keyOf } from './alert.js';
import {
  addressFields,
  endpointOf,
  type ReceiverRequest,
  receiverKind,
  secret,
  variable,
} from './receiver.js';

const API_URL = 'https://api.opsgenie.com';
/** In characters. */
const LIMIT = { message: 130, description: 15_000, entity: 512, user: 100 };
const PRIORITY = { critical: 'P1', warning: 'P3' };
const source = 'stormgauge';

/** `url` is for another service region, or a proxy. */
const fields = { apiKeyEnv: variable, url: addressFields.url };

export const opsgenie = receiverKind('opsgenie', fields, (settings, env) => {
  const { url: base } = endpointOf({ url: settings.url ?? API_URL }, env);
  const headers = { authorization: `GenieKey ${secret(settings.apiKeyEnv, env)}` };
  const alertsUrl = base.origin + base.pathname.replace(/(\/v2\/alerts)?\/?$/, '/v2/alerts');
  const act = (alert: Alert, action: string, body: object): ReceiverRequest => ({
    url: new URL(`${alertsUrl}/${encodeURIComponent(keyOf(alert))}/${action}?identifierType=alias`),
    headers,
    body,
  });
  return {
    requests: (alerts, { isUpdate }) =>
      alerts.flatMap((alert): ReceiverRequest[] => {
        if (alert.status === 'resolved') return [act(alert, 'close', { source })];
        const body = creation(alert);
        if (!isUpdate) return [{ url: new URL(alertsUrl), headers, body }];
        // Creating it again would only raise its count, or page anew if someone has closed it.
        return (['message', 'description'] as const).map((field) => ({
          ...act(alert, field, { [field]: body[field] }),
          method: 'PUT',
        }));
      }),
    acknowledge: (alert, { by, reason }) =>
      act(alert, 'acknowledge', { source, user: clip(by, LIMIT.user), note: reason || undefined }),
  };
});

function creation(alert: Alert) {
  const { labels, annotations, link } = alert;
  return {
    alias: keyOf(alert),
    message: clip(annotations.summary, LIMIT.message),
    // The link comes before the details, so that it is never cut off.
    description: clip([annotations.summary, link, annotations.description].join('\n\n'), LIMIT.description),
    entity: clip(labels.root_cause, LIMIT.entity),
    priority: PRIORITY[labels.severity],
    tags: [labels.alertname, labels.severity],
    source,
  };
}
