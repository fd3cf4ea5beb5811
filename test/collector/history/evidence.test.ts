import { expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { parseAgentSettings } from '../../../src/agent/config/parse.js';
import { ProtectionEvidence } from '../../../src/collector/history/evidence.js';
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
  isFirst: true,
};
const DENY = { intervention: 'would-deny', reason: 'budget-exhausted', attempt: 2, isFirst: false };
const HOLD = { ...DENY, intervention: 'would-hold' };

function open(folder = undefined) {
  const store = new Store(folder, SILENT);
  const evidence = new ProtectionEvidence(store, START_MS);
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

it('calls a dependency safe only once it has had enough calls and has been seen to fail, with a file that the agent accepts', () => {
  const { tries, rows } = open();
  tries(99);
  expect(rows()).toMatchObject([{ verdict: { kind: 'too-little-traffic' }, config: null }]);
  tries(1, { peer: '[::1]:5432' });
  expect(rows()).toMatchObject([{ verdict: { kind: 'untested' }, config: null }]);
  tries(10, { failed: true });
  const [{ verdict, config }] = rows();
  expect(verdict.kind).toBe('safe');
  expect(parse(config)).toEqual({
    dependencies: { db: { match: ['[::1]:5432', 'db:5432'], mode: 'protect' } },
  });
  expect(() => parseAgentSettings(config, 'stormgauge.yaml', 'observe')).not.toThrow();
});

it.for(['10.0.0.1:80', 'true', 'a\nmode: off', '#x', '1e3'])(
  'keeps the name %j as text in the configuration',
  (callee) => {
    const { tries, rows } = open();
    tries(100, { callee, failed: true });
    expect(parse(rows()[0].config)).toEqual({
      dependencies: { [callee]: { match: ['db:5432'], mode: 'protect' } },
    });
  },
);

it.for([
  ['a spent budget', { attempt: 2 }, 10],
  ['an outage, with attempts left', { attempt: 2, reason: 'breaker-open' }, 0],
  ["an outage, on the loop's last attempt", { attempt: 4, reason: 'breaker-open' }, 10],
  ['a caller that has left', { attempt: 4, reason: 'caller-left' }, 0],
])('counts the cost of denying a successful attempt for %s', ([, fields, usersCost]) => {
  const { tries, rows } = open();
  tries(1, { attempt: 4, failed: true });
  tries(10, { ...DENY, ...fields });
  expect(rows()).toMatchObject([{ wouldDeny: 10, usersCost }]);
});

it('gives figures that add up, also from sampled spans', () => {
  const { tries, rows } = open();
  tries(101, { weight: 1.5 });
  tries(21, { ...HOLD, weight: 1.5 });
  tries(7, { ...DENY, failed: true, weight: 1.5 });
  tries(7, { ...DENY, reason: 'deadline', failed: true, weight: 1.5 });
  const [row] = rows();
  expect(row).toMatchObject({ wouldHold: 32, wouldDeny: 22, loadSaved: 22, usersCost: 0 });
  expect(row.wouldSend + row.wouldDeny).toBe(row.attempts);
  expect(row.reasons.map(({ count }) => count)).toEqual([32, 11, 11]);
});

it("gives each of a service's rows one block that the agent accepts whole", () => {
  const { tries, rows } = open();
  tries(100, { failed: true });
  tries(100, { callee: 'cache', peer: 'cache:6379', configuredName: 'sessions', failed: true });
  tries(5, { callee: 'mail', peer: 'mail:25', mode: 'protect' });
  tries(5, { callee: 'ads', peer: 'ads:80' });
  const blocks = new Set(rows().map(({ config }) => config));
  expect(blocks.size).toBe(1);
  const { dependencies } = parseAgentSettings([...blocks][0], 'stormgauge.yaml', 'observe');
  expect(dependencies.map(({ name, mode }) => `${name} ${mode}`)).toEqual([
    'ads observe',
    'db protect',
    'mail protect',
    'sessions protect',
  ]);
});

it('keeps the evidence and the name on the map when the file names a dependency', () => {
  const { tries, rows } = open();
  tries(100, { failed: true });
  rows();
  tries(5, { configuredName: 'main' });
  expect(rows('hour', START_MS + 60_000)).toMatchObject([
    { dependency: 'main', callees: ['db'], calls: 105, verdict: { kind: 'safe' } },
  ]);
  tries(1);
  expect(rows('hour', START_MS + 120_000).map(({ dependency }) => dependency)).toEqual(['db', 'main']);
});

it.for([
  [12, 'protected'],
  [40, 'costly'],
])(
  'sets both modes side by side where 10 of 100 calls fail under observe and %i under protect',
  ([failed, kind]) => {
    const { tries, rows } = open();
    tries(5000, { startMs: START_MS - HOUR_MS });
    rows('day', START_MS - HOUR_MS);
    tries(90);
    tries(100 - failed, { mode: 'protect' });
    tries(10, { failed: true, startMs: START_MS + 1000 });
    tries(failed, { mode: 'protect', intervention: 'denied', startMs: START_MS + 1000 });
    expect(rows('day')).toMatchObject([
      {
        isMixed: true,
        measured: {
          observe: { calls: 100, attempts: 100, failedCalls: 10 },
          protect: { calls: 100, attempts: 100 - failed, failedCalls: failed },
        },
        verdict: { kind },
      },
    ]);
  },
);

it('shows what protect did once it is on, whatever was predicted, and keeps orders apart', () => {
  const { tries, rows } = open();
  tries(10, DENY);
  tries(3, { intervention: 'denied', reason: 'order' });
  expect(rows()).toMatchObject([{ mode: 'observe', deniedByOrder: 3, enforced: { denied: 0 } }]);
  tries(5, { mode: 'protect', startMs: START_MS + 1000 });
  expect(rows()).toMatchObject([{ mode: 'protect', isMixed: false, verdict: { kind: 'protected' } }]);
});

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
