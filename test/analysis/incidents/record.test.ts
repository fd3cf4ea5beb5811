import { describe, expect, it } from 'vitest';
import { chainOf, START_MS } from '../../support/scenario-spans.js';
import { CHAIN, FAULT, watch } from './watch.js';

const notesOf = (scenario) =>
  watch({ calls: chainOf(CHAIN, { attempts: 2 }), ...scenario }).incidents[0].notes;

describe('the incident of an outage', () => {
  const { changes, incidents } = watch({});

  it('has all that its alert needs as it opens', () => {
    expect(changes[0].incident).toMatchObject({
      path: CHAIN,
      summary: expect.stringMatching(
        /^db is failing and retries by inventory \(.* orders \(.* multiply its load at least [\d.]+×/,
      ),
      exampleTraceId: expect.stringMatching(/^[\da-f]{32}$/),
      cutFirst: { callee: expect.any(String) },
    });
  });

  it('does not take the retries that outlived it for retries that help', () => {
    const [incident] = watch({ thresholds: { resolveAfter: '20s' }, durationMs: 50_000 }).incidents;
    expect(incident.advice[0]).toMatch(/^Cut the retries of gateway → orders first/);
  });

  it('charts no second whose extra attempts still pass for first ones', () => {
    const [{ series }] = watch({ durationMs: 17_000 }).incidents;
    expect(Math.max(...series.map((point) => point.firstAttempts))).toBeLessThanOrEqual(4);
  });

  it('ends with each hop’s attempts, every edge, and the outermost hop as the one to cut', () => {
    const [incident] = incidents;
    expect(incident.hops.map((hop) => hop.maxAttempts)).toEqual([4, 4, 4]);
    expect(incident.edges).toHaveLength(3);
    expect(incident.cutFirst).toEqual({ caller: 'gateway', callee: 'orders' });
    expect(incident.amplification).toBeGreaterThan(50);
    expect(incident.amplification).toBeLessThanOrEqual(64);
    expect(incident.notes).toEqual([]);
  });

  it('charts the load from before the onset until after the recovery, and keeps a whole example', () => {
    const { series, exampleTrace, startedAtMs } = incidents[0];
    expect(Math.abs(startedAtMs - START_MS - FAULT.fromMs)).toBeLessThan(600);
    expect([series[1], series.at(-1)].map((point) => point.extraAttempts)).toEqual([0, 0]);
    expect(series.some((point) => point.extraAttempts > 100)).toBe(true);
    expect(exampleTrace.rows.some((row) => row.service === 'gateway' && row.parentId === null)).toBe(true);
    expect(exampleTrace.rows.some((row) => row.extra)).toBe(true);
  });
});

it('does not say that users are well while their requests have yet to end', () => {
  const calls = chainOf(CHAIN).map((call, hop) => ({ ...call, timeoutMs: [60_000, 60_000, 2500][hop] }));
  const users = [{ at: 'gateway', perSecond: 4, patienceMs: 60_000 }];
  const { changes } = watch({
    calls,
    users,
    faults: [{ at: 'db', kind: 'hang', ...FAULT }],
    durationMs: 17_000,
  });
  expect(changes[0].incident.summary).toContain('the effect on users is not known yet');
});

it('gives times by the collector’s clock when a service’s is wrong', () => {
  const [{ startedAtMs }] = watch({ services: { inventory: { skewMs: -50_000 } } }).incidents;
  expect(Math.abs(startedAtMs - START_MS - FAULT.fromMs)).toBeLessThanOrEqual(2000);
});

it('gives the share of all users, and of the route, when one route fails', () => {
  const [incident] = watch({
    users: [
      { at: 'gateway', perSecond: 19 },
      { at: 'gateway', perSecond: 1, route: '/report' },
    ],
    faults: [{ at: 'db', route: '/report', ...FAULT }],
  }).incidents;
  expect(incident.summary).toMatch(
    / [3-6][.\d]*% of user requests failed \((100|[789]\d[.\d]*)% of GET \/report at gateway\)/,
  );
});

describe('notes', () => {
  it('name a version that came just before the storm', () => {
    const services = { db: { resource: (atMs) => (atMs > 4000 ? { version: '2.0', instance: 'b' } : {}) } };
    expect(notesOf({ services })).toEqual([expect.stringMatching(/^db went from version 1.0 to 2.0/)]);
  });

  it('name callers that scaled up, and not one whose instance was replaced', () => {
    const services = {
      orders: {
        resource: (atMs, random) => (atMs > 71_000 ? { instance: 'abc'[Math.floor(random() * 3)] } : {}),
      },
      gateway: { resource: (atMs) => (atMs > 71_000 ? { instance: 'b' } : {}) },
    };
    const faults = [{ at: 'db', fromMs: 66_000, untilMs: 78_000 }];
    expect(notesOf({ services, faults, durationMs: 82_000 })).toEqual([
      expect.stringMatching(/^orders scaled up from 1 to 3 instances/),
    ]);
  });

  it('say that counts are partial', () => {
    expect(notesOf({ partial: true })).toEqual([expect.stringContaining('counts are partial')]);
  });

  it('show shedding as a defence, and name only the callers that ignore it', () => {
    const [{ incident }] = watch({
      calls: [
        { from: 'rude', to: 'db' },
        { from: 'polite', to: 'db', attempts: 1 },
      ],
      users: ['rude', 'polite'].map((at) => ({ at, perSecond: 10 })),
      faults: [{ at: 'db', kind: 'refuse', share: 0.8, ...FAULT }],
    }).changes;
    expect(incident.summary).toMatch(/^db is shedding load and retries by rude/);
    expect(incident.notes).toEqual([
      'db is defending itself by shedding load.',
      'Callers that retry what db refuses: rude.',
    ]);
  });
});

it('shows shedding that callers respect as contained', () => {
  const faults = [{ at: 'db', kind: 'refuse', share: 0.6, ...FAULT }];
  const { incidents } = watch({ calls: chainOf(CHAIN, { attempts: 1 }), faults });
  expect(incidents).toMatchObject([{ kind: 'contained', rootCause: 'db' }]);
});

describe('after a restart', () => {
  const scenario = {
    calls: chainOf(CHAIN, { attempts: 2 }),
    faults: [{ at: 'db', kind: 'dead', ...FAULT, untilMs: 40_000 }],
  };
  const before = () => watch({ ...scenario, durationMs: 13_000 }).incidents;

  it('goes on with the same incident, though the dead callee is now known only by its address', () => {
    const unfinished = before();
    const [{ id }] = unfinished;
    const { changes } = watch({ ...scenario, unfinished, joinAtMs: 15_000, durationMs: 70_000 });
    expect(changes).toMatchObject([{ change: 'resolved', incident: { id, rootCause: 'db' } }]);
    expect(changes[0].atMs).toBeGreaterThan(40_000);
  });

  it('resolves an incident whose storm ended meanwhile', () => {
    expect(watch({ users: [], unfinished: before() }).alerts).toEqual(['resolved critical db']);
  });
});
