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
    .replace(/[^\s/]+/g, (word) => (isIdText(word) && !isDottedName(word) ? ':id' : word))
    .trim();
});

/** Such as `grpc.health.v1.Health`, which is long and has a digit, yet names code. */
function isDottedName(word: string): boolean {
  return /^[a-z_]+\d?([.:]+[a-z_]+(\d[a-z]*\d?)?)+$/i.test(word);
}

/** The classes of characters, as bits, in the order of `PATTERNS`. */
const HEX_LETTER = 1;
const OTHER_LETTER = 2;
const DIGIT = 4;
const CAPITAL = 8;
const ONLY_IN_VALUES = 16;
const PATTERNS = [/[a-f]/, /[g-z]/, /\d/, /[A-Z]/, /[%&;=@]/, /./s];
const CLASSES = Uint8Array.from(
  { length: 256 },
  (_, byte) => 1 << PATTERNS.findIndex((pattern) => pattern.test(String.fromCharCode(byte))),
);
const [HYPHEN, SLASH, UNDERSCORE] = [45, 47, 95];

function isIdText(text: string): boolean {
  const bytes = Buffer.from(text);
  return isId(bytes, 0, bytes.length);
}

/** Whether a path segment looks like one of many values, as `42` and `a@b.c` do and `v2` and `oauth2` do not. */
function isId(bytes: Buffer, from: number, to: number): boolean {
  let length = 0;
  let digits = 0;
  let capitals = 0;
  let hexLetters = 0;
  for (let at = from; at < to; at++) {
    const byte = bytes[at] as number;
    const kind = CLASSES[byte];
    // The later bytes of a character are 10xxxxxx.
    if (byte >> 6 !== 2) length++;
    if (kind === HEX_LETTER) hexLetters++;
    else if (kind === CAPITAL) capitals++;
    else if (kind === ONLY_IN_VALUES) return true;
    else if (kind === DIGIT) {
      if (at === from || bytes[at - 1] === HYPHEN || bytes[at - 1] === UNDERSCORE) return true;
      digits++;
    }
  }
  if (digits > 1) return length > 9 || !/^v\d\d?((alpha|beta)\d)?$/.test(bytes.toString('latin1', from, to));
  if (length >= 6 && digits + hexLetters === length) return true;
  return length > MAX_WORD_LENGTH || (capitals > 5 && length > 9) || (digits === 1 && capitals > 2);
}

const CACHE_SIZE = 4096;
const cachedHashes = new Int32Array(CACHE_SIZE);
const cachedOperations: string[] = new Array(CACHE_SIZE).fill('');

/**
 * `GET /orders/:id` for the path between two offsets. The template is hashed first and built only when it is new, so
 * the usual span makes no string.
 */
export function operationOfPath(
  method: string,
  methodHash: number,
  bytes: Buffer,
  from: number,
  to: number,
): string {
  let hash = methodHash;
  for (let start = from, n = 0; start < to && n <= MAX_SEGMENTS; n++) {
    let segmentHash = hash;
    let classes = 0;
    let end = start;
    for (; end < to && bytes[end] !== SLASH; end++) {
      segmentHash = hashUnit(segmentHash, bytes[end] as number);
      classes |= CLASSES[bytes[end] as number] as number;
    }
    // Most segments are a word or a number, and need no closer look.
    const isWord = (classes & ~HEX_LETTER) === OTHER_LETTER && end - start <= MAX_WORD_LENGTH;
    const id = end > start && !isWord && (classes === DIGIT || isId(bytes, start, end));
    hash = hashUnit(id ? hashUnit(hash, 0) : segmentHash, end < to ? SLASH : 1);
    start = end + 1;
  }
  const index = (hash ^ (hash >>> 15)) & (CACHE_SIZE - 1);
  if (cachedHashes[index] !== hash || !cachedOperations[index]) {
    cachedHashes[index] = hash;
    cachedOperations[index] = operationOf(method, bytes.toString('utf8', from, to));
  }
  return cachedOperations[index] as string;
}

function operationOf(method: string, path: string): string {
  const template = path.split('/', MAX_SEGMENTS + 1).map((segment) => (isIdText(segment) ? ':id' : segment));
  return printable(`${method} ${template.join('/') || '/'}`.trimStart());
}
