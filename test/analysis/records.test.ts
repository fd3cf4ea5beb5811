import fc from 'fast-check';
import { expect, test } from 'vitest';
import { NONE, Records } from '../../src/analysis/buffer/records.js';

test('no record is handed out twice, and what is written in one stays', () => {
  const steps = fc.array(fc.tuple(fc.nat(3000), fc.integer({ min: 1, max: 7 })), { maxLength: 12 });
  fc.assert(
    fc.property(steps, (rounds) => {
      const records = new Records(2);
      let held = [];
      for (const [count, stride] of rounds) {
        for (let i = 0; i < count; i++) {
          const record = records.allocate();
          records.setInt(record, 0, -record);
          held.push(record);
        }
        expect(new Set([NONE, ...held]).size).toBe(records.used + 1);
        for (const record of held.filter((_, i) => i % stride === 0)) records.free(record);
        held = held.filter((_, i) => i % stride !== 0);
        expect(held.filter((record) => records.int(record, 0) !== -record)).toEqual([]);
      }
    }),
    { seed: 1, numRuns: 30 },
  );
});

test('records are reused in the order of their addresses, however they were freed', () => {
  const records = new Records(2);
  const allocateAll = () => Array.from({ length: 10_000 }, () => records.allocate());
  const first = allocateAll();
  for (const i of first.keys()) records.free(first[(i * 7919) % first.length]);
  expect(allocateAll()).toEqual(first);
});

test('memory stays within a few percent of the most that is held', () => {
  const records = new Records(2);
  const held = Array.from({ length: 200_000 }, () => records.allocate());
  for (let i = 0; i < 1_000_000; i++) {
    const at = (i * 7919) % held.length;
    records.free(held[at]);
    held[at] = records.allocate();
  }
  expect(records.bytes).toBeLessThan(1.06 * held.length * 8);
});
