import fc from 'fast-check';
import { expect, it } from 'vitest';
import { Call } from '../../src/policy/call.js';
import { Guard } from '../../src/policy/guard.js';
import { resolveSettings } from '../../src/policy/settings.js';
import { fakeClock } from '../support/fake-clock.js';

/** A caller with four tries arrives every 20 ms, for 3 s. Every attempt fails, after `failsInMs`. */
async function outage(options, kind, failsInMs) {
  const clock = fakeClock();
  const guard = new Guard(resolveSettings(options), { clock, random: () => 0.5, startedAtMs: 0 });
  const tries = [];
  function ask(call, left) {
    const askedAtMs = clock.nowMs();
    const decided = ({ action }) => {
      tries.push({ action, isFirst: left === 4, waitedMs: clock.nowMs() - askedAtMs });
      clock.setTimer(action === 'send' ? failsInMs : 0, () => {
        call.end({ kind }, clock.nowMs());
        if (left > 1) clock.setTimer(30, () => ask(call, left - 1));
      });
    };
    const verdict = call.ask(askedAtMs, { onRelease: decided });
    if (verdict.action !== 'hold') decided(verdict);
  }
  for (let atMs = 0; atMs < 3000; atMs += 20)
    clock.setTimer(atMs, () =>
      ask(new Call(guard, { route: '', write: false, ordered: true }, undefined, atMs), 4),
    );
  await clock.advance(10_000);
  return tries;
}

it('never sends an ordered read late, whatever the fault and the hold', async () => {
  const options = fc.constantFrom({}, { hold: { max: '5s' } }, { hold: { max: '5s' }, breaker: 'classic' });
  const kinds = fc.constantFrom('error', 'timeout', 'throttled');
  await fc.assert(
    fc.asyncProperty(options, kinds, fc.integer({ min: 1, max: 400 }), async (...fault) => {
      const tries = await outage(...fault);
      expect(tries).toHaveLength(600);
      expect(tries.filter(({ action, waitedMs }) => action === 'send' && waitedMs > 0)).toEqual([]);
    }),
    { seed: 1, numRuns: 20 },
  );
});

it('denies ordered reads at once while their dependency fails quickly', async () => {
  const denied = (await outage({}, 'error', 2)).filter(({ action }) => action === 'deny');
  expect(denied.some(({ isFirst }) => isFirst)).toBe(true);
  expect(Math.max(...denied.map(({ waitedMs }) => waitedMs))).toBe(0);
});

it('behind timeouts, sends each first attempt, and takes as long over a denial as the timeout would', async () => {
  const denied = (await outage({}, 'timeout', 200)).filter(({ action }) => action === 'deny');
  expect(denied.length).toBeGreaterThan(200);
  expect(denied.filter(({ isFirst, waitedMs }) => isFirst || waitedMs < 200)).toEqual([]);
});
