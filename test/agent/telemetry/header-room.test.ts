import fc from 'fast-check';
import { expect, it } from 'vitest';
import { sizeOfHeaders, withinHeaderLimits } from '../../../src/agent/telemetry/header-room.js';

const traceparent = `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`;

it('adds everything to a request of ordinary size', () => {
  const added = { traceparent, tracestate: 'ot=th:8', baggage: 'tenant=acme' };
  for (const bytes of [0, 900, 2500, 5000]) expect(withinHeaderLimits(added, bytes)).toEqual(added);
});

it('gives up baggage before the trace state, and that before the trace', () => {
  const [baggage, tracestate] = [`k=${'v'.repeat(6000)}`, `k=${'v'.repeat(250)}`];
  const kept = (bytes) => Object.keys(withinHeaderLimits({ traceparent, baggage, tracestate }, bytes) ?? {});
  expect([2600, 7600, 8100].map(kept)).toEqual([['traceparent', 'tracestate'], ['traceparent'], []]);
});

it('never carries a request past a limit that it would have met', () => {
  const limits = fc.constantFrom(4096, 8190, 8192, 16_384, 32_768, 61_440, 65_536);
  const property = fc.property(
    limits,
    fc.nat(9000),
    fc.nat(8192),
    fc.nat(300),
    (limit, room, size, unseen) => {
      const bytes = Math.max(0, limit - unseen - room);
      const added = withinHeaderLimits({ traceparent, baggage: 'v'.repeat(size) }, bytes) ?? {};
      expect(bytes + unseen + sizeOfHeaders(Object.entries(added))).toBeLessThanOrEqual(limit);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
