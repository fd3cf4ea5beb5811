import { expect, it } from 'vitest';
import { draftTopology } from '../../../src/drill/simulation/draft.js';
import { parseTopology } from '../../../src/drill/simulation/topology.js';

const edge = (caller, callee, failureShare) => ({
  caller,
  callee,
  failureShare,
  callsPerSecond: 10,
  callsPerRequest: 1,
  latencyMs: { p50: 10, p99: 20 },
  maxAttempts: 1,
  timeoutMs: null,
  backoffMs: [],
  jitter: null,
});

function failuresOf(api, db) {
  const text = draftTopology(
    [edge('web', 'api', api), edge('api', 'db', db)],
    [{ path: ['web', 'api', 'db'] }],
  );
  const { services } = parseTopology(text, 'draft');
  return [services.api.failures, services.db.failures];
}

it('gives a service only the failures that its calls do not explain', () => {
  expect(failuresOf(0.2, 0.2)).toEqual([undefined, 0.2]);
  expect(failuresOf(0.4, 0.2)).toEqual([0.25, 0.2]);
});

it('starts healthy from traces that were taken in an outage', () => {
  expect(failuresOf(1, 1)).toEqual([undefined, undefined]);
});
