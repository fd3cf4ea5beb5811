// A URL may hold a token in any query value, or in its path. The collector needs only to tell requests apart, so
// such text leaves the process as a digest. The digest is keyed, or a short password could be found by guessing.
import { hash, randomUUID } from 'node:crypto';

/** Processes that share the token agree on digests, so a repeat is recognised when it reaches another instance. */
const KEY = process.env.STORMGAUGE_INGEST_TOKEN || randomUUID();

/** A client signs each attempt afresh, so these values must not tell a retry from its first attempt. */
const SIGNATURE = /^(?:sig|Signature|X-(?:Goog|Amz)-Signature)$/;

/** An id such as an order's. A card's number is longer. */
const SHORT_NUMBER = /^\d{1,12}$/;
/** Most paths have only lower-case words, versions and short numbers, and need no closer look. */
const USUAL_PATH = /^(?:\/(?:(?![a-f]{8})[a-z]{0,19}|v?\d{1,2}|\d{3,12})){0,12}$/;
const LONGEST_NAME = 48;
const UNLIKE_A_NAME = new RegExp(
  [
    /[^\w.:$*-]/, // an address, a parameter or an escape
    /[a-z]{20}|^[\da-f]{8,}$/, // too long for a word, or hexadecimal
    /\d(?:\D*\d){2}/, // three digits
    /[A-Z](?:[^A-Z]*[A-Z]){4}/, // five capitals
    /^(?=.*\d)(?:[^A-Z]*[A-Z]){2}/, // two capitals and a digit
    /^(?=.{16}).*\d[A-Za-z]/, // long, with a digit inside a word
  ]
    .map((part) => part.source)
    .join('|'),
);

function redacted(text: string): string {
  return `REDACTED-${hash('sha256', `${text}\n${KEY}`).slice(0, 8)}`;
}

function unlessPlain(word: string): string {
  return word.length > LONGEST_NAME || (UNLIKE_A_NAME.test(word) && !SHORT_NUMBER.test(word))
    ? redacted(word)
    : word;
}

/** Keeps the segments that are words or short numbers: `/v2/orders/17`. */
export function redactPath(path: string): string {
  return USUAL_PATH.test(path) ? path : path.split('/').map(unlessPlain).join('/');
}

/** Keeps the names, and no value. Takes the query without its `?`. */
export function redactQuery(query: string): string {
  return query.replace(/[^&]+/g, (parameter) => {
    const valueAt = parameter.indexOf('=') + 1;
    // What has no value may itself be a token, perhaps with base64's padding.
    if (valueAt === 0 || /^=*$/.test(parameter.slice(valueAt))) return redacted(parameter);
    const name = parameter.slice(0, valueAt - 1);
    return SIGNATURE.test(name)
      ? `${name}=REDACTED`
      : `${/^[\w.$[\]%-]{1,40}$/.test(name) ? name : redacted(name)}=${redacted(parameter.slice(valueAt))}`;
  });
}

/** Takes a path with its query. */
export function redactTarget(target: string): string {
  const queryAt = target.indexOf('?');
  if (queryAt < 0) return redactPath(target);
  return `${redactPath(target.slice(0, queryAt))}?${redactQuery(target.slice(queryAt + 1))}`;
}
