// What a real estate does to an alert: several callers, agents that step in, biased samples, and our own downtime.
import { describe, expect, it } from 'vitest';
import { reconcileHops } from '../../../src/analysis/incidents/describe/paths.js';
import { alertsOf } from '../../../src/collector/notify/alert.js';
import { notificationOf } from '../../../src/collector/notify/notifications.js';
import { chainOf, playScenario, START_MS } from '../../support/scenario-spans.js';
import { CHAIN, FAULT, oneCritical, watch } from './watch.js';

const ONE_HOP = [{ from: 'orders', to: 'db' }];
const atOrders = (perSecond, more = {}) => [{ at: 'orders', perSecond, ...more }];
const outage = (more = {}) => [{ at: 'db', ...FAULT, ...more }];

it('stays firing when protect is switched on, until the root cause recovers', () => {
  const { alerts, changes, updates, incidents } = watch({
    calls: [
      { ...ONE_HOP[0], route: '/' },
      { ...ONE_HOP[0], route: '/later', protect: true },
    ],
    users: [...atOrders(5, { untilMs: 14_000 }), ...atOrders(5, { route: '/later', fromMs: 14_000 })],
    faults: outage({ untilMs: 45_000 }),
    durationMs: 60_000,
  });
  expect(alerts).toEqual(oneCritical('db'));
  expect(changes[1].atMs).toBeGreaterThan(45_000);
  expect(updates.at(-1).incident).toMatchObject({ severity: 'critical', kind: 'contained' });
  expect(incidents[0].timeline.map(({ kind }) => kind)).toEqual([
    'began',
    'detected',
    'protect',
    'stopped',
    'resolved',
  ]);
});

it('advises on the retries that caused the storm, also after an order has stopped them', () => {
  const kinds = new Set();
  const [incident] = watch({
    calls: [
      { ...ONE_HOP[0], route: '/' },
      { ...ONE_HOP[0], route: '/ordered', protect: true },
    ],
    users: [...atOrders(5, { untilMs: 14_000 }), ...atOrders(20, { route: '/ordered', fromMs: 14_000 })],
    faults: outage({ untilMs: 35_000 }),
    durationMs: 50_000,
    onLook: (firing, atMs) =>
      firing.map(({ kind }) => kinds.add(`${atMs < 16_000 ? 'before' : 'after'} ${kind}`)),
  }).incidents;
  expect([...kinds]).toEqual(['before storm', 'after storm', 'after contained']);
  expect(incident).toMatchObject({ status: 'resolved', kind: 'storm', cutFirst: { caller: 'orders' } });
  expect(incident.advice.join()).toMatch(/^Cut the retries of orders → db/);
  expect(incident.advice.join()).not.toMatch(/so far|Leave the retry limits/);
});

it.each([1, 2, 3])('never lowers a peak, and cuts the caller that it names first (%i)', (seed) => {
  const peaks = [];
  const [incident] = watch({
    calls: [
      { from: 'busy', to: 'db', attempts: 2 },
      { from: 'eager', to: 'db', attempts: 6, waitMs: 20 },
    ],
    users: [
      { at: 'busy', perSecond: 12, random: true },
      { at: 'eager', perSecond: 4, random: true },
    ],
    faults: outage({ untilMs: 30_000 }),
    durationMs: 45_000,
    seed,
    onLook: (firing) => peaks.push(...firing.map((each) => [each.amplification, each.userFailureShare])),
  }).incidents;
  for (const figure of [0, 1]) {
    const values = peaks.map((each) => each[figure]);
    expect(values).toEqual(values.toSorted((a, b) => a - b));
  }
  expect(incident.summary).toMatch(/; 100% of user requests failed\.$/);
  expect(incident.cutFirst.caller).toBe(incident.callers[0].caller);
});

it('dates a storm from its own start, though stray errors came shortly before', () => {
  const faults = [
    ...outage({ fromMs: 30_000, untilMs: 30_700 }),
    ...outage({ fromMs: 55_000, untilMs: 65_000 }),
  ];
  const [{ startedAtMs }] = watch({
    calls: ONE_HOP,
    users: atOrders(10),
    faults,
    durationMs: 66_000,
  }).incidents;
  expect(Math.abs(startedAtMs - START_MS - 55_000)).toBeLessThan(1000);
});

