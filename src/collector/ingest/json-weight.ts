/**
 * `JSON.parse` builds every object and array before anything can be checked, and 16 MiB of bare brackets
 * come to a gigabyte. The tersest real OTLP spends more than a dozen bytes on each.
 */
const BYTES_PER_CONTAINER = 12;

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const BRACKET = 0x5b;
const BRACE = 0x7b;

/** Whether the text has more objects and arrays than a real request of `maxBytes` could hold. */
export function isTooHeavy(json: Buffer, maxBytes: number): boolean {
  let allowance = maxBytes / BYTES_PER_CONTAINER;
  if (json.length <= allowance) return false;
  let inString = false;
  for (let at = 0; at < json.length; at++) {
    const byte = json[at];
    if (byte === QUOTE) inString = !inString;
    else if (byte === BACKSLASH) at++;
    else if (!inString && (byte === BRACE || byte === BRACKET) && --allowance < 0) return true;
  }
  return false;
}
