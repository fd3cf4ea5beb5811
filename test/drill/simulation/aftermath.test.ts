import { expect, it } from 'vitest';
import { defaultSettings } from '../../../src/agent/config/settings.js';
import { median } from '../../../src/analysis/lists.js';
import { simulate } from '../../../src/drill/simulation/simulate.js';
import { parseTopology } from '../../../src/drill/simulation/topology.js';

const STALL = { latency: '3s' };
const OUTAGE = { failures: 1 };

/** The share of users served in the 20 s for which a dependency is back, but not as it was. */
function servedAfter(fault, aftermath, { hops, perSecond, latency = '5ms' }, agent) {
  const calling = (to) => ({ calls: [{ to, attempts: 4, timeout: '1s' }] });
  const names = [...['gateway', 'orders', 'inventory'].slice(0, hops), 'db'];
  const file = {
    duration: '30s',
    users: { to: 'gateway', perSecond, arrivals: 'random' },
    services: Object.fromEntries(
      names.map((name, i) => [name, i < hops ? calling(names[i + 1]) : { latency }]),
    ),
    events: [
      { at: '4s', for: '3s', service: 'db', ...fault },
      { at: '7s', for: '20s', service: 'db', ...aftermath },
    ],
  };
  return simulate(parseTopology(JSON.stringify(file), 'my.yaml'), { name: 'any', agent }, 1).faults[1]
    .success;
}

it.each([
  ['is slower after a stall', STALL, { latency: '400ms' }, { hops: 1, perSecond: 20 }],
  [
    'is slower after a stall, and busy',
    STALL,
    { latency: '500ms' },
    { hops: 1, perSecond: 200, latency: '100ms' },
  ],
  ['fails half its calls after a stall, far down', STALL, { failures: 0.5 }, { hops: 3, perSecond: 100 }],
  [
    'fails sooner than it succeeds after an outage',
    OUTAGE,
    { failures: 0.5 },
    { hops: 1, perSecond: 200, latency: '300ms' },
  ],
])('lets traffic back to a dependency that %s', (_name, ...scenario) => {
  const [bare, guarded] = [undefined, defaultSettings('protect')].map((agent) =>
    servedAfter(...scenario, agent),
  );
  expect(bare).toBeGreaterThan(0.9);
  expect(guarded).toBeGreaterThan(bare - 0.05);
});

it.each(['gateway', 'orders'])('ends an overload although %s has no agent and goes on retrying', (bare) => {
  const names = ['gateway', 'orders', 'inventory'];
  const calling = (to) => ({ calls: [{ to, attempts: 4, timeout: '1s' }] });
  const variant = {
    name: 'any',
    agent: defaultSettings('protect'),
    only: names.filter((name) => name !== bare),
  };
  const recoveriesMs = Array.from({ length: 30 }, (_, seed) => {
    const latencyMs = 140 + (seed % 10);
    const file = {
      duration: '40s',
      users: { to: 'gateway', perSecond: 5 },
      services: {
        ...Object.fromEntries(names.map((name, i) => [name, calling(names[i + 1] ?? 'db')])),
        db: { workers: 1, queue: 50, latency: `${latencyMs}ms` },
      },
      events: [{ at: `${6000 + 7 * seed}ms`, for: '4s', service: 'db', latency: `${5 * latencyMs}ms` }],
    };
    const { recoveryMs } = simulate(parseTopology(JSON.stringify(file), 'my.yaml'), variant, seed);
    return recoveryMs ?? Infinity;
  });
  expect(median(recoveriesMs), 'median').toBeLessThan(6000);
  expect(Math.max(...recoveriesMs), 'slowest').toBeLessThan(20_000);
});
