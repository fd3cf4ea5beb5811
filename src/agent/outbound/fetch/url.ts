// Reads the URL of a `fetch`. `fetch` parses it too, and for most URLs the agent can do without a second parse.
import { memoised } from '../../memo.js';
import { addressOf, type HttpRequest } from '../http/request.js';

export interface FetchUrl {
  readonly address: Pick<HttpRequest, 'scheme' | 'host' | 'port'>;
  /** With its query. */
  readonly path: string;
}

/** A URL whose path and query the parser would leave as they are: nothing to escape, and no `.` or `..` segment. */
const PLAIN_URL = /^https?:\/\/[\w.:-]+(?:\/(?![.%])[\w.,:@%~-]*)+(?:\?[\w.,:@%~=&+/-]+)?$/;
const AFTER_SCHEME = 'https://'.length;

/** Null, which unlike undefined is remembered, for a bad origin. */
const addressAt = memoised(1000, (origin) => parse(origin)?.address ?? null);

/** Undefined for a bad URL, or one that is not for HTTP. */
export function readUrl(url: string): FetchUrl | undefined {
  if (!PLAIN_URL.test(url)) return parse(url);
  const pathAt = url.indexOf('/', AFTER_SCHEME);
  const address = addressAt(url.slice(0, pathAt));
  return address ? { address, path: url.slice(pathAt) } : undefined;
}

function parse(text: string): FetchUrl | undefined {
  try {
    const url = new URL(text);
    const isHttp = url.protocol === 'http:' || url.protocol === 'https:';
    return isHttp ? { address: addressOf(url), path: url.pathname + url.search } : undefined;
  } catch {
    return undefined;
  }
}
