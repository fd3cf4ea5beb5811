/** Checks on parsed JSON, shared by the formats that are written in it. An absent or null field is empty. */
import { isAscii } from 'node:buffer';
import { DecodeError } from './batch.js';
import type { Draft } from './meaning/draft.js';

export type JsonObject = Record<string, unknown>;

const NO_ITEMS: readonly unknown[] = [];
const NO_FIELDS: JsonObject = {};

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function objectAt(value: unknown, what: string): JsonObject {
  if (isObject(value)) return value;
  if (value === undefined || value === null) return NO_FIELDS;
  throw new DecodeError(`${what} must be an object`);
}

export function listAt(value: unknown, what: string): readonly unknown[] {
  if (Array.isArray(value)) return value;
  if (value === undefined || value === null) return NO_ITEMS;
  throw new DecodeError(`${what} must be a list`);
}

export function textAt(value: unknown, what: string): string {
  if (typeof value === 'string') return value;
  if (value === undefined || value === null) return '';
  throw new DecodeError(`${what} must be a string`);
}

/** A time or a duration, which may be written as a string. */
export function timeAt(value: unknown, what: string): number {
  const time =
    typeof value === 'string' || typeof value === 'number' ? Number(value) : value == null ? 0 : -1;
  if (time >= 0 && time <= 2 ** 64) return time;
  throw new DecodeError(`${what} must be a number from 0`);
}

/** On Node 20, checking for ASCII and copying costs far less than decoding UTF-8. */
export function utf8Text(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString(
    isAscii(bytes) ? 'latin1' : 'utf8',
  );
}

/** V8 quotes the text around a syntax error, which may hold a secret, so only the position is passed on. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const position = /at position (\d+)/.exec((error as Error).message)?.[1];
    throw new DecodeError(`invalid JSON${position ? ` at character ${Number(position) + 1}` : ''}`);
  }
}

const HEX_DIGITS = Int8Array.from({ length: 128 }, (_, char) =>
  '0123456789abcdef'.indexOf(String.fromCharCode(char).toLowerCase()),
);

/** Reads an id of `words` 32-bit words into the draft. It is hex in either case, or base64 as Tempo writes it. */
export function readId(draft: Draft, offset: number, words: 2 | 4, id: unknown, what: string): void {
  if (id === undefined || id === null || id === '') return;
  if (typeof id === 'string') {
    if (id.length === words * 8 && readHex(draft, offset, id)) return;
    if ((words === 2 ? /^[\w+/-]{11}=?$/ : /^[\w+/-]{22}(==)?$/).test(id)) {
      readHex(draft, offset, Buffer.from(id, 'base64').toString('hex'));
      return;
    }
  }
  draft.fault = `${what} is not ${words * 8} hex digits`;
}

/** Jaeger and Zipkin drop an id's leading zeros. */
export function padId(id: unknown, words: 2 | 4): unknown {
  return typeof id === 'string' && /^[\da-f]+$/i.test(id) ? id.padStart(words * 8, '0') : id;
}

function readHex(draft: Draft, offset: number, hex: string): boolean {
  let invalid = 0;
  for (let at = 0, index = offset; at < hex.length; index++) {
    let word = 0;
    for (const end = at + 8; at < end; at++) {
      const digit = HEX_DIGITS[hex.charCodeAt(at)] ?? -1;
      invalid |= digit;
      word = (word << 4) | digit;
    }
    draft.ids[index] = word;
  }
  return invalid >= 0;
}
