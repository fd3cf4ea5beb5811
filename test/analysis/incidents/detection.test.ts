import { describe, expect, it } from 'vitest';
import { chainOf } from '../../support/scenario-spans.js';
import { CHAIN, FAULT, oneCritical, watch } from './watch.js';

const users = (perSecond, more = {}) => [{ at: 'gateway', perSecond, ...more }];
const fault = (more) => [{ at: 'db', ...FAULT, ...more }];
const hang = fault({ kind: 'hang' });
const everywhere = (settings) => Object.fromEntries(CHAIN.map((name) => [name, settings]));
/** The usual chain with these attempts on its hops. */
const attempts = (...counts) => chainOf(CHAIN).map((call, hop) => ({ ...call, attempts: counts[hop] }));
const optional = (from, more) => ({ from, to: 'ads', optional: true, attempts: 1, ...more });

describe('one critical alert within 10 s, and its resolution', () => {
  it.each([
    ['an outage', { users: users(5) }],
    ['an outage at one request a second', { users: users(1) }],
    ['a storm of timeouts', { faults: hang }],
    ['a callee that refuses connections', { faults: fault({ kind: 'dead' }) }],
    ['retries on the last hop only', { calls: attempts(1, 1, 4) }],
    ['retries on the first hop only', { calls: attempts(4, 1, 1) }],
    ['a single retry on one hop', { calls: attempts(1, 2, 1) }],
    ['one retrying hop that times out after its users have left', { calls: attempts(1, 1, 4), faults: hang }],
    [
      'a fan-out',
      { calls: [...chainOf(CHAIN.slice(0, 3)), { from: 'inventory', to: 'db', times: 5 }], users: users(2) },
    ],
    [
      'traffic that stops',
      { users: users(2, { untilMs: FAULT.untilMs }), faults: fault({ untilMs: 99_000 }) },
    ],
    ['flaky traffic before and after', { faults: [...fault({}), { at: 'db', share: 0.05 }] }],
    [
      'clocks that disagree',
      { services: { gateway: { skewMs: 20_000 }, inventory: { skewMs: -45_000 }, db: { skewMs: 3000 } } },
    ],
    ['clocks that are two hours behind', { services: everywhere({ skewMs: -7_200_000 }) }],
    ['an entry that is not traced', { services: { gateway: { untraced: true } } }],
    ['users who retry as well', { users: users(2, { attempts: 3 }), calls: attempts(1, 2, 4) }],
    [
      'one route among 95% healthy traffic',
      { users: [...users(19), ...users(1, { route: '/report' })], faults: fault({ route: '/report' }) },
    ],
    [
      'an optional dependency that always fails',
      { calls: [optional('orders'), ...chainOf(CHAIN)], faults: [...fault({}), { at: 'ads' }] },
    ],
    [
      'the same, failing from the moment that we begin to watch',
      {
        calls: [optional('orders'), ...chainOf(CHAIN)],
        faults: [...fault({}), { at: 'ads' }],
        joinAtMs: 7000,
      },
    ],
    ['a backlog that arrives at once', { backlogUntilMs: 12_000 }],
  ])('%s', (_, scenario) => {
    const { alerts, changes } = watch({ durationMs: 40_000, ...scenario });
    expect(alerts).toEqual(oneCritical('db'));
    expect(changes[0].atMs - FAULT.fromMs).toBeLessThanOrEqual(10_000);
  });

  it.each([1, 2, 3, 4])('comes within 3 s on a busy chain, before any user has given up (%i)', (seed) => {
    const { changes } = watch({ users: users(20), durationMs: FAULT.fromMs + 3000, seed });
    expect(changes).toMatchObject([{ incident: { severity: 'critical', rootCause: 'db' } }]);
  });

  it('resolves about 10 s after the fault ends', () => {
    expect(watch({}).changes[1].atMs - FAULT.untilMs).toBeLessThanOrEqual(10_000);
  });

  it.each([1, 2, 3])(
    'holds with the default export delay of 5 s, whichever service reports first (%i)',
    (seed) => {
      const scenario = {
        services: everywhere({ exportMs: 5000 }),
        users: users(2),
        durationMs: 55_000,
        seed,
      };
      expect(watch({ ...scenario, calls: attempts(4, 1, 2) }).alerts).toEqual(oneCritical('db'));
    },
  );

  it.each([1, 2, 3])('does not flap at sparse, random traffic (%i)', (seed) => {
    const scenario = {
      users: users(0.4, { random: true }),
      faults: fault({ untilMs: 90_000 }),
      durationMs: 160_000,
    };
    expect(watch({ ...scenario, calls: attempts(1, 1, 4), seed }).alerts).toEqual(oneCritical('db'));
  });
});

