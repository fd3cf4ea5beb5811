/** Finds the parts of a URL, or of a request target such as `/orders?page=2`, in its bytes. */
import type { Utf8 } from './draft.js';

const HASH = 35;
const SLASH = 47;
const COLON = 58;
const QUESTION_MARK = 63;
const AT = 64;

/** Where the path begins. Anything before it may hold credentials. */
export function pathStart({ bytes, from, to }: Utf8): number {
  if (bytes[from] === SLASH) return from;
  let slash = from;
  while (slash < to && bytes[slash] !== SLASH) slash++;
  const hasScheme = slash + 1 < to && bytes[slash - 1] === COLON && bytes[slash + 1] === SLASH;
  const authority = hasScheme ? slash + 2 : from;
  let end = authority;
  let colons = 0;
  for (; end < to && !endsAuthority(bytes[end] as number); end++) if (bytes[end] === COLON) colons++;
  let digits = end;
  while (digits > authority && isDigit(bytes[digits - 1] as number)) digits--;
  const endsWithPort = digits < end && bytes[digits - 1] === COLON;
  return colons > Number(endsWithPort) ? afterPassword(bytes, authority, end, to) : end;
}

/** In `http://user:pa/ss@host/path`, the bare slash ends the authority early, at something that is not a port. */
function afterPassword(bytes: Buffer, authority: number, end: number, to: number): number {
  let at = bytes.subarray(0, to).indexOf(AT, end);
  if (at < 0 || !/^[^@[:]*:[^@]*$/.test(bytes.toString('latin1', authority, end))) return end;
  while (at < to && !endsAuthority(bytes[at] as number)) at++;
  return at;
}

function isDigit(byte: number): boolean {
  return byte >= 48 && byte <= 57;
}

function endsAuthority(byte: number): boolean {
  return byte === SLASH || byte === QUESTION_MARK || byte === HASH;
}

/** Where the path that begins at `from` ends. */
export function pathEnd({ bytes, to }: Utf8, from: number): number {
  let end = from;
  while (end < to && bytes[end] !== QUESTION_MARK && bytes[end] !== HASH) end++;
  return end;
}

/** Where the query that follows the path ends. That is `pathTo` itself if there is none. */
export function queryEnd({ bytes, to }: Utf8, pathTo: number): number {
  let end = pathTo;
  while (end < to && bytes[end] !== HASH) end++;
  return end;
}
