import { expect, it } from 'vitest';
import { judge } from '../../../src/agent/outbound/judge.js';

const CALM = { inheritedMs: Infinity, wasAborted: false, hasCallerLeft: false };

it.each([
  ['a prompt abort is no failure', 'cancelled', 5, {}, ['cancelled', false]],
  ['a quick abort may be retried, but blames nobody', 'cancelled', 100, {}, ['timeout', true]],
  [
    'a second quick abort of one call is a timeout',
    'cancelled',
    100,
    { wasAborted: true },
    ['timeout', false],
  ],
  ['a late abort is a timeout', 'cancelled', 2000, {}, ['timeout', false]],
  [
    'an abort that follows a hang-up blames nobody',
    'cancelled',
    2000,
    { hasCallerLeft: true },
    ['timeout', true],
  ],
  ['a stated timeout counts after a hang-up', 'timeout', 1000, { hasCallerLeft: true }, ['timeout', false]],
  ['a timeout well within the deadline counts', 'timeout', 200, { inheritedMs: 300 }, ['timeout', false]],
  ['a timeout at a short deadline does not', 'timeout', 299, { inheritedMs: 300 }, ['timeout', true]],
  ['a long timeout counts whatever the deadline', 'timeout', 1000, { inheritedMs: 900 }, ['timeout', false]],
  ['a prompt 500 counts under a deadline', 'error', 10, { inheritedMs: 300 }, ['error', false]],
  ['a refused connection always counts', 'unreachable', 9, { inheritedMs: 1 }, ['unreachable', false]],
])('%s', (_, kind, elapsedMs, circumstances, expected) => {
  const { outcome, isCallersFault } = judge({ outcome: { kind }, elapsedMs, ...CALM, ...circumstances });
  expect([outcome.kind, isCallersFault]).toEqual(expected);
});
