import { expect, it } from 'vitest';
import { atAGlance, rankEdges, servicesOf } from '../../../src/ui/map/edges.js';

const edge = (caller, callee, recent = {}) => ({
  caller,
  callee,
  recent: {
    attemptsPerSecond: 5,
    extraAttemptsPerSecond: 0,
    failuresPerSecond: 0,
    amplification: 1,
    ...recent,
  },
});
const fleet = Array.from({ length: 200 }, (_, index) => edge('gateway', `api-${index}`));

it('ranks the storm from the users down, then other trouble, then the rest by name', () => {
  const hops = [edge('z', 'y'), edge('y', 'x')];
  const edges = [
    edge('b', 'c', { attemptsPerSecond: 900 }),
    edge('a', 'c', { attemptsPerSecond: 0, amplification: null }),
    edge('m', 'n', { extraAttemptsPerSecond: 5, amplification: null }),
    edge('k', 'n', { failuresPerSecond: 4 }),
    ...hops.toReversed(),
  ];
  expect(rankEdges(edges, [{ hops, edges: [] }]).map(({ caller, state }) => `${caller} ${state}`)).toEqual([
    'z storm',
    'y storm',
    'k troubled',
    'm troubled',
    'a idle',
    'b healthy',
  ]);
});

it('draws the whole storm and nothing healthy in a large system', () => {
  const hops = [edge('gateway', 'orders'), edge('orders', 'db')];
  const drawn = servicesOf(
    atAGlance(rankEdges([...fleet, ...hops, edge('far', 'away')], [{ hops, edges: hops }])),
  );
  expect(drawn).toEqual(['gateway', 'orders', 'db']);
});

it('puts api-2 before api-10', () => {
  expect(rankEdges(fleet.toReversed(), []).slice(0, 11)).toMatchObject(fleet.slice(0, 11));
});
