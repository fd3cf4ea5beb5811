import { describe, expect, it } from 'vitest';
import { compare, summariesOf } from '../../../src/drill/simulation/comparison.js';
import { renderComparison } from '../../../src/drill/simulation/report.js';
import { parseTopology } from '../../../src/drill/simulation/topology.js';
import { variantsOf } from '../../../src/drill/simulation/variants.js';

function comparisonOf(rest, variants = '[{ name: today }]') {
  const topology = parseTopology(
    `
duration: 20s
users: { to: api, perSecond: 10 }
services:
  db: {}
  api: { calls: [{ to: mail, attempts: 2, backoff: { base: 0s } }, { to: stock }] }
  stock: { calls: [{ to: db, attempts: 5, backoff: { base: 0s } }] }
  mail: {}
variants: ${variants}
${rest}`,
    'my.yaml',
  );
  return compare(topology, variantsOf(topology), 1, 'my.yaml');
}

const DB_DOWN = '{ at: 2s, for: 3s, service: db, failures: 100% }';

describe("a simulation's report", () => {
  it('says what was simulated, in every variant', () => {
    const page = renderComparison(
      comparisonOf(
        `events: [${DB_DOWN}]`,
        '[{ name: big, events: [{ at: 3s, service: api, instances: 9 }] }]',
      ),
    );
    expect(page).toContain('Fault: db fails 100% of requests, from 2 s to 5 s');
    expect(page).toContain('api gets 10 users a second');
    expect(page).toContain('api runs 9 instances, from 3 s to the end');
  });

  it('carries the warnings about the configuration', () => {
    const page = renderComparison(comparisonOf('', '[{ name: new, agent: { dependencies: { dbb: {} } } }]'));
    expect(page).toMatch(/Warning.*dbb.*matches no service/);
  });

  it.each([
    [`events: [${DB_DOWN}]`, 'db'],
    ['events: [{ at: 2s, service: stock, latency: 1s }]', 'stock'],
    ['events: [{ at: 2s, service: stock, cacheHits: 0% }]', 'db'],
    [`events: [${DB_DOWN}]\nwatch: stock`, 'stock'],
    ['', 'db'],
  ])('with %j shows the load of %s, wherever it stands in the file', (rest, service) => {
    expect(renderComparison(comparisonOf(rest))).toContain(`<figcaption>Requests reaching ${service}<`);
  });

  it('scores and draws two faults apart, each at its own service', () => {
    const comparison = comparisonOf(
      `events: [{ at: 12s, for: 2s, service: mail, failures: 100% }, ${DB_DOWN}]`,
    );
    expect(
      summariesOf(comparison).map(({ title, rows }) => [title, ...rows[0].slice(1, 4), rows[0][5]]),
    ).toEqual([
      ['Fault 1: db fails 100% of requests, from 2 s to 5 s', '5×', '50', '0%', 'at once'],
      ['Fault 2: mail fails 100% of requests, from 12 s to 14 s', '2×', '20', '0%', 'at once'],
    ]);
    const { timeline, phases } = comparison.variants[0];
    expect(timeline.filter(({ phase }) => phase === 'fault').map(({ second }) => second)).toEqual([
      2, 3, 4, 12, 13,
    ]);
    expect(phases.fault.success).toBe(0);
  });

  it('claims no recovery from a fault that ends while another goes on', () => {
    const comparison = comparisonOf(
      `events: [${DB_DOWN}, { at: 4s, for: 4s, service: mail, failures: 100% }]`,
    );
    expect(summariesOf(comparison).map(({ header }) => header.includes('Recovery'))).toEqual([false, true]);
  });
});
