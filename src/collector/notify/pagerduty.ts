/** Posts to PagerDuty's Events API v2. */
import { z } from 'zod';
import { type Alert, clip } from './alert.js';
import {
  addressFields,
  commonFields,
  type Environment,
  endpointOf,
  type Protocol,
  type ReceiverKind,
  secret,
  variable,
} from './receiver.js';

const EVENTS_URL = 'https://events.pagerduty.com/v2/enqueue';
const SUMMARY_LIMIT = 1024;
const SOURCE_LIMIT = 255;

const schema = z.strictObject({
  type: z.literal('pagerduty'),
  ...commonFields,
  routingKeyEnv: variable,
  /** For another service region, or a proxy. */
  url: addressFields.url,
});

export const pagerduty: ReceiverKind<typeof schema> = { schema, create };

function create(settings: z.output<typeof schema>, env: Environment): Protocol {
  const routingKey = secret(settings.routingKeyEnv, env);
  return {
    endpoint: endpointOf({ url: settings.url ?? EVENTS_URL }, env),
    bodies: (alerts) => alerts.map((alert) => ({ routing_key: routingKey, ...event(alert) })),
  };
}

function event({ status, labels, annotations, startsAtMs, link }: Alert) {
  // A trigger under an open key pages nobody, so an escalation needs a key of its own.
  const key = `stormgauge-${annotations.incident_id}-${labels.severity}`;
  if (status === 'resolved') return { event_action: 'resolve', dedup_key: key };
  const { summary, ...details } = annotations;
  return {
    event_action: 'trigger',
    dedup_key: key,
    payload: {
      summary: clip(summary, SUMMARY_LIMIT),
      source: clip(labels.root_cause, SOURCE_LIMIT),
      severity: labels.severity,
      timestamp: new Date(startsAtMs).toISOString(),
      class: labels.alertname,
      custom_details: details,
    },
    client: 'stormgauge',
    client_url: link,
    links: [{ href: link, text: 'Open in stormgauge' }],
  };
}
