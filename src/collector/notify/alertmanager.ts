/** Posts to Alertmanager's API v2, which keeps an alert firing only while its sender repeats it. */
import { z } from 'zod';
import {
  addressFields,
  commonFields,
  type Environment,
  endpointOf,
  type ReceiverKind,
  type ReceiverProtocol,
} from './receiver.js';

const REPEAT_MS = 30_000;
/** Outlasts a restart of the collector, yet clears the alerts of one that is gone for good. */
const VALID_MS = 5 * 60_000;

const schema = z.strictObject({
  type: z.literal('alertmanager'),
  ...commonFields,
  ...addressFields,
});

export const alertmanager: ReceiverKind<typeof schema> = { schema, create };

function create(settings: z.output<typeof schema>, env: Environment): ReceiverProtocol {
  const endpoint = endpointOf(settings, env);
  endpoint.url.pathname = endpoint.url.pathname.replace(/(\/api\/v2\/alerts)?\/?$/, '/api/v2/alerts');
  return {
    repeatMs: REPEAT_MS,
    requests: (alerts, { nowMs }) => [
      {
        ...endpoint,
        body: alerts.map(({ labels, annotations, startsAtMs, endsAtMs, link }) => ({
          labels,
          annotations,
          startsAt: new Date(startsAtMs).toISOString(),
          endsAt: new Date(endsAtMs ?? nowMs + VALID_MS).toISOString(),
          generatorURL: link,
        })),
      },
    ],
  };
}
