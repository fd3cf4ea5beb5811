/** Posts to Alertmanager's API v2, which keeps an alert firing only while its sender repeats it. */
import { addressFields, endpointOf, receiverKind } from './receiver.js';

const REPEAT_MS = 30_000;
/** Outlasts a restart of the collector, yet clears the alerts of one that is gone for good. */
const VALID_MS = 5 * 60_000;

export const alertmanager = receiverKind('alertmanager', addressFields, (settings, env) => {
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
});
