import { expect, it } from 'vitest';
import { Fault } from '../../../src/analysis/incidents/fault.js';
import { FailureLog } from '../../../src/analysis/recent/failure-log.js';

function faultOf(baseline) {
  const estate = new FailureLog(null);
  const fault = new Fault(estate.of({ name: 'db' }), estate, 0);
  fault.episode = {
    onsetSecond: 60,
    lastSignSecond: 100,
    baseline: { failing: 0, repeating: 0, hurt: 0, ...baseline },
  };
  return fault;
}

it('has recovered though its last few failures outnumber the sparse successes, but not while it still fails', () => {
  const fault = faultOf({ ok: 12, seconds: 60 });
  const fail = (second) =>
    Object.assign(fault.log.failures.at(second).traces, { failing: 3, repeating: 3, weight: 3 });
  fail(101);
  for (const second of [110, 115, 120, 125]) fault.log.volume.add(second, 1, true);
  expect(fault.hasRecovered(130)).toBe(true);
  fail(128);
  expect(fault.hasRecovered(130)).toBe(false);
});

it('takes a few seconds without failures for no proof of health where a sampler may keep errors', () => {
  const fault = faultOf({ ok: 4, seconds: 8 });
  const surprise = (counts, seconds, failing) =>
    fault.surprise('hurt', counts, seconds, { failing, repeating: 0, hurt: 0 });
  const steady = { failing: 10, repeating: 5, hurt: 8, ok: 10 };
  expect(surprise(steady, 30, 0.1)).toBeLessThan(5);
  expect(surprise(steady, 30, 0.001)).toBeGreaterThan(20);
  expect(surprise({ failing: 40, repeating: 40, hurt: 40, ok: 0 }, 4, 0.1)).toBeGreaterThan(20);
});