it.each([
  ['traffic stops', { users: atOrders(5, { untilMs: FAULT.untilMs }) }],
  ['spans are being dropped', { partial: true }],
  [
    'calls still fail now and then',
    { faults: [...outage(), { at: 'db', share: 0.05, fromMs: FAULT.untilMs }] },
  ],
])('resolves within a minute of the last failure where %s', (_, scenario) => {
  const defaults = {
    calls: ONE_HOP,
    users: atOrders(5),
    thresholds: { resolveAfter: undefined },
    durationMs: 120_000,
  };
  const [{ resolvedAtMs, lastFailureAtMs }] = watch({ ...defaults, ...scenario }).incidents;
  expect(resolvedAtMs - lastFailureAtMs).toBeGreaterThan(35_000);
  expect(resolvedAtMs - lastFailureAtMs).toBeLessThan(60_000);
});

it('pages for a caller that storms beside one that protect holds back', () => {
  const { alerts, incidents } = watch({
    calls: [
      { from: 'billing', to: 'db' },
      { from: 'orders', to: 'db', protect: true },
    ],
    users: [{ at: 'billing', perSecond: 2 }, ...atOrders(10)],
  });
  expect(alerts).toEqual(oneCritical('db'));
  expect(incidents[0].kind).toBe('storm');
});

it('tells nobody of a pause that protect rides out', () => {
  const hold = (exports) =>
    exports.map(({ span, atMs }) => ({
      atMs,
      span: span.markedAttempt ? span : { ...span, heldMs: span.result === 'ok' ? 0 : 1 },
    }));
  const calls = [{ ...ONE_HOP[0], protect: true, waitMs: 2000 }];
  expect(watch({ calls, users: atOrders(4), faults: outage({ untilMs: 9000 }), keep: hold }).alerts).toEqual(
    [],
  );
});

it('names every caller that amplifies, largest first, each with its own figure', () => {
  const { incidents } = watch({
    calls: [
      { from: 'storefront', to: 'db', attempts: 3 },
      { from: 'billing', to: 'db', attempts: 5 },
    ],
    users: [
      { at: 'storefront', perSecond: 3 },
      { at: 'billing', perSecond: 2 },
    ],
    faults: outage({ untilMs: 99_000 }),
    durationMs: 26_000,
  });
  expect(incidents[0].summary).toBe(
    'db is failing and retries by billing (5×, up to 5 attempts) and storefront (3×, up to 3 attempts) multiply its load 3.8×; 100% of user requests fail.',
  );
});

it('carries on with one incident through a stall of its own, and believes no impossible peak', () => {
  const stall = { fromMs: 14_000, untilMs: 26_000 };
  const calls = chainOf(CHAIN.slice(1));
  const scenario = { calls, users: atOrders(3), faults: outage({ untilMs: 34_000 }), durationMs: 50_000 };
  const { alerts, incidents } = watch({ ...scenario, stall });
  expect(alerts).toEqual(oneCritical('db'));
  expect(incidents[0].amplification).toBeLessThanOrEqual(16);
  expect(incidents[0].gaps).toMatchObject([{ toMs: START_MS + stall.untilMs, reason: 'collector-down' }]);
});

it('keeps namesakes in two namespaces apart', () => {
  const inNamespace = (namespace, faults, seed) => {
    const services = Object.fromEntries(
      ['orders', 'db'].map((name) => [name, { resource: () => ({ namespace }) }]),
    );
    return playScenario({ calls: ONE_HOP, users: atOrders(4), faults, services, durationMs: 36_000, seed });
  };
  const both = [...inNamespace('shop', outage(), 1), ...inNamespace('billing', [], 2)];
  const { alerts } = watch({ users: [], keep: () => both.sort((a, b) => a.atMs - b.atMs) });
  expect(alerts).toEqual(oneCritical('shop/db'));
});

it('says how long the storm lasted, and not how long it waited to be sure', () => {
  const [incident] = watch({
    calls: ONE_HOP,
    users: atOrders(5),
    thresholds: { resolveAfter: '15s' },
  }).incidents;
  const [{ annotations }] = alertsOf(notificationOf('resolved', incident, incident.resolvedAtMs), '');
  expect(annotations.duration).toMatch(/^1[12](\.\d)? s$/);
  expect(annotations.summary).toContain(`db has recovered, after failing for ${annotations.duration}.`);
});

