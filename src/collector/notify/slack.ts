/** Posts to a Slack incoming webhook. Names go in plain-text blocks, escaped, so none can mention or link. */
import { z } from 'zod';
import { type Alert, clip } from './alert.js';
import {
  commonFields,
  type Environment,
  endpointOf,
  type Protocol,
  type ReceiverKind,
  variable,
} from './receiver.js';

const HEADER_LIMIT = 150;
const SECTION_LIMIT = 3000;

const schema = z.strictObject({ type: z.literal('slack'), ...commonFields, urlEnv: variable });

export const slack: ReceiverKind<typeof schema> = { schema, create };

function create(settings: z.output<typeof schema>, env: Environment): Protocol {
  return {
    endpoint: endpointOf(settings, env),
    // To a reader, the end of a warning that has become critical is no news.
    bodies: (alerts) => alerts.slice(0, 1).map(message),
  };
}

function message({ status, labels, annotations, link }: Alert) {
  const state =
    status === 'resolved' ? 'Resolved' : { critical: 'Critical', warning: 'Warning' }[labels.severity];
  const subject = labels.alertname === 'RetryStorm' ? `retry storm at ${labels.root_cause}` : 'test alert';
  const title = `${state}: ${subject}`;
  const summary =
    status === 'resolved' ? `It is over. At its worst: ${annotations.summary}` : annotations.summary;
  const details = status === 'firing' && annotations.description ? [annotations.description] : [];
  return {
    text: escaped(`${title}. ${summary}`, SECTION_LIMIT),
    mrkdwn: false,
    unfurl_links: false,
    blocks: [
      { type: 'header', text: plainText(title, HEADER_LIMIT) },
      ...[summary, ...details].map((text) => ({ type: 'section', text: plainText(text, SECTION_LIMIT) })),
      { type: 'section', text: { type: 'mrkdwn', text: `<${escaped(link, 2000)}|Open in stormgauge>` } },
    ],
  };
}

function plainText(text: string, limit: number) {
  return { type: 'plain_text', text: escaped(text, limit), emoji: false };
}

function escaped(text: string, limit: number): string {
  const safe = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return clip(safe, limit).replace(/&\w*…$/, '…');
}
