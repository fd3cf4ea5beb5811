import { expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { parseAgentSettings } from '../../../src/agent/config/parse.js';
import { Evidence } from '../../../src/collector/history/evidence.js';
import { protectionOver } from '../../../src/collector/history/protection.js';
import { SILENT } from '../../../src/collector/log.js';
import { Store } from '../../../src/collector/store/store.js';
import { temporaryFolder } from '../notify/fixtures.js';

const START_MS = Date.UTC(2026, 0, 1);
const HOUR_MS = 3_600_000;
const PLAIN = {
  mode: 'observe',
  weight: 1,
  failed: false,
  intervention: 'none',
  reason: '',
  startMs: START_MS,
};
const TRY = {
  ...PLAIN,
  caller: 'orders',
  callee: 'db',
  peer: 'db:5432',
  configuredName: '',
  attempt: 1,
  heldMs: 0,
  afterWouldDeny: false,
};
const DENY = { intervention: 'would-deny', reason: 'budget-exhausted', attempt: 2 };
const HOLD = { ...DENY, intervention: 'would-hold' };

function open(folder = undefined) {
  const store = new Store(folder, SILENT);
  const evidence = new Evidence(store, START_MS);
  const times = (count, work) => Array.from({ length: count }, work);
  return {
    store,
    evidence,
    tries: (count, fields = {}) => times(count, () => evidence.addTry({ ...TRY, ...fields })),
    requests: (count, fields = {}) =>
      times(count, () => evidence.addRequest({ ...PLAIN, service: 'orders', ...fields })),
    rows(period = 'hour', nowMs = START_MS) {
      evidence.advance(nowMs);
      return protectionOver(period, evidence.records.values(), nowMs).rows;
    },
  };
}

it('lists a healthy dependency as safe once it has had enough calls, with a file that the agent accepts', () => {
  const { tries, rows } = open();
  tries(99);
  expect(rows()).toMatchObject([{ verdict: { kind: 'too-little-traffic' }, config: null }]);
  tries(1, { peer: '[::1]:5432' });
  const [{ verdict, config }] = rows();
  expect(verdict).toMatchObject({ kind: 'safe', text: expect.stringContaining('says nothing of an outage') });
  expect(parse(config)).toEqual({
    dependencies: { db: { match: ['[::1]:5432', 'db:5432'], mode: 'protect' } },
  });
  expect(() => parseAgentSettings(config, 'stormgauge.yaml', 'observe')).not.toThrow();
});

it.for(['10.0.0.1:80', 'true', 'a\nmode: off', '#x', '1e3'])(
  'keeps the name %j as text in the configuration',
  (callee) => {
    const { tries, rows } = open();
    tries(100, { callee });
    expect(parse(rows()[0].config)).toEqual({
      dependencies: { [callee]: { match: ['db:5432'], mode: 'protect' } },
    });
  },
);

it('counts a hold as costing nobody when the trouble ends within it', () => {
  const { tries, rows } = open();
  tries(100);
  tries(20, HOLD);
  tries(1, { ...DENY, failed: true, startMs: START_MS + 10_000 });
  expect(rows()).toMatchObject([{ wouldHold: 20, wouldDeny: 1, usersCost: 0, verdict: { kind: 'safe' } }]);
});

it('does not blame a denial for the holds that come just after it, as a dependency recovers', () => {
  const { tries, rows } = open();
  tries(1, { ...DENY, failed: true, startMs: START_MS + 100 });
  tries(20, { ...HOLD, startMs: START_MS + 150 });
  expect(rows()).toMatchObject([{ wouldDeny: 1, usersCost: 0 }]);
});

it.for(['before', 'after'])(
  'counts a hold as denied when the trouble outlasts it, if it settles %s that',
  (order) => {
    const { tries, rows } = open();
    const steps = [
      () => [tries(20, HOLD), tries(30, { ...HOLD, failed: true })],
      () => tries(2, { ...DENY, failed: true, startMs: START_MS + 4000 }),
    ];
    for (const step of order === 'before' ? steps : steps.reverse()) [step(), rows()];
    expect(rows()[0]).toMatchObject({
      wouldHold: 50,
      wouldDeny: 52,
      loadSaved: 52,
      usersCost: 20,
      reasons: [
        { action: 'hold', reason: 'budget-exhausted', count: 50, succeeded: 20 },
        { action: 'deny', count: 2, succeeded: 0 },
      ],
      verdict: { kind: 'costly', text: expect.stringContaining('larger budget') },
      config: expect.stringContaining('mode: observe'),
    });
  },
);

it('lets neither days of health nor a great outage hide one harmful hour', () => {
  const { tries, rows } = open();
  tries(10, { ...DENY, weight: 10 });
  rows();
  const laterMs = START_MS + 50 * HOUR_MS;
  tries(1, { weight: 1e7 });
  tries(1, { ...DENY, failed: true, weight: 1e6 });
  expect(rows('week', laterMs)).toMatchObject([{ usersCost: 100, verdict: { kind: 'costly' } }]);
  expect(rows('day', laterMs)).toMatchObject([{ usersCost: 0, verdict: { kind: 'safe' } }]);
  expect(rows('hour', laterMs + 2 * HOUR_MS)).toEqual([]);
});

it('shows a server that would refuse requests that it served', () => {
  const { requests, rows } = open();
  requests(46);
  requests(54, { intervention: 'would-refuse', reason: 'overloaded' });
  expect(rows()[0]).toMatchObject({
    dependency: null,
    wouldRefuse: 54,
    usersCost: 54,
    verdict: { kind: 'costly', text: expect.stringContaining('refused 54 of 100 requests (54%)') },
  });
});

it('keeps a costly dependency under observe when it advises protect for the whole service', () => {
  const { tries, requests, rows } = open();
  requests(100);
  tries(10, DENY);
  expect(parse(rows().find(({ dependency }) => dependency === null).config)).toEqual({
    mode: 'protect',
    dependencies: { db: { match: ['db:5432'], mode: 'observe' } },
  });
});

it('tells what protect did from what it would do', () => {
  const { tries, rows } = open();
  tries(5, { mode: 'protect', heldMs: 300 });
  tries(2, { mode: 'protect', heldMs: 5000, intervention: 'denied' });
  expect(rows()).toMatchObject([
    { attempts: 0, enforced: { attempts: 5, held: 7, denied: 2 }, verdict: { kind: 'protected' } },
  ]);
});

it('adds to what it had before a restart, and stays small for good', () => {
  const folder = temporaryFolder(onTestFinished);
  const first = open(folder);
  let nowMs = START_MS;
  for (; nowMs < START_MS + 10 * 24 * HOUR_MS; nowMs += 300_000) {
    first.tries(1, { weight: 30_000 });
    first.evidence.advance(nowMs, { saveAll: true });
  }
  const [{ calls }] = first.rows('week', nowMs);
  first.store.close();

  const { tries, rows, store, evidence } = open(folder);
  onTestFinished(() => store.close());
  tries(1);
  expect(rows('week', nowMs)[0].calls).toBe(calls + 1);
  expect(evidence.records.bytes).toBeLessThan(6000);
});
