import { expect, it } from 'vitest';
import { judge } from '../../../src/agent/outbound/judge.js';

const ending = (kind, elapsedMs, inheritedMs = Number.POSITIVE_INFINITY) => ({
  outcome: { kind },
  elapsedMs,
  inheritedMs,
});
const kindsOf = ({ failure, forGuard }) => [failure?.kind, forGuard.kind];

it.each([
  ['a prompt abort is no failure', ending('cancelled', 5), 'open', [undefined, 'cancelled']],
  [
    'a quick abort may be retried, but blames nobody',
    ending('cancelled', 100),
    'open',
    ['timeout', 'cancelled'],
  ],
  ['a late abort is a timeout', ending('cancelled', 2000), 'open', ['timeout', 'timeout']],
  [
    'an abort that follows a hang-up blames nobody',
    ending('cancelled', 2000),
    'caller-left',
    ['timeout', 'cancelled'],
  ],
  ['a stated timeout counts after a hang-up', ending('timeout', 1000), 'caller-left', ['timeout', 'timeout']],
  ['a timeout well within the deadline counts', ending('timeout', 600, 900), 'open', ['timeout', 'timeout']],
  ['a timeout at the deadline does not', ending('timeout', 899, 900), 'open', ['timeout', 'cancelled']],
  ['a prompt 500 counts under a deadline', ending('error', 10, 900), 'open', ['error', 'error']],
  ['a refused connection always counts', ending('unreachable', 1, 0), 'open', ['unreachable', 'unreachable']],
])('%s', (_, ended, state, kinds) => {
  expect(kindsOf(judge(ended, {}, { state }))).toEqual(kinds);
});

it('a second quick abort of one call is a timeout', () => {
  const { failure } = judge(ending('cancelled', 100), {}, undefined);
  expect(judge(ending('cancelled', 100), { previous: failure }, undefined).forGuard.kind).toBe('timeout');
});
