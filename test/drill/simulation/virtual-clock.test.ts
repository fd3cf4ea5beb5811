import fc from 'fast-check';
import { expect, it } from 'vitest';
import { VirtualClock } from '../../../src/drill/simulation/virtual-clock.js';

it('fires timers by time, then in the order set, and never a cancelled one', () => {
  const plans = fc.array(fc.record({ delayMs: fc.nat(20), cancelled: fc.boolean() }), { size: 'medium' });
  const property = fc.property(plans, (plans) => {
    const clock = new VirtualClock();
    const fired = [];
    const timers = plans.map((plan) => clock.after(plan.delayMs, () => fired.push(plans.indexOf(plan))));
    for (const [index, { cancelled }] of plans.entries()) if (cancelled) clock.cancel(timers[index]);
    clock.runUntil(20);
    const expected = plans.filter(({ cancelled }) => !cancelled).sort((a, b) => a.delayMs - b.delayMs);
    expect(fired).toEqual(expected.map((plan) => plans.indexOf(plan)));
  });
  fc.assert(property, { seed: 1 });
});
