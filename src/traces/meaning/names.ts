/** Makes text fit to show: no query values, credentials or SQL literals, few distinct values, and short. */
import { hashUnit } from '../hash.js';
import { memo } from '../memo.js';

const MAX_LABEL_LENGTH = 200;
const MAX_SEGMENTS = 8;
const MAX_WORD_LENGTH = 40;
const SQL =
  /^\W*(select|insert|update|delete|merge|upsert|replace|with|call|exec|create|alter|drop|grant|set)\s.*(\b(from|into|set|where|values|table|user|as)\b|[='(])/is;

/** Control characters could forge a log line or drive a terminal. */
export function printable(text: string): string {
  // A slice would keep the whole of a long string alive for as long as the label is kept.
  const short =
    text.length > MAX_LABEL_LENGTH ? Buffer.from(text.slice(0, MAX_LABEL_LENGTH)).toString() : text;
  return short === '' ? '' : short.replace(/[\p{Cc}\p{Cs}\u2028-\u202e\u2066-\u2069]/gu, '\ufffd');
}

function withoutCredentials(text: string): string {
  const at = text.lastIndexOf('@');
  const slashes = text.indexOf('//');
  if (slashes >= 0 && slashes < at) return text.slice(0, slashes + 2) + text.slice(at + 1);
  return at > 0 && /^[^\s/:@]*:\S/.test(text) ? text.slice(at + 1) : text;
}

/** A host, a service or a route, which careless instrumentation may have filled with a whole URL. */
export const labelOf = memo((text) =>
  printable(withoutCredentials(text.replace(/\?.*/s, '')).replace(/[#;].*/s, '')),
);

/** A span's name, which may be a URL, a statement or a sentence with ids in it. */
export const operationOfName = memo((whole) => {
  const name = whole.slice(0, 2 * MAX_LABEL_LENGTH);
  const verb = SQL.exec(name)?.[1];
  if (verb) return verb.toUpperCase();
  return printable(withoutCredentials(name.replace(/[?'"`=].*/s, '')))
    .replace(/[^\s/]+/g, (word) => (isId(word, 0, word.length) && !isDottedName(word) ? ':id' : word))
    .trim();
});

/** Such as `grpc.health.v1.Health`, which is long and has a digit, yet names code. */
function isDottedName(word: string): boolean {
  return /^[a-z_]+\d?([.:]+[a-z_]+(\d[a-z]*\d?)?)+$/i.test(word);
}

/** Whether a path segment looks like one of many values, as `42` and `a@b.c` do and `v2` and `oauth2` do not. */
function isId(text: string, from: number, to: number): boolean {
  let digits = 0;
  let capitals = 0;
  let hexLetters = 0;
  for (let i = from; i < to; i++) {
    const char = text.charCodeAt(i);
    if (char >= 97 && char <= 122) hexLetters += char <= 102 ? 1 : 0;
    else if (char >= 48 && char <= 57) {
      const before = i === from ? 45 : text.charCodeAt(i - 1);
      if (before === 45 || before === 95) return true;
      digits++;
    } else if (char >= 65 && char <= 90) capitals++;
    // % & ; = @
    else if (char === 37 || char === 38 || char === 59 || char === 61 || char === 64) return true;
  }
  if (digits > 1) return !/^v\d\d?((alpha|beta)\d)?$/.test(text.slice(from, to));
  if (to - from >= 6 && digits + hexLetters === to - from) return true;
  return to - from > MAX_WORD_LENGTH || (capitals > 5 && to - from > 9) || (digits === 1 && capitals > 2);
}

const CACHE_SIZE = 4096;
const cachedHashes = new Int32Array(CACHE_SIZE);
const cachedOperations: string[] = new Array(CACHE_SIZE).fill('');

/**
 * `GET /orders/:id` for the path in `text` between two offsets. The template is hashed first and built
 * only when it is new, so the usual span makes no string.
 */
export function operationOfPath(
  method: string,
  methodHash: number,
  text: string,
  from: number,
  to: number,
): string {
  let hash = methodHash;
  for (let start = from, n = 0; start < to && n <= MAX_SEGMENTS; n++) {
    let segmentHash = hash;
    let otherLetters = 0;
    let hexLetters = 0;
    let digits = 0;
    let end = start;
    for (; end < to; end++) {
      const char = text.charCodeAt(end);
      if (char === 47) break;
      segmentHash = hashUnit(segmentHash, char);
      if (char >= 97 && char <= 102) hexLetters++;
      else if (char > 102 && char <= 122) otherLetters++;
      else if (char >= 48 && char <= 57) digits++;
    }
    // Most segments are a word or a number, and need no closer look.
    const length = end - start;
    const isWord = otherLetters > 0 && otherLetters + hexLetters === length && length <= MAX_WORD_LENGTH;
    const id = length > 0 && !isWord && (digits === length || isId(text, start, end));
    hash = hashUnit(id ? hashUnit(hash, 0) : segmentHash, end < to ? 47 : 1);
    start = end + 1;
  }
  const index = (hash ^ (hash >>> 15)) & (CACHE_SIZE - 1);
  if (cachedHashes[index] === hash && cachedOperations[index]) return cachedOperations[index];
  const segments = text.slice(from, to).split('/', MAX_SEGMENTS + 1);
  const template = segments.map((segment) => (isId(segment, 0, segment.length) ? ':id' : segment)).join('/');
  const operation = printable(`${method} ${template || '/'}`.trimStart());
  cachedHashes[index] = hash;
  cachedOperations[index] = operation;
  return operation;
}
