import { expect, it, onTestFinished } from 'vitest';
import { Analysis } from '../../src/analysis/analysis.js';
import { CollectorClock } from '../../src/collector/clock.js';
import { SILENT } from '../../src/collector/log.js';
import { Watch } from '../../src/collector/watch.js';
import { decodeOtlpJson } from '../../src/traces/otlp/json.js';
import { exportOf, outage } from '../support/exports.js';

const PATIENT = { timeout: 20_000 };

function watching(analysis, evaluate, log = SILENT) {
  const watch = new Watch(analysis, { evaluate }, new CollectorClock(), log);
  onTestFinished(() => watch.stop());
  return watch;
}

it('reports a fault in detection for as long as it lasts, and goes on', async () => {
  let broken = true;
  const errors = [];
  const evaluate = () => {
    if (broken) throw new Error('a bug');
  };
  const watch = watching(new Analysis(), evaluate, {
    ...SILENT,
    error: (_, message) => errors.push(message),
  });
  await expect.poll(() => watch.working, PATIENT).toBe(false);
  broken = false;
  await expect.poll(() => watch.working, PATIENT).toBe(true);
  expect(errors).toEqual(['detection failed']);
});

it('tells incidents that counts are partial once spans are evicted', async () => {
  let partial = false;
  const watch = watching(new Analysis({ maxSpans: 10 }), (_, observation) => {
    partial = observation.partial;
  });
  watch.ingest(decodeOtlpJson(exportOf({ orders: outage(500) })).spans);
  await expect.poll(() => partial, PATIENT).toBe(true);
  expect(watch.losses()).toEqual(['evicting']);
});

it('goes on looking for storms while settling never catches up', async () => {
  let looks = 0;
  watching(Object.assign(new Analysis(), { advance: () => true }), () => looks++);
  await expect.poll(() => looks, PATIENT).toBeGreaterThan(0);
});
