/** Which scenario runs under which client, and on how many seeds. */
import { withAgent } from '../../dist/drill/chain/chain.js';
import type { ChainOptions } from '../../test/support/chain.js';
import { failing, metastable, SCENARIOS, type Scenario } from '../lab/scenarios.mts';
import { STOCK } from '../overhead/measure.mts';

const peer = (file: string) => new URL(file, import.meta.url).href as `file:${string}`;

export const CLIENTS = {
  'no-retries': { client: 'no-retries' },
  loop: { client: 'loop' },
  cockatiel: { client: peer('cockatiel.mjs') },
  opossum: { client: peer('opossum.mjs') },
  // Stock OpenTelemetry in the agent's place, with the same OTEL_* settings.
  stock: {
    client: 'loop',
    env: (name) => ({ ...withAgent(name, 'off', undefined).env, NODE_OPTIONS: `--require "${STOCK}"` }),
  },
  observe: { client: 'loop', agent: 'observe' },
  protect: { client: 'loop', agent: 'protect' },
  'protect-no-middle': { client: 'loop', agent: { gateway: 'protect', inventory: 'protect', db: 'protect' } },
} satisfies Record<string, ChainOptions>;

export interface Case {
  name: string;
  scenario: Scenario;
  client: keyof typeof CLIENTS;
  seeds: number;
}

export const BAD_ROUTE = '/reports';

const cases = (name: string, scenario: Scenario, seeds: Partial<Record<Case['client'], number>>) =>
  Object.entries(seeds).map(([client, seeds]) => ({ name, scenario, client, seeds }) as Case);

/** The four scenarios under one change. A brownout also runs with no retries, which it must match. */
const varied = (suffix: string, vary: (scenario: Scenario, name: string) => Scenario, brownoutSeeds = 1) =>
  Object.entries(SCENARIOS).flatMap(([name, scenario]) =>
    cases(
      `${name}-${suffix}`,
      vary(scenario, name),
      name === 'brownout' ? { 'no-retries': brownoutSeeds, protect: brownoutSeeds } : { protect: 1 },
    ),
  );

const scaled = (scenario: Scenario, by: number) => ({
  ...scenario,
  usersPerSecond: scenario.usersPerSecond * by,
});

const oneBadRoute: Scenario = {
  ...SCENARIOS.brownout,
  routes: [
    { path: BAD_ROUTE, weight: 6 },
    { path: '/stock', weight: 3 },
    { path: '/prices', weight: 1 },
  ],
  fault: [...SCENARIOS.brownout.normal, { kind: 'status', status: 500, path: BAD_ROUTE }],
};

/** Forty routes with equal traffic, four of them under the bad path. */
const tenthOfRoutes: Scenario = {
  ...SCENARIOS.brownout,
  faultMs: 40_000,
  routes: Array.from({ length: 40 }, (_, index) => ({
    path: `${index < 4 ? BAD_ROUTE : '/stock'}/${'abcdefgh'[index % 8]}${'vwxyz'[index >> 3]}`,
    weight: 1,
  })),
  fault: oneBadRoute.fault,
};

export const CASES: Case[] = [
  ...Object.entries(SCENARIOS).flatMap(([name, scenario]) =>
    cases(name, scenario, { 'no-retries': 1, loop: 1, cockatiel: 1, opossum: 1, protect: 5 }),
  ),
  ...cases('outage', SCENARIOS.outage, { 'protect-no-middle': 3 }),
  ...cases('metastable', SCENARIOS.metastable, { 'protect-no-middle': 3 }),
  // Forty users make a noisy share, so this brownout takes three seeds.
  ...varied('tenth', (scenario) => scaled(scenario, 0.1), 3),
  // Five times the users would swamp one worker with no fault at all, so the db grows with them.
  ...varied('5x', (scenario, name) => (name === 'metastable' ? metastable(5) : scaled(scenario, 5))),
  ...varied('after-a-minute', (scenario) => ({ ...scenario, baselineMs: 60_000 })),
  ...cases('brownout-20', failing(0.2, 20, 20_000), { 'no-retries': 1, protect: 1 }),
  ...cases('brownout-70', failing(0.7, 20, 20_000), { 'no-retries': 3, loop: 3, protect: 3 }),
  ...cases('bad-route', oneBadRoute, { protect: 3 }),
  ...cases('tenth-of-routes', tenthOfRoutes, { loop: 1, protect: 3 }),
  ...cases('brownout-starved', SCENARIOS.brownout, { 'no-retries': 1, loop: 2, protect: 2 }),
  ...cases('brownout-70-starved', failing(0.7, 20, 20_000), {
    'no-retries': 1,
    loop: 2,
    stock: 2,
    observe: 2,
    protect: 2,
  }),
];
