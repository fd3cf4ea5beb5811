import { expect, it } from 'vitest';
import { Fault } from '../../../src/analysis/incidents/fault.js';
import { isBeyondChance, isCauseSettled } from '../../../src/analysis/incidents/judge.js';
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

it('needs more proof from a service whose everyday failures give bad luck many chances', () => {
  const isProven = (baseline, hurt) => {
    const root = faultOf(baseline);
    Object.assign(root.log.failures.at(70).traces, { failing: hurt, repeating: hurt, hurt, weight: hurt });
    root.log.volume.add(70, 7, true);
    const background = { failing: 0.3, repeating: 0.05, hurt: 0.1 };
    const evidence = { group: { root }, background, first: 60, last: 94, seconds: 35, hurtTraces: hurt };
    return isBeyondChance(evidence, 'hurt');
  };
  const everyday = { failing: 108, repeating: 47, hurt: 45, ok: 578, seconds: 1360 };
  expect(isProven(everyday, 11)).toBe(false);
  expect(isProven(everyday, 15)).toBe(true);
  expect(isProven({ ok: 578, seconds: 1360 }, 6)).toBe(true);
});

it('takes no everyday errors for a fault when another storm stops letting successes through the sampler', () => {
  const fault = faultOf({ failing: 40, repeating: 27, hurt: 26, ok: 2000, seconds: 160 });
  const surprise = (hurt) =>
    fault.surprise('hurt', { failing: hurt + 10, repeating: hurt, hurt, ok: 54 }, 120, {
      failing: 0.15,
      repeating: 0.02,
      hurt: 0.02,
    });
  expect(surprise(18)).toBeLessThan(1);
  expect(surprise(180)).toBeGreaterThan(20);
});

it('gives the callees of a failing service their turn to report, though stray errors came before the fault', () => {
  const root = faultOf({ ok: 500, seconds: 60 });
  const volume = { total: () => ({ ok: 0 }) };
  root.log.callees = () => [{ volume }];
  root.log.failures.at(60).traces.failing = 2;
  root.log.failures.at(66).traces.failing = 40;
  const failures = { traces: { failing: 42, unsure: 40, unanswered: 0 }, roots: [] };
  const isSettledAt = (second) => isCauseSettled({ group: { root }, failures }, second * 1000);
  expect([isSettledAt(68), isSettledAt(73)]).toEqual([false, true]);
});
