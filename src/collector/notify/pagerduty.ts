/** Posts to PagerDuty's Events API v2. */
import { type Alert, keyOf } from './alert.js';
import { addressFields, endpointOf, receiverKind, secret, variable } from './receiver.js';

const EVENTS_URL = 'https://events.pagerduty.com/v2/enqueue';
/** PagerDuty states its limits in characters. Counting bytes keeps within them however it counts. */
const SUMMARY_BYTES = 1024;
const SOURCE_BYTES = 255;
/** An event may have 512 KB. Thirty details of this size fit, even if JSON escapes every character. */
const DETAIL_BYTES = 8000;
/** For each routing key, over a sliding window. */
const RATE_LIMIT = { requests: 120, perMs: 60_000 };

/** `url` is for another service region, or a proxy. */
const fields = { routingKeyEnv: variable, url: addressFields.url };

export const pagerduty = receiverKind('pagerduty', fields, (settings, env) => {
  const routingKey = secret(settings.routingKeyEnv, env);
  const endpoint = endpointOf({ url: settings.url ?? EVENTS_URL }, env);
  const request = (event: object) => ({ ...endpoint, body: { routing_key: routingKey, ...event } });
  return {
    rateLimit: RATE_LIMIT,
    requests: (alerts, { minimal }) => alerts.map((alert) => request(event(alert, minimal))),
    acknowledge: (alert) => request({ event_action: 'acknowledge', dedup_key: keyOf(alert) }),
  };
});

function event(alert: Alert, minimal: boolean) {
  const { status, labels, annotations, startsAtMs, link } = alert;
  if (status === 'resolved') return { event_action: 'resolve', dedup_key: keyOf(alert) };
  const { summary, ...details } = annotations;
  const trigger = { event_action: 'trigger', dedup_key: keyOf(alert) };
  const { severity } = labels;
  if (minimal) {
    const line = clipBytes(`${summary} ${link}`, SUMMARY_BYTES);
    return { ...trigger, payload: { summary: line, source: 'stormgauge', severity } };
  }
  return {
    ...trigger,
    payload: {
      summary: clipBytes(summary, SUMMARY_BYTES),
      source: clipBytes(labels.root_cause.trim() || 'stormgauge', SOURCE_BYTES),
      severity,
      timestamp: new Date(startsAtMs).toISOString(),
      class: labels.alertname,
      custom_details: Object.fromEntries(
        Object.entries(details).map(([name, text]) => [name, clipBytes(text, DETAIL_BYTES)]),
      ),
    },
    client: 'stormgauge',
    client_url: link,
    links: [{ href: link, text: 'Open in stormgauge' }],
  };
}

function clipBytes(text: string, limit: number): string {
  if (Buffer.byteLength(text) <= limit) return text;
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(limit - Buffer.byteLength('…')));
  return `${text.slice(0, read)}…`;
}
