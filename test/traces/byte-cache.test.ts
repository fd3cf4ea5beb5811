import fc from 'fast-check';
import { expect, it } from 'vitest';
import { ByteCache } from '../../src/traces/otlp/byte-cache.js';

function read(cache, text, before = 'tags') {
  const bytes = Buffer.from(before + text);
  return cache.get(bytes, new DataView(bytes.buffer, bytes.byteOffset), before.length, bytes.length);
}

it('never confuses two strings that differ in one byte, wherever that is', () => {
  const cache = new ByteCache((text) => text);
  for (let length = 1; length <= 80; length++)
    for (let at = 0; at < length; at++)
      for (const text of ['a'.repeat(length), `${'a'.repeat(at)}b`.padEnd(length, 'a')])
        expect(read(cache, text)).toBe(text);
});

it('makes a string once, whatever bytes come before it', () => {
  const tags = fc.string({ minLength: 4, maxLength: 8 });
  fc.assert(
    fc.property(fc.string({ unit: 'binary', minLength: 1, maxLength: 16 }), tags, tags, (text, a, b) => {
      const made = [];
      const cache = new ByteCache((each) => made.push(each));
      read(cache, text, a);
      read(cache, text, b);
      expect(made).toEqual([text]);
    }),
    { seed: 1 },
  );
});