describe('the root cause', () => {
  it('goes by its address when it is not traced', () => {
    expect(watch({ services: { db: { untraced: true } } }).alerts).toEqual(oneCritical('db.test:80'));
  });

  it.each([8500, 9500])('is not the address of a service whose caller first reports at %i ms', (firstMs) => {
    // The caller's first export has its failing calls ahead of the good ones, which tell who answers there.
    const dueMs = ({ span, atMs }) =>
      span.resource.service === 'gateway'
        ? Math.max(atMs, firstMs)
        : atMs < FAULT.fromMs
          ? atMs
          : Math.max(atMs, 11_000);
    const keep = (exports) =>
      exports
        .map((each) => ({ ...each, atMs: dueMs(each) }))
        .sort((a, b) => a.atMs - b.atMs || b.span.startMs - a.span.startMs);
    const { alerts } = watch({ calls: attempts(4, 1, 1), users: users(4), keep });
    expect(alerts).toEqual(oneCritical('db'));
  });

  it.each([1, 2, 3])(
    'keeps its caller, though that exports every 5 s and the callee more often (%i)',
    (seed) => {
      const firstHops = new Set();
      // As with urllib3, one client span covers all the attempts. Until it arrives, they seem to come from outside.
      const keep = (exports) => {
        const clients = exports
          .filter(({ span }) => span.kind === 'client')
          .sort((a, b) => a.span.startMs - b.span.startMs);
        const last = new Map(clients.map(({ span }) => [span.trace2, span]));
        for (const { span } of exports) {
          const client = last.get(span.trace2);
          if (span.resource.service === 'db' && client) span.parentLow = client.idLow;
          if (span.kind === 'client') client.startMs = Math.min(client.startMs, span.startMs);
        }
        return exports.filter(({ span }) => span.kind !== 'client' || span === last.get(span.trace2));
      };
      watch({
        calls: chainOf(['gateway', 'db']),
        services: { gateway: { exportMs: 5000 } },
        faults: fault({ untilMs: 36_000 }),
        onLook: (incidents) => incidents.map(({ path }) => firstHops.add(path[0])),
        keep,
        seed,
      });
      expect([...firstHops]).toEqual(['gateway']);
    },
  );

  it.each(['error', 'dead', 'hang'])('is a service in the middle when that is what fails (%s)', (kind) => {
    const { alerts, changes } = watch({ faults: fault({ at: 'inventory', kind }) });
    expect(alerts).toEqual(oneCritical('inventory'));
    // A service that does not answer may be waiting for a callee, whose timeouts are given time to show.
    expect(changes[0].atMs - FAULT.fromMs).toBeLessThanOrEqual(kind === 'hang' ? 15_000 : 10_000);
  });

  it('is not an optional dependency further down', () => {
    const calls = [optional('inventory'), ...chainOf(CHAIN.slice(0, 3)), { from: 'inventory', to: 'db' }];
    const { alerts } = watch({ calls, faults: [...fault({ at: 'inventory', after: true }), { at: 'ads' }] });
    expect(alerts).toEqual(oneCritical('inventory'));
  });

  it('is the deepest callee when its timeouts are the last to be reported', () => {
    const calls = chainOf(CHAIN).map((call, hop) => ({
      ...call,
      attempts: 2,
      timeoutMs: [500, 2000, 4000][hop],
    }));
    expect(watch({ calls, faults: hang, durationMs: 45_000 }).alerts).toEqual(oneCritical('db'));
  });

  it('is found while the users’ requests have yet to end', () => {
    const calls = chainOf(CHAIN).map((call, hop) => ({
      ...call,
      attempts: [1, 1, 5][hop],
      timeoutMs: [60_000, 60_000, 2500][hop],
    }));
    const { alerts, changes } = watch({ calls, users: users(4, { patienceMs: 60_000 }), faults: hang });
    expect(alerts).toEqual(oneCritical('db'));
    expect(changes[0].atMs - FAULT.fromMs).toBeLessThanOrEqual(10_000);
  });

  it('stays fixed, with a note, when spans from further down come too late', () => {
    const calls = chainOf(CHAIN).map((call, hop) => ({
      ...call,
      attempts: [4, 1, 1][hop],
      timeoutMs: [500, 500, 18_000][hop],
    }));
    const { alerts, incidents } = watch({
      calls,
      faults: fault({ kind: 'hang', untilMs: 26_000 }),
      durationMs: 62_000,
    });
    expect(alerts).toEqual(oneCritical('inventory'));
    expect(incidents[0].notes).toEqual([expect.stringContaining('Later spans show db')]);
  });

  it('is found in a chain of six', () => {
    const names = ['edge', 'a', 'b', 'c', 'd', 'store'];
    const scenario = { users: users(2, { at: 'edge' }), faults: fault({ at: 'store' }) };
    expect(watch({ ...scenario, calls: chainOf(names, { attempts: 2 }) }).alerts).toEqual(
      oneCritical('store'),
    );
  });

  it('differs for two unrelated outages behind one entry', () => {
    const { alerts } = watch({
      calls: [
        ...chainOf(['gateway', 'orders', 'db'], { route: '/' }),
        ...chainOf(['gateway', 'orders', 'payments'], { route: '/pay' }),
      ],
      users: [...users(3), ...users(3, { route: '/pay' })],
      faults: [...fault({}), ...fault({ at: 'payments', fromMs: 9000 })],
    });
    expect(alerts.toSorted()).toEqual([...oneCritical('db'), ...oneCritical('payments')].sort());
  });
});

