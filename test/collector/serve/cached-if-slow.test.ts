import { expect, it } from 'vitest';
import { cachedIfSlow } from '../../../src/collector/serve/cached-if-slow.js';

it.each([
  [1, [1, 2, 3]],
  [100, [1, 1, 2]],
])('an answer that takes %i ms, asked for each second, is computed as %j', (costMs, expected) => {
  let nowMs = 0;
  let computed = 0;
  const compute = () => {
    nowMs += costMs;
    return ++computed;
  };
  const ask = cachedIfSlow(compute, () => nowMs);
  const answers = [0, 1000, 2000].map((atMs) => {
    nowMs = atMs;
    return ask();
  });
  expect(answers).toEqual(expected);
});