it('waits longer to resolve where failing traces were far apart, but at most twice as long', () => {
  const waitAt = (perSecond) => {
    const [{ resolvedAtMs, lastFailureAtMs }] = watch({
      calls: ONE_HOP,
      users: [...atOrders(perSecond), ...atOrders(2, { fromMs: 100_000 })],
      faults: outage({ fromMs: 60_000, untilMs: 100_000 }),
      thresholds: { resolveAfter: '15s' },
      durationMs: 140_000,
    }).incidents;
    return (resolvedAtMs - lastFailureAtMs) / 1000;
  };
  expect(waitAt(2)).toBeLessThan(18);
  expect(waitAt(0.25)).toBeGreaterThan(25);
  expect(waitAt(0.25)).toBeLessThan(33);
});

it('does not advise cutting retries that are saving users', () => {
  const faults = outage({ share: 0.45, untilMs: 99_000 });
  const [incident] = watch({ calls: ONE_HOP, users: atOrders(20), faults, durationMs: 24_000 }).incidents;
  expect(incident).toMatchObject({ severity: 'warning', cutFirst: null });
  expect(incident.advice).toContainEqual(expect.stringMatching(/^Leave the retries on: [56]\d/));
});

it('counts what protect would have denied once, at the root cause, and never lowers it', () => {
  let attempts = 0;
  const mark = (exports) =>
    exports.map(({ span, atMs }) => {
      if (span.kind !== 'client' || span.result === 'ok') return { span, atMs };
      if (span.peer.startsWith('db')) attempts++;
      return { atMs, span: { ...span, intervention: 'would-deny' } };
    });
  const calls = chainOf(CHAIN.slice(1), { attempts: 2 });
  const { changes, updates } = watch({ calls, users: atOrders(3), keep: mark });
  const counts = [changes[0], ...updates, changes[1]].map(({ incident }) => incident.wouldDeny);
  expect(counts).toEqual(counts.toSorted((a, b) => a - b));
  expect(counts.at(-1)).toBe(attempts);
});

it('pages when a dependency that callers did without becomes one that they need', () => {
  // The route is one, and its call turns from optional to required.
  const calls = (optional) => [{ ...ONE_HOP[0], optional }];
  const play = (optional, window, seed) =>
    playScenario({
      calls: calls(optional),
      users: atOrders(3, window),
      faults: outage({ untilMs: 45_000 }),
      durationMs: 60_000,
      seed,
    });
  const both = [...play(true, { untilMs: 30_000 }, 1), ...play(false, { fromMs: 30_000 }, 2)];
  const { alerts } = watch({
    users: [],
    durationMs: 60_000,
    keep: () => both.sort((a, b) => a.atMs - b.atMs),
  });
  expect(alerts).toEqual(['opened warning db', 'escalated critical db', 'resolved critical db']);
});

it('pages for each of many storms that are under way when it begins to watch', () => {
  const shops = [1, 2, 3, 4, 5, 6, 7, 8];
  const { alerts } = watch({
    calls: shops.map((n) => ({ from: `shop-${n}`, to: `db-${n}`, attempts: 3 })),
    users: shops.map((n) => ({ at: `shop-${n}`, perSecond: 1 })),
    faults: shops.map((n) => ({ at: `db-${n}` })),
    durationMs: 15_000,
  });
  expect(alerts.toSorted()).toEqual(shops.map((n) => `opened critical db-${n}`));
});

