import { expect, it } from 'vitest';
import { judge } from '../../../src/drill/rehearsal/expectations.js';

it.each([
  [2, '2×', true],
  [2.04, 'just over 2×', false],
  [2.5, '2.5×', false],
  [null, '–', false],
])('words an amplification of %s against a limit of 2', (amplification, measured, met) => {
  const seen = { amplification, phases: {}, timeouts: {} };
  expect(judge({ amplification: 2 }, seen)).toMatchObject([{ measured, met }]);
});
