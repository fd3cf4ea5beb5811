import fc from 'fast-check';
import protobuf from 'protobufjs';
import { expect, it } from 'vitest';
import { decode, encode } from '../../../src/conventions/control/protobuf.js';

const Ours = {
  count: [1, 'uint'],
  data: [2, 'bytes'],
  items: [20, { name: [1, 'string'] }, 'repeated'],
} as const;
const Theirs = protobuf
  .parse(`syntax = "proto2";
    message Item { optional string name = 1; }
    message Whole {
      optional uint64 count = 1; optional bytes data = 2; repeated Item items = 20;
      optional fixed64 a = 3; optional float b = 4; optional int64 c = 5; optional string d = 300;
    }`)
  .root.lookupType('Whole');

const messages = fc.record(
  {
    count: fc.maxSafeNat(),
    data: fc.uint8Array({ maxLength: 300, size: 'max' }),
    items: fc.array(fc.record({ name: fc.string({ unit: 'grapheme' }) }, { noNullPrototype: true }), {
      minLength: 1,
    }),
  },
  { requiredKeys: [], noNullPrototype: true },
);

it('writes what protobufjs writes, and reads it past fields that it does not know', () => {
  fc.assert(
    fc.property(messages, (message) => {
      expect(encode(Ours, message)).toEqual(Theirs.encode(message).finish());
      expect(decode(Ours, Theirs.encode({ ...message, a: 7, b: 0.5, c: -1, d: 'x' }).finish())).toEqual(
        message,
      );
    }),
    { seed: 1 },
  );
});

it.each([
  ['a cut string', [0x12, 5, 1], 'ends in the middle'],
  ['a cut number', [0x08, 0x80], 'does not end'],
  ['an endless number', [0x08, ...Array(11).fill(0x80), 1], 'does not end'],
  ['a flood of empty fields', Array(2001).fill([0xa2, 1, 0]).flat(), 'over 2000 fields'],
  ['a group', [0x0b], 'wire type 3'],
  ['a number where bytes belong', [0x10, 1], 'data has the wrong wire type'],
])('refuses %s', (_, bytes, problem) => {
  expect(() => decode(Ours, Uint8Array.from(bytes))).toThrow(problem);
});
