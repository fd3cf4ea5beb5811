/** Posts to a Slack incoming webhook. Names go in plain-text blocks, escaped, so none can mention or link. */

import { sentenceOf } from '../audit.js';
import { type Alert, clip } from './alert.js';
import { endpointOf, receiverKind, variable } from './receiver.js';

const HEADER_LIMIT = 150;
const SECTION_LIMIT = 3000;
const LINK_LIMIT = 2000;
/** Slack takes one message a second, and allows short bursts. */
const RATE_LIMIT = { requests: 5, perMs: 5000 };

export const slack = receiverKind('slack', { urlEnv: variable }, (settings, env) => {
  const endpoint = endpointOf(settings, env);
  return {
    // An escalation's second alert, which resolves the warning, would only confuse a reader, so it is left out.
    requests: (alerts, { minimal }) =>
      alerts.slice(0, 1).map((alert) => ({ ...endpoint, body: message(alert, minimal) })),
    acknowledge: ({ labels, link }, acknowledgement) => ({
      ...endpoint,
      body: oneLine(sentenceOf(acknowledgement, `acknowledged the incident at ${labels.root_cause}`), link),
    }),
    rateLimit: RATE_LIMIT,
    skipsUpdates: true,
  };
});

function message({ status, labels, annotations, link }: Alert, minimal: boolean) {
  const state =
    status === 'resolved' ? 'Resolved' : { critical: 'Critical', warning: 'Warning' }[labels.severity];
  const subject = labels.alertname === 'RetryStorm' ? `retry storm at ${labels.root_cause}` : 'test alert';
  const title = `${state}: ${subject}`;
  const summary =
    status === 'resolved' ? `It is over. At its worst: ${annotations.summary}` : annotations.summary;
  if (minimal) return oneLine(`${state}: ${summary}`, link);
  const details = status === 'firing' && annotations.description ? [annotations.description] : [];
  return {
    text: escaped(`${title}. ${summary}`, SECTION_LIMIT),
    mrkdwn: false,
    unfurl_links: false,
    blocks: [
      { type: 'header', text: plainText(title, HEADER_LIMIT) },
      ...[summary, ...details].map((text) => ({ type: 'section', text: plainText(text, SECTION_LIMIT) })),
      {
        type: 'section',
        text: { type: 'mrkdwn', text: `<${escaped(link, LINK_LIMIT)}|Open in stormgauge>` },
      },
    ],
  };
}

function oneLine(text: string, link: string) {
  return {
    text: `${escaped(text, SECTION_LIMIT)} ${escaped(link, LINK_LIMIT)}`,
    mrkdwn: false,
    unfurl_links: false,
  };
}

function plainText(text: string, limit: number) {
  return { type: 'plain_text', text: escaped(text, limit), emoji: false };
}

function escaped(text: string, limit: number): string {
  const safe = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return clip(safe, limit).replace(/&\w*…$/, '…');
}