describe('under a sampler that keeps errors and one healthy trace in fifty', () => {
  const keep = (exports) => {
    const failing = new Set(exports.flatMap(({ span }) => (span.result === 'ok' ? [] : [span.trace2])));
    return exports.filter(
      ({ span }) => failing.has(span.trace2) || Math.imul(span.trace2, 0x9e3779b1) >>> 0 < 2 ** 32 / 50,
    );
  };
  const users = atOrders(40, { random: true });

  it('takes no surge of a few requests in a hundred for an outage', () => {
    const faults = [
      { at: 'db', share: 0.03, fromMs: 0 },
      { at: 'db', share: 0.1, fromMs: 40_000 },
    ];
    expect(watch({ calls: ONE_HOP, users, faults, keep, durationMs: 70_000 }).alerts).toEqual([]);
  });

  it('pages for an outage, and resolves though errors go on being kept', () => {
    const faults = [{ at: 'db', share: 0.02, fromMs: 0 }, ...outage({ fromMs: 40_000, untilMs: 50_000 })];
    const { alerts } = watch({ calls: ONE_HOP, users, faults, keep, durationMs: 80_000 });
    expect(alerts).toEqual(oneCritical('db'));
  });

  it('pages for one bad instance that callers stick to', () => {
    const faults = [
      { at: 'db', share: 0.02, fromMs: 0 },
      ...outage({ route: '/stuck', fromMs: 40_000, untilMs: 70_000 }),
    ];
    const stuck = [...atOrders(7, { random: true }), ...atOrders(3, { random: true, route: '/stuck' })];
    // Both groups of users ask for the same route.
    const asOneRoute = (exports) =>
      keep(exports).map(({ span, atMs }) => ({ atMs, span: { ...span, operation: 'GET /' } }));
    const { alerts } = watch({ calls: ONE_HOP, users: stuck, faults, keep: asOneRoute, durationMs: 70_000 });
    expect(alerts.at(-1)).toMatch(/ critical db$/);
  });

  it('claims no more failing users than there are, though no error before the outage gave it away', () => {
    const [incident] = watch({
      calls: ONE_HOP,
      users: [...atOrders(20, { random: true }), ...atOrders(30, { random: true, route: '/other' })],
      faults: outage({ route: '/', fromMs: 40_000, untilMs: 60_000 }),
      keep,
      durationMs: 62_000,
    }).incidents;
    expect(incident.userFailureShareIsFloor).toBe(true);
    expect(incident.userFailureShare).toBeLessThan(0.55);
  });
});

it('gives the figures of the outage, not of the brownout before it, when it escalates', () => {
  const { changes } = watch({
    calls: ONE_HOP,
    users: atOrders(10),
    faults: [...outage({ fromMs: 30_000, untilMs: 40_000 }), ...outage({ share: 0.4, untilMs: 30_000 })],
    durationMs: 38_000,
  });
  const { incident } = changes.find(({ incident }) => incident.severity === 'critical');
  expect(incident.amplification).toBeGreaterThanOrEqual(0.8 * incident.callers[0].amplification);
  expect(incident).toMatchObject({ amplificationIsFloor: true, userFailureShareIsFloor: true });
});

it('gives no hop less load than the next one proves it to carry, unless others call there too', () => {
  const reconciled = (others) => {
    const hops = chainOf(CHAIN).map(({ from, to }, index) => ({
      caller: from,
      callee: to,
      maxAttempts: 4,
      amplification: [1.7, 2.7, 9][index],
    }));
    reconcileHops({ hops, edges: [...hops, ...others], amplification: 34 });
    return hops.map((hop) => hop.amplification);
  };
  expect(reconciled([])).toEqual([2.1, 8.5, 34]);
  expect(reconciled([{ caller: 'billing', callee: 'inventory' }])).toEqual([1.7, 2.7, 34]);
});

it('does not go on for a caller’s stray errors once the root cause has recovered', () => {
  const faults = [
    ...outage(),
    { at: 'orders', share: 0.2, ...FAULT },
    { at: 'orders', fromMs: 23_000, untilMs: 24_000 },
  ];
  const calls = [{ from: 'gateway', to: 'orders', attempts: 1 }, ...ONE_HOP];
  const [incident] = watch({ calls, users: [{ at: 'gateway', perSecond: 10 }], faults }).incidents;
  expect(incident.lastFailureAtMs - START_MS).toBeLessThan(FAULT.untilMs + 2000);
});

it('counts the users who fail only after a long backoff', () => {
  const [incident] = watch({
    calls: [{ from: 'orders', to: 'db', waitMs: 3000 }],
    users: atOrders(4, { patienceMs: 60_000 }),
    faults: outage({ untilMs: 40_000 }),
    durationMs: 50_000,
  }).incidents;
  expect(incident.userFailureShare).toBeGreaterThan(0.1);
});
