import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  counted,
  formatCount,
  formatDuration,
  formatList,
  formatShare,
  formatTimes,
} from '../../src/conventions/format.js';

test.each([
  [0, '0 ms'],
  [-3, '0 ms'],
  [0.01, '<0.1 ms'],
  [0.4, '0.4 ms'],
  [12.4, '12 ms'],
  [999.4, '999 ms'],
  [999.6, '1 s'],
  [1540, '1.5 s'],
  [59_960, '1 min'],
  [125_000, '2 min 5 s'],
  [3_599_700, '1 h'],
  [7_190_000, '2 h'],
  [5_400_000, '1 h 30 min'],
  [7 * 86_400_000, '7 days'],
  [Number.POSITIVE_INFINITY, 'forever'],
])('%d ms reads as %s', (ms, text) => {
  expect(formatDuration(ms)).toBe(text);
});

test('counts, multiples and shares keep the digits that matter', () => {
  expect([0.25, 7.46, 42.4, 12_000].map(formatCount)).toEqual(['0.25', '7.5', '42', '12,000']);
  expect([0.254, 27.33, 729.4, 3e9].map(formatTimes)).toEqual(['0.25×', '27.3×', '729×', 'over 10⁹×']);
  expect([0, 1e-6, 0.475, 0.99999, 1].map(formatShare)).toEqual(['0%', '<0.1%', '47.5%', '99.9%', '100%']);
  expect([counted(1, 'call'), counted(1.01, 'call'), counted(2, 'retry', 'retries')]).toEqual([
    '1 call',
    '1 call',
    '2 retries',
  ]);
});

test.each([formatCount, formatTimes, formatShare, formatDuration])(
  'something never reads as nothing, and a missing figure is a dash (%#)',
  (format) => {
    fc.assert(
      fc.property(fc.double({ min: 1e-9, max: 2, noNaN: true }), (value) => {
        expect(format(value)).not.toBe(format(0));
      }),
      { seed: 1 },
    );
    expect([null, undefined, Number.NaN].map(format)).toEqual(['–', '–', '–']);
  },
);

test('a long list names the first four', () => {
  expect([[], ['a'], [...'abc'], [...'abcdefg']].map(formatList)).toEqual([
    '',
    'a',
    'a, b and c',
    'a, b, c, d and 3 more',
  ]);
});
