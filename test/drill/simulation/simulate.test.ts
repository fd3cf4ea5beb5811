import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { agentSettingsOf } from '../../../src/agent/config/parse.js';
import { defaultSettings } from '../../../src/agent/config/settings.js';
import { simulate } from '../../../src/drill/simulation/simulate.js';
import { parseTopology } from '../../../src/drill/simulation/topology.js';
import { variantsOf } from '../../../src/drill/simulation/variants.js';

const EXAMPLES = 'examples/simulations';
const example = (name) => parseTopology(readFileSync(`${EXAMPLES}/${name}.yaml`, 'utf8'), name);
const PROTECT = { name: 'protect', agent: defaultSettings('protect') };

function resultsOf(topology) {
  return variantsOf(topology).map((variant) => {
    const result = simulate(topology, variant, 1);
    return { ...result.phases.fault, recoveryMs: result.recoveryMs, peak: result.faults[0].peakPerSecond };
  });
}

it('gives one result for one seed, and another for another', () => {
  const run = (seed) => simulate({ ...example('cache-flush'), duration: 12_000 }, PROTECT, seed);
  expect(run(7)).toEqual(run(7));
  expect(run(7)).not.toEqual(run(8));
});

describe('each example bears out its lesson', () => {
  const lessons = {
    'three-tiers': ([today, protect]) => {
      expect(today.load).toBeCloseTo(64, 0);
      expect(protect.load).toBeLessThan(0.6);
    },
    herd: ([none, ...jittered]) => {
      expect(none.success).toBeLessThan(0.5);
      for (const each of jittered) {
        expect(each.success).toBeGreaterThan(0.99);
        expect(each.peak).toBeLessThan(none.peak * 1.05);
      }
    },
    metastable: ([today, protect]) => {
      expect(today.recoveryMs).toBeNull();
      expect(protect.recoveryMs).toBeLessThan(4500);
    },
    'rolling-deployment': ([classic, grace, ours]) => {
      expect(Math.min(grace.success, ours.success)).toBeGreaterThan(classic.success + 0.1);
    },
    'cache-flush': ([today, protect]) => {
      expect(today.recoveryMs).toBeNull();
      expect(protect.recoveryMs).toBeLessThan(10_000);
    },
    autoscaling: ([two, twenty]) => {
      expect(twenty.load).toBeGreaterThan(two.load * 2);
      expect([two.recoveryMs === null, twenty.recoveryMs === null]).toEqual([false, true]);
    },
    'budget-per-client': ([each, shared, adaptive]) => {
      expect(each.load).toBeGreaterThan(3.9);
      expect(Math.max(shared.load, adaptive.load)).toBeLessThan(1.5);
    },
    'small-instances': ([none, protect]) => {
      expect(none.load).toBeGreaterThan(3.9);
      expect(protect.load).toBeLessThan(2);
    },
  };
  it.each(readdirSync(EXAMPLES).map((file) => file.replace('.yaml', '')))('%s', (name) =>
    lessons[name](resultsOf(example(name))),
  );
});

describe('the agent in the model', () => {
  const chain = (agent) =>
    parseTopology(
      `
duration: 1s
users: { to: a, perSecond: 1, timeout: 60s }
services:
  a: { calls: [{ to: b, attempts: 4 }] }
  b: { calls: [{ to: c, attempts: 4 }] }
  c: { calls: [{ to: d, attempts: 4 }] }
  d: { failures: 100%, address: "stock.internal:5432" }
variants: [{ name: one, agent: ${agent} }]`,
      'chain',
    );
  const attemptsOf = (agent) => {
    const topology = chain(agent);
    return (
      simulate(topology, { name: '', agent: agentSettingsOf(topology.variants[0].agent, 'protect') }, 1)
        .attempts - 1
    );
  };

  it('changes nothing under observe, and stops attempts multiplying under protect', () => {
    expect(attemptsOf('{ mode: observe }')).toBe(4 + 16 + 64);
    expect(attemptsOf('{ mode: protect }')).toBeLessThan(64);
  });

  it('retries for a caller that has left only while another request may be waiting for the call', () => {
    // A second user arrives soon after the first. With one worker it waits, and has no call of its own under way.
    const retriesWith = (workers) => {
      const file = `
duration: 200ms
users: { to: a, perSecond: 10, timeout: 900ms }
services:
  a: { workers: ${workers}, calls: [{ to: b, attempts: 2, timeout: 900ms, backoff: { base: 1ms } }] }
  b: { latency: 2s }`;
      return simulate(parseTopology(file, 'pair'), PROTECT, 1).attempts - 2 - workers;
    };
    expect([retriesWith(2), retriesWith(1)]).toEqual([0, 1]);
  });

  it("finds a dependency's settings by its address", () => {
    const withLimitFor = (match) =>
      attemptsOf(
        `{ mode: observe, dependencies: { stock: { match: "${match}", mode: protect, retry: { limit: 1 } } } }`,
      );
    expect([withLimitFor('*.internal'), withLimitFor('*.example')]).toEqual([4 + 16 + 16, 4 + 16 + 64]);
  });
});

it.each([
  [
    '  a: { calls: [{ to: bb }] }\n  b: {}',
    'my.yaml:4: services.a.calls.0.to: bb is not allowed. Did you mean "b"?',
  ],
  [
    '  a: { calls: [{ to: b }] }\n  b: { calls: [{ to: a }] }',
    'my.yaml:5: services.b.calls.0.to: leads back to b',
  ],
  ['  a: {}\nevents:\n  - { at: 1s, service: a }', 'my.yaml:6: events.0: changes nothing'],
  ['  a: {}\nvariants:\n  - name: x\n  - name: x', 'my.yaml:7: variants.1.name: is taken'],
  ['  a:\n    wokers: 3', 'my.yaml:5: services.a.wokers: unknown key. Did you mean "workers"?'],
])('names the key and line of a mistake in %j', (services, message) => {
  expect(() =>
    parseTopology(`duration: 5s\nusers: { to: a, perSecond: 1 }\nservices:\n${services}`, 'my.yaml'),
  ).toThrow(message);
});

it('takes a service with nothing under its name', () => {
  const text = 'duration: 1s\nusers: { to: db, perSecond: 5 }\nservices:\n  db:\n';
  expect(simulate(parseTopology(text, 'my.yaml'), PROTECT, 1).phases.fault.success).toBe(1);
});

it("spends a route's credit on its first 25 failures, and then sends one call in five", () => {
  const text = `
duration: 2s
users: { to: api, perSecond: 200 }
services: { api: { calls: [{ to: db }] }, db: {} }
events: [{ at: 1s, service: db, failures: 100% }]`;
  const { arrivals } = simulate(parseTopology(text, 'my.yaml'), PROTECT, 1).phases.fault;
  expect(arrivals).toBeGreaterThanOrEqual(25 + 175 / 5);
  expect(arrivals).toBeLessThan(70);
});

it('lets a first attempt run on after its user has left, as the agent does', () => {
  const text = `
duration: 10s
users: { to: api, perSecond: 1, timeout: 500ms }
services: { api: { workers: 1, calls: [{ to: db }] }, db: {} }
events: [{ at: 1s, for: 1s, service: db, latency: 1m }]`;
  expect(simulate(parseTopology(text, 'my.yaml'), PROTECT, 1).phases.recovery.success).toBe(0);
});
