import { describe, expect, it } from 'vitest';
import { parseMatch } from '../../../src/agent/config/match.js';
import { checkOrders, checkOutages } from '../../../src/agent/control/check.js';
import { Leases } from '../../../src/agent/control/leases.js';
import { dependenciesNamed } from '../../../src/agent/control/names.js';

const at = (monotonicMs, wallMs = monotonicMs) => ({ monotonicMs, wallMs });
const order = (more = {}) => ({
  id: 'a',
  action: 'stop-retries',
  dependencies: ['db'],
  remainingMs: 1000,
  ...more,
});
const overridesOf = (leases, now) => Object.fromEntries(leases.overrides((name) => [name], now));

describe('checking', () => {
  it.each([
    [{ action: 'off' }, 'its action'],
    [{ action: 'constructor' }, 'its action'],
    [{ action: ['protect'] }, 'its action'],
    [{ action: 'protect', retry: { attempts: 9 } }, 'unknown field'],
    [{ remainingMs: 86_400_001 }, 'does not lapse'],
    [{ remainingMs: undefined }, 'does not lapse'],
    [{ remainingMs: '5' }, 'does not lapse'],
    [{ dependencies: 'db' }, 'not a list'],
    [{ dependencies: Array(20_000).fill('x') }, 'over 20000'],
    [{ id: '\u001b[2J' }, 'Rejected an order'],
  ])('rejects bad order %#, and keeps the one beside it', (bad, why) => {
    const good = order({ id: 'good' });
    const checked = checkOrders(JSON.stringify({ orders: [good, order(bad)] }));
    expect(checked).toEqual({ orders: [good], rejections: [expect.stringContaining(why)] });
  });

  it.each([
    '',
    'null',
    '[]',
    '{"orders":7}',
    '{"orders":[null]}',
    JSON.stringify({ orders: Array(101).fill(order()) }),
  ])('takes no order from unreadable document %#', (json) =>
    expect(checkOrders(json)).toEqual({ orders: [], rejections: [expect.any(String)] }),
  );

  it('cuts an outage to 5 s', () => {
    expect(checkOutages('{"dependencies":["db"],"remainingMs":1e12}').remainingMs).toBe(5000);
    expect(checkOutages('{"dependencies":["db"]}').dependencies).toEqual([]);
  });
});

describe('a lease', () => {
  it.each([
    ['both clocks', at(1000)],
    ['the monotonic clock, when the wall clock is set back', at(1000, -5e6)],
    ['the wall clock, when the machine was suspended', at(10, 1000)],
  ])('lapses by %s', (_, later) => {
    const leases = new Leases();
    leases.setOrders([order()], at(0));
    leases.setOutages({ dependencies: ['db'], remainingMs: 1000 }, at(0));
    expect(overridesOf(leases, at(999))).toEqual({ db: { stopRetries: true, downUntilMs: 1000 } });
    expect(overridesOf(leases, later)).toEqual({});
  });

  it('is neither extended nor revived by being offered again', () => {
    const leases = new Leases();
    for (const nowMs of [0, 600]) leases.setOrders([order()], at(nowMs));
    expect(leases.nextLapseMs(at(600))).toBe(400);
    leases.setOrders([order()], at(2000));
    expect(leases.inForce(at(2000))).toEqual([]);
  });

  it('on an outage tells of each success once, and when lifted ends a moment later', () => {
    const leases = new Leases(() => 0.5);
    leases.setOutages({ dependencies: ['db', 'cache'], remainingMs: 5000 }, at(100));
    const succeededAtMs = (name) => (name === 'db' ? 150 : 50);
    expect([200, 300].map((nowMs) => leases.takeRecovered(succeededAtMs, at(nowMs)))).toEqual([['db'], []]);
    leases.setOutages({ dependencies: ['cache'], remainingMs: 5000 }, at(400));
    expect(overridesOf(leases, at(400))).toEqual({ db: { downUntilMs: 550 }, cache: { downUntilMs: 5400 } });
  });

  it('gives way to a newer order, and returns when that one lapses', () => {
    const leases = new Leases();
    const newer = order({ id: 'c', action: 'observe', remainingMs: 100 });
    leases.setOrders([order(), order({ id: 'b', action: 'protect' }), newer], at(0));
    expect(overridesOf(leases, at(0))).toEqual({ db: { mode: 'observe', stopRetries: false } });
    expect(overridesOf(leases, at(100))).toEqual({ db: { mode: 'protect', stopRetries: true } });
  });
});

it("finds the file's names for an address, but not a wider one that its requests never reach", () => {
  const configured = Object.entries({
    everything: '*.internal',
    stock: 'stock.internal',
    reports: 'stock.internal/reports',
    v6: '[::1]:9',
  }).map(([name, match]) => ({ name, matches: [parseMatch(match)] }));
  const named = (name) => [...new Set(dependenciesNamed(name, configured))];
  expect(named('stock.internal:80')).toEqual(['stock.internal:80', 'reports', 'stock']);
  expect(named('pay.internal:80')).toEqual(['pay.internal:80', 'everything']);
  expect(named('[::1]:9')).toEqual(['[::1]:9', 'v6']);
  expect(named('pay.internal')).toEqual(['pay.internal']);
});