describe('no alert', () => {
  it.each([
    ['healthy traffic that doubles', { users: [...users(10), ...users(10, { fromMs: 6000 })], faults: [] }],
    ['a flaky callee', { users: users(20), faults: fault({ share: 0.05, untilMs: 36_000 }) }],
    ['an outage with no retries', { users: users(10, { random: true }), calls: attempts(1, 1, 1) }],
    ['a blip', { faults: fault({ untilMs: 6900 }), users: users(10) }],
    [
      'an optional dependency that always fails',
      { calls: [optional('orders'), ...chainOf(CHAIN)], faults: [{ at: 'ads' }] },
    ],
    [
      'an ignored edge',
      { calls: attempts(1, 1, 4), thresholds: { ignore: [{ caller: 'INV*', callee: '*b' }] } },
    ],
    [
      'amplification below a raised threshold',
      { calls: attempts(1, 1, 4), thresholds: { amplification: 6 } },
    ],
    [
      'one 64× request a minute',
      {
        users: [...users(2), ...users(1 / 60, { route: '/x' })],
        faults: [{ at: 'db', route: '/x' }],
        durationMs: 150_000,
      },
    ],
    [
      'the same, alone and timing out',
      { users: users(1 / 60), faults: [{ at: 'db', kind: 'hang' }], durationMs: 150_000 },
    ],
    [
      'many quiet, flaky routes',
      {
        users: Array.from({ length: 30 }, (_, route) =>
          users(0.3, { route: `/r${route}`, random: true }),
        ).flat(),
        faults: [{ at: 'db', share: 0.08 }],
        durationMs: 90_000,
      },
    ],
  ])('%s', (_, scenario) => {
    expect(watch(scenario).incidents.map(({ summary }) => summary)).toEqual([]);
  });
});

it('suspects no storm of random arrivals whose usual rate was measured only briefly', () => {
  const scenario = {
    users: users(5, { random: true }),
    calls: [],
    faults: fault({ at: 'gateway', untilMs: 26_000 }),
  };
  for (const seed of [50, 79, 83, 85, 100]) expect(watch({ ...scenario, seed }).alerts).toEqual([]);
});

describe('a warning', () => {
  const warned = (rootCause) => [`opened warning ${rootCause}`, `resolved warning ${rootCause}`];

  it('is the most that a brownout gets', () => {
    const scenario = { users: users(20), faults: fault({ share: 0.4, untilMs: 26_000 }), durationMs: 40_000 };
    const { alerts, incidents } = watch(scenario);
    expect(alerts).toEqual(warned('db'));
    expect(incidents[0].userFailureShare).toBe(0);
  });

  it('becomes critical, in the same incident, when the brownout becomes an outage', () => {
    const faults = [...fault({ share: 0.5, untilMs: 26_000 }), ...fault({ fromMs: 26_000, untilMs: 32_000 })];
    const { alerts, incidents } = watch({ faults, users: users(4), durationMs: 45_000 });
    expect(alerts).toEqual(['opened warning db', 'escalated critical db', 'resolved critical db']);
    expect(incidents).toHaveLength(1);
  });

  it('stays one for a retried optional dependency, while an outage beside it is critical', () => {
    const { alerts } = watch({
      calls: [optional('orders', { attempts: 3, waitMs: 10 }), ...chainOf(CHAIN)],
      faults: [...fault({ fromMs: 16_000, untilMs: 24_000 }), { at: 'ads' }],
    });
    expect(alerts).toEqual(['opened warning ads', ...oneCritical('db')]);
  });

  it.each([
    ['gateway', 2],
    ['gateway', 4],
    ['db', 4],
  ])('suspects a storm when %s fails and untraced clients try %i times', (at, tries) => {
    const scenario = {
      users: users(10, { attempts: tries }),
      calls: attempts(1, 1, 1),
      faults: fault({ at }),
    };
    const { alerts, incidents } = watch(scenario);
    expect(alerts).toEqual(warned(at));
    expect(incidents[0]).toMatchObject({
      kind: 'suspected',
      summary: expect.stringContaining('untraced clients'),
    });
  });
});

it.each([1, 10])(
  'shows a storm under protect as contained, and warns once since users fail (%i a second)',
  (perSecond) => {
    const { alerts, incidents } = watch({
      calls: chainOf(CHAIN, { protect: true }),
      users: users(perSecond),
      durationMs: 60_000,
    });
    expect(alerts).toEqual(['opened warning db', 'resolved warning db']);
    expect(incidents).toMatchObject([{ kind: 'contained', rootCause: 'db', status: 'resolved' }]);
  },
);

it('pages once for a fault that comes and goes', () => {
  const faults = [0, 1, 2].flatMap((n) => fault({ fromMs: 6000 + n * 40_000, untilMs: 16_000 + n * 40_000 }));
  const thresholds = { resolveAfter: undefined };
  const { alerts } = watch({ faults, calls: attempts(1, 1, 4), durationMs: 170_000, thresholds });
  expect(alerts).toEqual(oneCritical('db'));
});
