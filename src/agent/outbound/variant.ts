// What tells a request from another to the same address. Unless it is short, only a digest of it is kept.
import { hash } from 'node:crypto';
import { memoised } from '../memo.js';

/** A request's headers or metadata, with names in any letter case. */
export type HeaderPairs = Iterable<readonly [name: string, value: unknown]>;

/**
 * Clients write these afresh for each attempt: ids, clocks, signatures, counters and trace context. None may match a
 * header that names a user or a tenant, or a denial could give one of them another's answer.
 */
const PER_ATTEMPT = new RegExp(
  [
    /(?:req(?:uest)?|correlation|invocation|call|message|transaction)[-_]?(?:uu)?id/,
    /trace|baggage|datadog|newrelic|elastic-apm|telemetry|goog-api-client|stormgauge|retry|attempt|timestamp/,
    /(?:^|[-_])(?:b3|span|date|time|timeout|deadline|start|sent|nonce|signature|hmac|dpop|try)(?:$|[-_])/,
    /^(?:(?:x-)?uuid|content-length|connection|transfer-encoding|amz-sdk-request|sec-websocket-key|last-event-id)$/,
  ]
    .map((part) => part.source)
    .join('|'),
);

/** Any other header may name a tenant, a page or an operation, and in doubt a request is new. */
export function lastingHeaders(headers: HeaderPairs): string[] {
  const lines = [];
  for (const pair of headers) {
    const label = labelOf(pair[0]);
    if (label) lines.push(label + textOf(pair[1]));
  }
  return lines.length > 1 ? lines.sort() : lines;
}

/** Adds the same headers to a request's traits, under names such as `accept:`. */
export function headerTraits(headers: HeaderPairs, traits: Record<string, unknown> = {}) {
  for (const pair of headers) {
    const label = labelOf(pair[0]);
    if (label) traits[label] = textOf(pair[1]);
  }
  return traits;
}

function textOf(value: unknown): string {
  return value instanceof Buffer ? value.toString('hex') : String(value);
}

/**
 * `Accept` gives `accept:`, and a header that changes with each attempt gives the empty string. In an outage every
 * header of every attempt is looked at, and the pattern is slow.
 */
const labelOf = memoised(1000, (name) =>
  PER_ATTEMPT.test(name.toLowerCase()) ? '' : `${name.toLowerCase()}:`,
);

/**
 * In a query or a body, most ids name the subject of the request, so far fewer fields are taken to change with each
 * attempt than among headers. A time counts only if it is about now: any other is the subject too.
 */
const ATTEMPT_ID =
  /^(?:x[-_]?)?(?:client[-_]?)?(?:(?:req(?:uest)?|correlation|trace|span|mutation)[-_]?(?:uu)?id|traceparent|nonce|(?:amz-)?signature|attempts?|retry(?:[-_]?count)?)$/i;
const ATTEMPT_TIME = /^(?:_|t|ts|time|timestamp|sent[-_]?at|request[-_]?time)$/i;
const ABOUT_NOW_MS = 300_000;
/** A larger body is compared byte for byte. */
const LARGEST_PARSED_BODY = 65_536;

function isPerAttempt(name: string, value: unknown): boolean {
  if (!ATTEMPT_TIME.test(name)) return ATTEMPT_ID.test(name);
  const timesMs = [Number(value), Number(value) * 1000, Date.parse(String(value))];
  return timesMs.some((timeMs) => Math.abs(timeMs - Date.now()) < ABOUT_NOW_MS);
}

/** A query without what changes with each attempt. */
export function lastingQuery(query: string): string[][] {
  if (!query) return [];
  return [...new URLSearchParams(query)].filter(([name, value]) => !isPerAttempt(name, value));
}

/** A body without what changes with each attempt, if it is JSON. Lists are left alone, as their ids name their items. */
export function lastingBody(body: string | Uint8Array): unknown {
  const bytes =
    typeof body === 'string' ? Buffer.from(body) : Buffer.from(body.buffer, body.byteOffset, body.length);
  if (bytes.length > LARGEST_PARSED_BODY || !/^\s*[{[]/.test(bytes.toString('utf8', 0, 16))) return bytes;
  try {
    const text = bytes.toString();
    const lasting = lastingFields(JSON.parse(text));
    const isOnlyAnId = JSON.stringify(lasting) === '{}';
    // Parsing keeps 53 bits of a number, so two such ids could become one.
    const hasLongNumber = /[:,[]\s*-?\d{16}/.test(text);
    return isOnlyAnId || hasLongNumber ? bytes : lasting;
  } catch {
    return bytes;
  }
}

function lastingFields(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value[0]?.jsonrpc ? value.map(lastingFields) : value;
  const fields = Object.entries(value).filter(
    ([name, field]) => !(name === 'id' ? 'jsonrpc' in value : isPerAttempt(name, field)),
  );
  return Object.fromEntries(fields.map(([name, field]) => [name, lastingFields(field)]));
}

/** Hashing costs about a microsecond, and saves little memory on text that is shorter than this. */
const LONGEST_UNHASHED = 200;

/** Stands for a call's arguments, so that a repeat is recognised without keeping them. Undefined if they cannot be read. */
export function digestOf(values: readonly unknown[]): string | undefined {
  let text = '';
  try {
    for (const value of values)
      text += `${value instanceof Uint8Array ? hash('sha256', value) : jsonOf(value)}\n`;
  } catch {
    return undefined;
  }
  return shortened(text);
}

/** The text itself if it is short, and otherwise its hash. */
export function shortened(text: string): string {
  return text.length <= LONGEST_UNHASHED ? text : hash('sha256', text, 'base64');
}

/** A replacer makes `JSON.stringify` several times as slow, and only a bigint needs one. */
function jsonOf(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch {
    return JSON.stringify(value, (_, each) => (typeof each === 'bigint' ? String(each) : each));
  }
}
